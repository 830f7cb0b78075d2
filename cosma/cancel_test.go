package cosma_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

// multiplyUntilCancelled has one rank alone cancel, at a moment that it does not choose.
func multiplyUntilCancelled(t *testing.T, world comm.Comm) {
	cancellable, cancel := context.WithCancel(t.Context())
	defer cancel()
	ranks, err := comm.WithContext(cancellable, world)
	require.NoError(t, err)
	ctx, err := cosma.New(ranks, cpuWith(cosma.WithSharedMemory(false))...)
	require.NoError(t, err)
	plan, a, b, c := native[float64](t, ctx, 200, 200, 200, cosma.WithSteps("pk3"))
	require.NoError(t, comm.Barrier(world))
	if world.Rank() == 1 {
		time.AfterFunc(20*time.Millisecond, cancel)
	}
	for err == nil {
		err = plan.Multiply(1, a, b, 0, c)
		if err == nil {
			err = comm.Barrier(ranks) // on another connection
		}
	}
	assert.EqualError(t, err, "rank 1: context canceled")
	assert.ErrorIs(t, err, context.Canceled)
	assert.ErrorIs(t, err, cosma.ErrBroken)
	assert.ErrorIs(t, ctx.Close(), cosma.ErrBroken)
	assert.NoError(t, ranks.Free())

	// The ranks themselves are as good as before.
	ctx, err = cosma.New(world, onCPU...)
	require.NoError(t, err)
	assertUsable(t, ctx)
	require.NoError(t, ctx.Close())
}

// cancelWhileOneIsLate has rank 0 give up in New, before rank 2 has come.
func cancelWhileOneIsLate(t *testing.T, world comm.Comm) {
	cancellable, cancel := context.WithCancel(t.Context())
	defer cancel()
	ranks, err := comm.WithContext(cancellable, world)
	require.NoError(t, err)
	switch world.Rank() {
	case 0:
		time.AfterFunc(10*time.Millisecond, cancel)
	case 2:
		require.NoError(t, comm.Barrier(world))
	}
	_, err = cosma.New(ranks, onCPU...)
	assert.ErrorIs(t, err, context.Canceled)
	if world.Rank() != 2 {
		require.NoError(t, comm.Barrier(world))
	}
	assert.NoError(t, ranks.Free())
}

// cancelBeforeNew has rank 1 see its own cancellation, and never call New.
func cancelBeforeNew(t *testing.T, world comm.Comm) {
	cancellable, cancel := context.WithCancel(t.Context())
	defer cancel()
	ranks, err := comm.WithContext(cancellable, world)
	require.NoError(t, err)
	if world.Rank() == 1 {
		cancel()
	} else {
		_, err = cosma.New(ranks, onCPU...)
		assert.ErrorIs(t, err, context.Canceled)
	}
	assert.NoError(t, ranks.Free())
}

func checkCancellations(t *testing.T, world comm.Comm) {
	for range 3 {
		cancelBeforeNew(t, world)
		cancelWhileOneIsLate(t, world)
		multiplyUntilCancelled(t, world)
	}
}

func TestCancellationOnGoroutines(t *testing.T) {
	require.NoError(t, comm.Run(3, func(world comm.Comm) error {
		checkCancellations(t, world)
		return nil
	}))
}

func TestCancellationOnMPI(t *testing.T) {
	t.Parallel()
	testenv.EachMPI(t, func(t *testing.T, launcher func(testing.TB) testenv.Launcher) {
		onMPI(t, launcher, 3, func(world comm.Comm) { checkCancellations(t, world) })
	})
}

func TestALoggerGetsTheRecords(t *testing.T) {
	t.Setenv("COSMA_TIMOUT", "1")
	require.NoError(t, comm.Run(2, func(world comm.Comm) error {
		var records bytes.Buffer
		log := slog.New(slog.NewTextHandler(&records, &slog.HandlerOptions{Level: slog.LevelDebug}))
		ctx, err := cosma.New(world, cpuWith(cosma.WithLogger(log))...)
		require.NoError(t, err)
		assertUsable(t, ctx)
		assert.Contains(t, records.String(), fmt.Sprint("level=DEBUG msg=Multiply rank=", world.Rank()))
		if world.Rank() == 0 {
			assert.Contains(t, records.String(), `level=WARN msg="COSMA_TIMOUT is not a setting`)
		}
		return ctx.Close()
	}))
}

func TestContextsOnSplitRanks(t *testing.T) {
	require.NoError(t, comm.Run(5, func(world comm.Comm) error {
		part, err := comm.Split(world, world.Rank()%2, -world.Rank())
		require.NoError(t, err)
		ctx, err := cosma.New(part, onCPU...)
		require.NoError(t, err)
		require.NoError(t, part.Free())
		assertUsable(t, ctx)
		assert.Contains(t, fmt.Sprint(ctx.Info().Notes), fmt.Sprintf("%d of the job's 5 ranks", ctx.Size()))
		return ctx.Close()
	}))
}
