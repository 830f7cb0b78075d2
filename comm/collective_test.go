package comm_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

// membersOf lists what each rank of c gives, in order.
func membersOf(t *testing.T, c comm.Comm, own int) []int {
	all, err := comm.AllGather(c, own)
	require.NoError(t, err)
	return all
}

func checkValues(t *testing.T, world comm.Comm) {
	rank, size := world.Rank(), world.Size()
	last := size - 1
	require.NoError(t, comm.Barrier(world))

	type settings struct {
		Name  string
		Sizes []int
	}
	got, err := comm.Broadcast(world, last, settings{Name: fmt.Sprint("rank ", rank), Sizes: []int{rank}})
	require.NoError(t, err)
	assert.Equal(t, settings{Name: fmt.Sprint("rank ", last), Sizes: []int{last}}, got)
	got.Sizes[0] = rank // each rank has a copy, or the race detector objects

	sum, err := comm.AllReduce(world, complex(float64(rank), 1), comm.Sum)
	require.NoError(t, err)
	assert.Equal(t, complex(float64(size*last/2), float64(size)), sum)
	most, err := comm.AllReduce(world, time.Duration(rank), comm.Max)
	require.NoError(t, err)
	assert.EqualValues(t, last, most)
	least, err := comm.AllReduce(world, math.Sqrt(float64(last-rank-1)), comm.Min)
	require.NoError(t, err)
	assert.True(t, math.IsNaN(least))

	all := membersOf(t, world, rank)
	require.Len(t, all, size)
	for i := range all {
		assert.Equal(t, i, all[i])
		all[i] = rank
	}

	calls := 0
	failure := errors.New("no such file")
	assert.EqualError(t, comm.OnRoot(world, func() error {
		calls++
		return failure
	}), "rank 0: no such file")
	assert.Equal(t, rank == 0, calls == 1)
}

// checkSplit makes the even and the odd ranks two groups, each in reverse, and splits those again.
func checkSplit(t *testing.T, world comm.Comm) {
	rank := world.Rank()
	var want []int
	for other := world.Size() - 1; other >= 0; other-- {
		if other%2 == rank%2 {
			want = append(want, other)
		}
	}
	half, err := comm.Split(world, -(rank % 2), -rank)
	require.NoError(t, err)
	assert.Equal(t, want, membersOf(t, half, rank))
	assert.Equal(t, rank, want[half.Rank()])

	rest, err := comm.Split(half, min(half.Rank(), 1), 0)
	require.NoError(t, err)
	require.NoError(t, half.Free())
	assert.ErrorContains(t, comm.Barrier(half), "after Free")
	if half.Rank() == 0 {
		assert.Equal(t, want[:1], membersOf(t, rest, rank))
	} else {
		assert.Equal(t, want[1:], membersOf(t, rest, rank))
	}
	assert.NoError(t, errors.Join(rest.Free(), rest.Free()))
}

func checkMistakes(t *testing.T, world comm.Comm) {
	rank := world.Rank()
	var own error
	if rank > 0 {
		own = fmt.Errorf("failure %d", rank)
	}
	assert.EqualError(t, comm.Agree(world, own), "rank 1: failure 1")
	assert.NoError(t, comm.Agree(world, nil))

	_, err := comm.Broadcast(world, -1, 0)
	assert.ErrorContains(t, err, "there is no rank -1")
	_, err = comm.Broadcast(world, min(rank, 1), 0)
	assert.ErrorContains(t, err, "rank 1 has root=1, but rank 0 has root=0")
	_, err = comm.Broadcast(world, 0, struct{ hidden int }{hidden: 1})
	assert.ErrorContains(t, err, "no exported fields")
	_, err = comm.AllReduce(world, 1, nil)
	assert.ErrorContains(t, err, "nil")
	assert.ErrorContains(t, comm.OnRoot(world, nil), "nil")

	if rank == 1 {
		_, err = comm.AllReduce(world, 1.0, comm.Sum)
	} else {
		_, err = comm.AllReduce(world, 1, comm.Sum)
	}
	assert.ErrorContains(t, err, "rank 1 has type=float64, but rank 0 has type=int")
	if rank == 1 {
		_, err = comm.Split(world, 0, 0)
	} else {
		err = comm.Barrier(world)
	}
	assert.ErrorContains(t, err, "rank 1 is in Split, but rank 0 is in Barrier")
	assert.NoError(t, comm.Barrier(world))
}

func checkZeros(t *testing.T, world comm.Comm) {
	zeros, err := comm.AllGather(world, math.Copysign(0, -1))
	require.NoError(t, err)
	zero, err := comm.Broadcast(world, 1, zeros[0])
	require.NoError(t, err)
	assert.True(t, math.Signbit(zero))
	rank := world.Rank()
	first, err := comm.AllReduce(world, &rank, func(a, _ *int) *int { return a })
	require.NoError(t, err)
	assert.Equal(t, new(int), first)
	none, err := comm.AllReduce(world, (*int)(nil), func(a, _ *int) *int { return a })
	require.NoError(t, err)
	assert.Nil(t, none)
}

func checkAll(t *testing.T, world comm.Comm) {
	checkValues(t, world)
	checkSplit(t, world)
	checkMistakes(t, world)
	checkZeros(t, world)
	for range 3 { // so that a notice that was left over would be heard
		checkCancellation(t, world)
		checkCancellationReachesAll(t, world)
		checkOneTeamIsCancelled(t, world)
	}
	checkAgreedClasses(t, world)
}

func TestCollectivesOnGoroutines(t *testing.T) {
	for _, ranks := range []int{2, 5, 70} {
		require.NoError(t, comm.Run(ranks, func(world comm.Comm) error {
			checkAll(t, world)
			return nil
		}))
	}
}

func TestCollectivesOnMPI(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, launcher func(testing.TB) testenv.Launcher) {
		if !testenv.OnRanks(t, launcher, 5) {
			return
		}
		world, err := mpi.Init()
		require.NoError(t, err)
		checkAll(t, world)
		require.NoError(t, mpi.Finalize())
		assert.ErrorContains(t, comm.Barrier(world), "finalised")
		assert.NoError(t, world.Free())
	})
}

func TestARankThatHasReturnedIsNamed(t *testing.T) {
	err := comm.Run(4, func(world comm.Comm) error {
		part, err := comm.Split(world, world.Rank()/2, 0)
		if err != nil || world.Rank() != 2 {
			return err
		}
		return comm.Barrier(part)
	})
	assert.EqualError(t, err, "rank 0: rank 1 has returned without joining this call")
}

func TestNoCommunicator(t *testing.T) {
	assert.ErrorContains(t, comm.Barrier(nil), "nil")
	for _, c := range []comm.Comm{(*mpi.Comm)(nil), new(mpi.Comm)} {
		assert.ErrorContains(t, comm.Barrier(c), "not set up")
		assert.NoError(t, c.Free())
	}
	var none context.Context
	assert.ErrorContains(t, comm.Run(1, func(world comm.Comm) error {
		_, err := comm.WithContext(none, world)
		return err
	}), "nil")
}
