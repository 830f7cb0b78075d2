package comm_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/wire"
)

// checkCancellation has the last rank stay away, until rank 0 has given up on it.
func checkCancellation(t *testing.T, world comm.Comm) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cancellable, err := comm.WithContext(ctx, world)
	require.NoError(t, err)
	part, err := comm.Split(cancellable, 0, 0)
	require.NoError(t, err)
	require.NoError(t, comm.Barrier(part))
	require.NoError(t, comm.Barrier(world))
	if world.Rank() == 0 {
		time.AfterFunc(10*time.Millisecond, cancel)
	}
	isLate := world.Rank() == world.Size()-1
	if isLate {
		require.NoError(t, comm.Barrier(world))
	}
	for range 2 {
		err = comm.Barrier(part)
		assert.ErrorIs(t, err, context.Canceled)
		assert.ErrorIs(t, err, wire.ErrBroken)
	}
	if !isLate {
		require.NoError(t, comm.Barrier(world))
	}
	assert.NoError(t, errors.Join(part.Free(), cancellable.Free()))
}

// checkCancellationReachesAll has rank 0 notice its cancellation in a group of its own, while
// the others wait on a communicator that has another context too.
func checkCancellationReachesAll(t *testing.T, world comm.Comm) {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	outer, err := comm.WithContext(ctx, world)
	require.NoError(t, err)
	inner, err := comm.WithContext(t.Context(), outer)
	require.NoError(t, err)
	alone, err := comm.Split(outer, world.Rank(), 0)
	require.NoError(t, err)
	require.NoError(t, comm.Barrier(world))
	if world.Rank() == 0 {
		cancel(errors.New("enough"))
		err = comm.Barrier(alone)
	} else {
		err = comm.Barrier(inner)
	}
	assert.EqualError(t, err, "rank 0: enough")
	assert.ErrorIs(t, err, context.Canceled)
	require.NoError(t, comm.Barrier(world))
	assert.NoError(t, errors.Join(outer.Free(), inner.Free(), alone.Free()))
}

// checkOneTeamIsCancelled has the odd ranks done and freeing when the even ones are
// cancelled. The late notices must not reach the communicators that are made next.
func checkOneTeamIsCancelled(t *testing.T, world comm.Comm) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	parity := world.Rank() % 2
	cancellable, err := comm.WithContext(ctx, world)
	require.NoError(t, err)
	team, err := comm.Split(cancellable, parity, 0)
	require.NoError(t, err)
	require.NoError(t, comm.Barrier(world))
	if parity == 0 {
		time.AfterFunc(50*time.Millisecond, cancel)
		for err == nil {
			err = comm.Barrier(team)
		}
		assert.ErrorIs(t, err, context.Canceled)
	}
	assert.NoError(t, team.Free())
	assert.NoError(t, cancellable.Free())

	team, err = comm.Split(world, parity, 0)
	require.NoError(t, err)
	for range 3 {
		next, err := comm.WithContext(t.Context(), team)
		require.NoError(t, err)
		defer next.Free()
		assert.NoError(t, comm.Barrier(next))
	}
	assert.NoError(t, team.Free())
}

func checkAgreedClasses(t *testing.T, world comm.Comm) {
	for _, class := range []error{context.Canceled, context.DeadlineExceeded, wire.ErrBroken} {
		var own error
		if world.Rank() == 1 {
			own = class
		}
		assert.ErrorIs(t, comm.Agree(world, own), class)
	}
}

func TestADeferredCancelFailsNoLastCall(t *testing.T) {
	for range 50 {
		require.NoError(t, comm.Run(20, func(world comm.Comm) error {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			cancellable, err := comm.WithContext(ctx, world)
			if err != nil {
				return err
			}
			return comm.Barrier(cancellable)
		}))
	}
}

func TestACancellationOutlivesItsRank(t *testing.T) {
	for range 200 {
		require.NoError(t, comm.Run(3, func(world comm.Comm) error {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			cancellable, err := comm.WithContext(ctx, world)
			require.NoError(t, err)
			if world.Rank() == 1 {
				cancel()
			} else {
				assert.ErrorIs(t, comm.Barrier(cancellable), context.Canceled)
			}
			return cancellable.Free()
		}))
	}
}

// processLink passes for a link between processes, and counts those that are open.
type processLink struct {
	wire.Link
	open *int
}

func (processLink) Info() wire.Info { return wire.Info{Name: "processes"} }

func (l processLink) Close() error {
	*l.open--
	return l.Link.Close()
}

// onProcesses runs f on 3 ranks with such links, of which it must leave so many open.
func onProcesses(t *testing.T, leftOpen int, f func(world comm.Comm)) {
	require.NoError(t, comm.Run(3, func(goroutines comm.Comm) error {
		open := 0
		world := wire.Tap(goroutines, func(link wire.Link) wire.Link {
			open++
			return processLink{Link: link, open: &open}
		})
		f(world)
		assert.NoError(t, comm.Barrier(world))
		assert.NoError(t, world.Free())
		assert.Equal(t, leftOpen, open)
		return nil
	}))
}

func TestLinksAreFreedIfNothingIsCancelled(t *testing.T) {
	onProcesses(t, 0, func(world comm.Comm) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		outer, err := comm.WithContext(ctx, world)
		require.NoError(t, err)
		inner, err := comm.WithContext(t.Context(), outer)
		require.NoError(t, err)
		_, err = cosma.New(inner, cosma.WithTimeout(-1))
		assert.Error(t, err)
		assert.NoError(t, inner.Free())
		assert.NoError(t, outer.Free())
	})
}

func TestNoRankFreesALinkThatANoticeCanReach(t *testing.T) {
	const ofCollectivesAndNotices = 2
	onProcesses(t, ofCollectivesAndNotices, func(world comm.Comm) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		cancellable, err := comm.WithContext(ctx, world)
		require.NoError(t, err)
		if world.Rank() == 1 {
			time.Sleep(20 * time.Millisecond) // until the others are in Free
			cancel()
		}
		assert.NoError(t, cancellable.Free())
	})
}

func TestAnEarlyFreeLeavesNoRankWaiting(t *testing.T) {
	const ofCollectivesAndNotices = 2
	onProcesses(t, ofCollectivesAndNotices, func(world comm.Comm) {
		cancellable, err := comm.WithContext(t.Context(), world)
		require.NoError(t, err)
		if world.Rank() == 1 {
			assert.ErrorContains(t, cancellable.Free(), "rank 1 is in Free, but rank 0 is in Barrier")
			return
		}
		assert.Error(t, comm.Barrier(cancellable))
		assert.ErrorContains(t, comm.Barrier(cancellable), "rank 1: it freed the communicator")
		assert.NoError(t, cancellable.Free())
	})
}

func TestFreeGivesUpOnRanksThatWaitElsewhere(t *testing.T) {
	t.Parallel()
	const ofCollectivesAndNotices = 2
	onProcesses(t, ofCollectivesAndNotices, func(world comm.Comm) {
		cancellable, err := comm.WithContext(t.Context(), world)
		require.NoError(t, err)
		if world.Rank() == 1 {
			assert.NoError(t, cancellable.Free())
		}
		assert.NoError(t, comm.Barrier(world))
		assert.NoError(t, cancellable.Free())
	})
}
