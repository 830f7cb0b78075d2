package cosma_test

import (
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/wire"
)

// crowdedLink says that the job has so many ranks on the host.
type crowdedLink struct {
	wire.Link
	ranks int
}

func (l crowdedLink) Info() wire.Info {
	info := l.Link.Info()
	info.HostRanks = l.ranks
	return info
}

// inCrowd runs f on four ranks of a job that has some number on the host.
func inCrowd(t *testing.T, ranks int, f func(*cosma.Context)) {
	require.NoError(t, comm.Run(4, func(world comm.Comm) error {
		group := wire.Tap(world, func(link wire.Link) wire.Link { return crowdedLink{Link: link, ranks: ranks} })
		ctx, err := cosma.New(group, cpuWith(cosma.WithSharedMemory(false))...)
		require.NoError(t, err)
		f(ctx)
		return ctx.Close()
	}))
}

func TestAGroupKeepsToItsShareOfTheMemory(t *testing.T) {
	const side = 2048
	var own, alone int64 // all that a rank may take, and what the plan takes then
	inCrowd(t, 4, func(ctx *cosma.Context) {
		_, refusal := cosma.NewPlan[float64](ctx, 1<<22, 1<<22, 1<<22)
		require.ErrorIs(t, refusal, cosma.ErrMemory)
		limit, err := humanize.ParseBytes(regexp.MustCompile(`the limit is ([\d.]+ \w+)`).FindStringSubmatch(refusal.Error())[1])
		require.NoError(t, err)
		plan, err := cosma.NewPlan[float64](ctx, side, side, side)
		require.NoError(t, err)
		assert.NotContains(t, fmt.Sprint(ctx.Info().Notes), "of the job's")
		if ctx.Rank() == 0 {
			own, alone = int64(limit), plan.Report().Memory
		}
	})
	const operands = 3 * 8 * side * side / 4
	share := (operands + alone) / 2
	inCrowd(t, int(4*own/share), func(ctx *cosma.Context) {
		plan, err := cosma.NewPlan[float64](ctx, side, side, side)
		require.NoError(t, err)
		assert.Less(t, plan.Report().Memory, alone)
		assert.Equal(t, 1, ctx.Info().Threads)
		assert.Contains(t, fmt.Sprint(ctx.Info().Notes), "the context has 4 of the job's")

		_, err = cosma.NewPlan[float64](ctx, 2*side, 2*side, side)
		assert.NoError(t, err, "a product that needs more than its share still runs")
	})
}

// countedLink counts how often its rank goes to sleep.
type countedLink struct {
	wire.Link
	naps *atomic.Int64
}

func (l countedLink) Idle(nap, longest time.Duration) {
	l.naps.Add(1)
	l.Link.Idle(nap, longest)
}

func TestWaitingRanksSleepUntilSomethingHappens(t *testing.T) {
	const ranks = 8
	var naps atomic.Int64
	require.NoError(t, comm.Run(ranks, func(world comm.Comm) error {
		link, err := wire.Open(world)
		require.NoError(t, err)
		conn, err := wire.NewConn(countedLink{Link: link, naps: &naps}, slog.Default(), 0)
		require.NoError(t, err)
		if world.Rank() == 1 {
			time.Sleep(300 * time.Millisecond)
		}
		return errors.Join(conn.Check("waiting", nil), conn.Close())
	}))
	assert.Less(t, naps.Load(), int64(10*ranks))
}
