package compile_test

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/compile"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/plan"
)

// planSmallBlocks plans 1280³ in blocks of 8×8 with random owners.
func planSmallBlocks(t *testing.T, steps string) *plan.Plan {
	const ranks, side, block = 4, 1280, 8
	var splits []int
	for i := 0; i <= side; i += block {
		splits = append(splits, i)
	}
	random := rand.New(rand.NewPCG(1, 1))
	owners := make([]int, side/block*side/block)
	for i := range owners {
		owners[i] = random.IntN(ranks)
	}
	o := dist.Whole(dist.New(dist.Contiguous(splits), dist.Contiguous(splits), owners))
	task := plan.Task{Operation: plan.Multiply, Kind: dense.Float64, A: o, B: o, C: o, Request: plan.Request{Prefix: steps}}
	m := machine.OnPaper(machine.Paper{Ranks: ranks})
	p, err := plan.New(task, plan.Conditions{Machine: &m, Limit: m.Limit(0), Overlap: true})
	require.NoError(t, err)
	return p
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAScheduleKnowsItsOwnSize(t *testing.T) {
	for _, steps := range []string{"pm2,pn2,sk2", "pm2,pn2,sm4,sn8,sk32"} {
		p := planSmallBlocks(t, steps)
		before := liveHeap()
		s := compile.Schedule(p, 0)
		assert.InEpsilon(t, liveHeap()-before, s.Bytes, 0.1, steps)
		runtime.KeepAlive(s)
		runtime.KeepAlive(p)
	}
}

func TestMoreStepsMakeNoMorePieces(t *testing.T) {
	pieces := func(steps string) (count int) {
		for _, list := range compile.Schedule(planSmallBlocks(t, steps), 0).Lists {
			count += len(list)
		}
		return count
	}
	assert.LessOrEqual(t, pieces("pm2,pn2,sm4,sn8,sk32"), pieces("pm2,pn2,sk2"))
}

func TestOnlyAScheduleThatIsTooLargeIsGivenUp(t *testing.T) {
	c := compile.New(planSmallBlocks(t, "pm2,pn2,sm4,sn8,sk32"))
	bytes := c.Schedule(0).Bytes
	assert.NotNil(t, c.Within(0, bytes))
	assert.Nil(t, c.Within(0, bytes/2))
}
