package cosma_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/test/sim"
	"github.com/gocosma/gocosma/internal/test/traffic"
	"github.com/gocosma/gocosma/layout"
)

// setUpTraffic is the busiest rank's traffic in the steps of a small job.
type setUpTraffic struct{ survey, firstCall, nextCall traffic.Count }

// countSetUp runs a job on hosts of 16 ranks, with a product that sends almost nothing.
func countSetUp(t *testing.T, ranks int, options []cosma.Option, job func(*cosma.Context) (call func() error)) setUpTraffic {
	survey := make([]traffic.Count, ranks)
	first := make([]traffic.Count, ranks)
	next := make([]traffic.Count, ranks)
	require.NoError(t, comm.Run(ranks, func(world comm.Comm) error {
		rank := world.Rank()
		var count traffic.Count
		onHost := cosma.WithHost(fmt.Sprintf("nid%06d", rank/16))
		ctx, err := cosma.New(count.Tap(world), append([]cosma.Option{onHost}, options...)...)
		require.NoError(t, err)
		survey[rank] = count.Take()
		assert.Equal(t, ranks/16, ctx.Info().Nodes)

		call := job(ctx)
		assert.NoError(t, call())
		first[rank] = count.Take()
		assert.NoError(t, call())
		next[rank] = count.Take()
		return ctx.Close()
	}))
	busiest := setUpTraffic{survey: traffic.Busiest(survey), firstCall: traffic.Busiest(first), nextCall: traffic.Busiest(next)}
	t.Logf("%d ranks: %+v", ranks, busiest)
	return busiest
}

// assertScales compares 144 ranks, the fewest whose tree has its full width, with 512.
func assertScales(t *testing.T, bytesPerPeer float64, options func() []cosma.Option, job func(*cosma.Context) func() error) {
	const few, many = 144, 512
	small, large := countSetUp(t, few, options(), job), countSetUp(t, many, options(), job)
	compare := func(step string, small, large traffic.Count, bytesPerPeer float64) {
		assert.InEpsilon(t, small.Messages, large.Messages, 0.05, step) // for a parent besides the children
		assert.LessOrEqual(t, float64(large.BytesReceived-small.BytesReceived)/(many-few), bytesPerPeer, step)
	}
	compare("New", small.survey, large.survey, bytesPerPeer)
	compare("the first call", small.firstCall, large.firstCall, 4)
	compare("the next call", small.nextCall, large.nextCall, 0)
}

func TestSetUpCostsAFewBytesPerPeer(t *testing.T) {
	assertScales(t, 6, func() []cosma.Option { return onCPU }, func(ctx *cosma.Context) func() error {
		plan, a, b, c := native[float64](t, ctx, 64, 64, 64, cosma.WithSteps("pm2"))
		return func() error { return plan.Multiply(1, a, b, 0, c) }
	})
}

func TestSetUpOfGPUsCostsAFewBytesPerPeer(t *testing.T) {
	options := func() []cosma.Option { return onGPU(simulated(4)) }
	assertScales(t, 16, options, func(ctx *cosma.Context) func() error {
		from, err := cosma.NewDeviceMatrix[float64](ctx, layout.Single(4, 4, 0))
		require.NoError(t, err)
		to, err := cosma.NewDeviceMatrix[float64](ctx, layout.Single(4, 4, 17))
		require.NoError(t, err)
		return func() error { return cosma.Redistribute(ctx, 1, from, 0, to) }
	})
}

// renamedGPUs gives a driver's devices another name.
type renamedGPUs struct {
	device.Driver
	name string
}

func (d renamedGPUs) Devices() ([]device.Info, error) {
	devices, err := d.Driver.Devices()
	for i := range devices {
		devices[i].Name = d.name
	}
	return devices, err
}

func TestEveryRankKnowsTheGPUsOfAllHosts(t *testing.T) {
	// The ranks are dealt round three hosts, of which the last has no GPU.
	drivers := []device.Driver{renamedGPUs{Driver: simulated(2), name: "new"}, renamedGPUs{Driver: simulated(1), name: "old"}, new(sim.Machine)}
	require.NoError(t, comm.Run(9, func(world comm.Comm) error {
		host := world.Rank() % 3
		ctx, err := cosma.New(new(traffic.Count).Tap(world), append(onGPU(drivers[host]), cosma.WithHost(fmt.Sprint("host", host)))...)
		require.NoError(t, err)
		assert.Equal(t, 3, ctx.Info().Nodes)
		assert.Equal(t, []string{
			"new on host0, driven by rank 0 for 2 ranks",
			"old on host1, driven by rank 1 for 3 ranks",
			"new on host0, driven by rank 3",
		}, ctx.Info().GPUs)
		assertUsable(t, ctx)
		return ctx.Close()
	}))
}
