package mpi_test

import (
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/test/testenv"
	"github.com/gocosma/gocosma/internal/wire"
)

func TestOnRanks(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, launcher launcherFunc) {
		if !testenv.OnRanks(t, launcher, 3, "GOMAXPROCS=1") {
			return
		}
		_, err := mpi.FromFortran(0)
		assert.ErrorContains(t, err, "call mpi.Init")
		_, err = mpi.FromEmpi(members{})
		assert.ErrorContains(t, err, "-tags mpi")

		world, err := mpi.Init()
		require.NoError(t, err)
		assert.Equal(t, 3, world.Size())
		assert.Equal(t, 2, runtime.GOMAXPROCS(0))
		t.Run("signals", testSignals)
		t.Run("messages", func(t *testing.T) { testMessages(t, world) })
		t.Run("links", func(t *testing.T) { testManyLinks(t, world) })
		t.Run("subset", func(t *testing.T) { testSubset(t, world) })

		require.NoError(t, mpi.Finalize())
		assert.NoError(t, mpi.Finalize())
		_, err = wire.Open(world)
		assert.ErrorContains(t, err, "already finalised")
		_, err = mpi.Init()
		assert.ErrorContains(t, err, "already finalised")
	})
}

var nowhere *int

func testSignals(t *testing.T) {
	assert.Panics(t, func() { t.Log(*nowhere) })

	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGHUP)
	defer signal.Stop(caught)
	require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGHUP))
	assert.Equal(t, syscall.SIGHUP, <-caught)

	const onStack, ignore = 0x08000000, 1
	for sig := uintptr(1); sig < 32; sig++ {
		var action struct{ handler, flags, restorer, mask uintptr }
		_, _, errno := syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, sig, 0, uintptr(unsafe.Pointer(&action)), 8, 0, 0)
		require.Zero(t, errno)
		assert.True(t, action.handler <= ignore || action.flags&onStack != 0, "%v lacks SA_ONSTACK", syscall.Signal(sig))
	}
}

func connect(t *testing.T, c *mpi.Comm) *wire.Conn {
	link, err := wire.Open(c)
	require.NoError(t, err)
	conn, err := wire.NewConn(link, slog.Default(), time.Minute)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close()) })
	return conn
}

func testMessages(t *testing.T, world *mpi.Comm) {
	const size, tag = 1 << 20, 32767
	conn := connect(t, world)
	assert.Regexp(t, `^(Open MPI|MPICH) \d`, conn.Info().Name)
	region, err := mem.Private(2 * size)
	require.NoError(t, err)
	defer region.Free()
	out, in := region.Bytes()[:size], region.Bytes()[size:]
	copy(out, slices.Repeat([]byte{byte(world.Rank() + 1)}, size))
	next, previous := (world.Rank()+1)%3, (world.Rank()+2)%3
	var batch wire.Batch
	ring := func(kind dense.Kind, count int) {
		conn.PostSend(&batch, next, tag, wire.Buffer{Ptr: unsafe.Pointer(&out[0]), Count: count, Kind: kind})
		for peer := -1; peer != previous && err == nil; conn.Idle(0, 0) {
			peer, err = conn.Probe(tag)
		}
		conn.PostRecv(&batch, previous, tag, wire.Buffer{Ptr: unsafe.Pointer(&in[0]), Count: count, Kind: kind})
		if err == nil {
			err = conn.Wait(&batch, wire.Activity{})
		}
	}
	for kind := dense.Byte; kind <= dense.Complex128; kind++ {
		for _, count := range []int{0, 1, size / 16} {
			clear(in)
			ring(kind, count)
			require.NoError(t, err)
			want := append(slices.Repeat([]byte{byte(previous + 1)}, count*kind.Size()), make([]byte, size-count*kind.Size())...)
			assert.True(t, slices.Equal(want, in), "%d of %v", count, kind)
		}
	}
	assert.Zero(t, testing.AllocsPerRun(20, func() {
		ring(dense.Float64, 8)
		conn.Idle(time.Microsecond, time.Microsecond)
	}))
	require.NoError(t, err)

	_, err = conn.Send(99, tag, wire.Buffer{})
	assert.Regexp(t, "MPI_Isend failed: .*(?i:invalid rank)", err)
}

// MPICH has 2048 communicators, so a leak would end this.
func testManyLinks(t *testing.T, world *mpi.Comm) {
	self, err := mpi.FromEmpi(members{own: world.Rank(), ranks: []int{world.Rank()}})
	require.NoError(t, err)
	defer self.Free()
	var running sync.WaitGroup
	for range 2500 {
		link, err := wire.Open(self)
		require.NoError(t, err)
		running.Go(func() {
			peer, err := link.Probe(0)
			assert.Equal(t, -1, peer)
			assert.NoError(t, err)
			assert.NoError(t, link.Close())
		})
		link.Idle(0, 0)
		if runtime.NumGoroutine() > 100 {
			running.Wait()
		}
	}
	running.Wait()
}

// members has the methods of an empi communicator on the given world ranks.
type members struct {
	own   int
	ranks []int
}

func (m members) Rank() int { return slices.Index(m.ranks, m.own) }
func (m members) Size() int { return len(m.ranks) }
func (m members) AllGatherInt(dest, _ []int) error {
	copy(dest, m.ranks)
	return nil
}

func testSubset(t *testing.T, world *mpi.Comm) {
	if world.Rank() == 1 {
		return
	}
	subset, err := mpi.FromEmpi(members{own: world.Rank(), ranks: []int{2, 0}})
	require.NoError(t, err)
	conn := connect(t, subset)
	require.NoError(t, subset.Free())
	ranks, err := wire.Gather(conn, "gather", world.Rank())
	require.NoError(t, err)
	assert.Equal(t, []int{2, 0}, ranks)
	_, err = wire.Open(subset)
	assert.ErrorContains(t, err, "after Free")
}

func TestOpenTimesOutOnAnAbsentRank(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, launcher launcherFunc) {
		out, err := launcher(t).Command(t, 2, []string{"COSMA_TIMEOUT=200ms"}, hello(t), "stall").CombinedOutput()
		assert.Error(t, err)
		assert.Contains(t, string(out), "rank 0: timed out after 200ms waiting for all ranks")
	})
}

func TestAZeroCommSaysWhatIsMissing(t *testing.T) {
	for _, c := range []*mpi.Comm{nil, {}} {
		_, err := wire.Open(c)
		assert.ErrorContains(t, err, "mpi.Init")
		assert.NoError(t, c.Free())
	}
}
