package paper

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/engine/compile"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/plan"
	"github.com/gocosma/gocosma/internal/simgrid"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

func TestABlockCyclicProductOnManyRanksSendsFewMessages(t *testing.T) {
	t.Parallel()
	const ranks = 1 << 16
	job := cube(262144, ranks)
	job.Cyclic = cyclic(Shape{Rows: 256, Cols: 256}, 128)
	job.Machine.RanksPerNode = 128
	job.Machine.Sharing = true
	compiler := compile.New(newPlan(t, job).planned)
	for _, rank := range sample(ranks, 256) {
		messages := compiler.Schedule(rank).Messages
		assert.Positive(t, messages, "rank %d", rank)
		assert.LessOrEqual(t, messages, 1000, "rank %d", rank)
	}
}

// These are the products of make simulate that SimGrid replays in a second or two.
func TestSimulatedGPUsHideTheNetwork(t *testing.T) {
	testenv.Program(t, "smpirun")
	simulator, err := simgrid.Find(t.Context())
	require.NoError(t, err)
	blocks := cyclic(Shape{Rows: 8, Cols: 8}, 128)
	for _, c := range []struct {
		size        dense.MNK
		gpus        int
		layouts     *Cyclic
		floor, most float64
	}{
		{size: dense.MNK{M: 131072, N: 131072, K: 131072}, gpus: 64, floor: 1.279, most: 1.03},
		{size: dense.MNK{M: 65536, N: 65536, K: 65536}, gpus: 64, floor: 0.193, most: 1.10},
		{size: dense.MNK{M: 65536, N: 65536, K: 65536}, gpus: 64, layouts: blocks, floor: 0.193, most: 1.40},
		{size: dense.MNK{M: 17408, N: 17408, K: 3735552}, gpus: 64, floor: 0.643, most: 1.03},
		{size: dense.MNK{M: 262144, N: 262144, K: 4096}, gpus: 64, floor: 0.160, most: 1.05},
		{size: dense.MNK{M: 262144, N: 262144, K: 4096}, gpus: 64, layouts: blocks, floor: 0.160, most: 1.07},
		{size: dense.MNK{M: 131072, N: 131072, K: 131072}, gpus: 256, floor: 0.345, most: 1.12},
	} {
		t.Run(fmt.Sprintf("%v on %d block-cyclic=%t", c.size, c.gpus, c.layouts != nil), func(t *testing.T) {
			cluster := simgrid.Cluster{Ranks: c.gpus, RanksPerNode: 1, FlopRate: 55e12, LinkRate: 25e9}
			p := newPlan(t, Job{
				Product: plan.Product{Size: c.size, Kind: dense.Float64, OnDevice: true},
				Cyclic:  c.layouts,
				Machine: machine.Paper{Ranks: cluster.Ranks, HasGPUs: true, Rates: machine.Rates{Flops: cluster.FlopRate, Link: cluster.LinkRate}},
				Overlap: true,
			})
			dir := t.TempDir()
			survey, err := p.WriteTrace(t.Context(), dir)
			require.NoError(t, err)
			simulated, err := simulator.Replay(t.Context(), dir, cluster)
			require.NoError(t, err)

			assert.Greater(t, simulated/c.floor, 0.99)
			assert.LessOrEqual(t, simulated/c.floor, c.most)
			assert.GreaterOrEqual(t, survey.SmallestSide, 512)
			assert.InEpsilon(t, simulated, p.Summary.Seconds, 0.1, "the prediction")
		})
	}
}

func TestALinkOfUnknownRateIdlesNoGPU(t *testing.T) {
	job := cube(65536, 64)
	job.Machine.RanksPerNode = 4
	job.Machine.HasGPUs = true
	job.Machine.Sharing = true
	assert.Equal(t, 64, newPlan(t, job).Summary.Grid.Volume())

	job.Machine.Rates.Link = 1e8
	slow := newPlan(t, job).Summary
	assert.Equal(t, 4, slow.Grid.Volume())
	assert.Contains(t, slow.IdleReason, "COSMA_LINK_RATE")

	job.Product.OnDevice = true
	assert.Equal(t, 64, newPlan(t, job).Summary.Grid.Volume(), "the matrices need the memory of all")
}

func TestATightCapLeavesRoomForTheSchedule(t *testing.T) {
	for side, ranks := range map[int]int{4096: 16, 8192: 64, 16384: 256} {
		job := cube(side, ranks)
		operands := int64(3 * 8 * side * side / ranks)
		for _, percent := range []int64{110, 115, 125} {
			job.Memory = operands * percent / 100
			assert.LessOrEqual(t, newPlan(t, job).Survey().Memory, job.Memory)
		}
	}
}
