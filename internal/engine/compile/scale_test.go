package compile_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/compile"
	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/internal/plan"
	"github.com/gocosma/gocosma/internal/plan/tiling"
	"github.com/gocosma/gocosma/layout"
)

// onPaper describes ranks that are each on their own node.
func onPaper(ranks int) plan.Conditions {
	m := machine.OnPaper(machine.Paper{Ranks: ranks})
	return plan.Conditions{Machine: &m, Limit: m.Limit(0), Overlap: true}
}

// nativeTask returns a cubic product in the layouts that move least.
func nativeTask(t *testing.T, size int, steps string, c plan.Conditions) plan.Task {
	native, err := plan.NewNative(plan.Product{Size: dense.MNK{M: size, N: size, K: size}, Kind: dense.Float64, Prefix: steps}, c)
	require.NoError(t, err)
	return plan.Request{Prefix: steps, Native: native}.Task()
}

func whole(t *testing.T, l layout.Layout, ranks int) dist.Operand {
	d, err := matrix.Distribution(l, ranks)
	require.NoError(t, err)
	return dist.Whole(d)
}

func newPlan(t *testing.T, task plan.Task, c plan.Conditions) *plan.Plan {
	p, err := plan.New(task, c)
	require.NoError(t, err)
	return p
}

// largestRounds adds up, over the operands, the most elements sent in one round.
func largestRounds(s *schedule.Schedule) (elements int) {
	byTag := map[int]int{}
	var most [dist.Names]int
	for _, instruction := range s.Instructions {
		if send, ok := instruction.(*schedule.Send); ok {
			tag := (*schedule.Message)(send).Tag()
			byTag[tag] += send.Count
			most[send.Area.Operand] = max(most[send.Area.Operand], byTag[tag])
		}
	}
	return most[dist.A] + most[dist.B] + most[dist.C]
}

// assertBalanced checks a sample of ranks against the plan's mean. No rank may send
// much more than that, overall or in one round.
func assertBalanced(t *testing.T, p *plan.Plan) {
	grid := p.Assignment.Grid
	words := p.Summary().Words
	rounds := p.Steps.Volume()
	peers := grid.M + grid.N + grid.K
	brick := tiling.Brick{Size: p.Task.Size().Over(grid), ElementSize: 8, MovesA: true, MovesB: true, MovesC: grid.K > 1}
	tile := brick.Size.Over(p.Steps)
	oneRound := float64(tile.K*(tile.M+tile.N) + min(grid.K-1, 1)*tile.M*tile.N)
	for i := range 8 {
		s := compile.Schedule(p, p.Assignment.Ranks[i*(grid.Volume()-1)/7])
		assert.InEpsilon(t, 8*words, s.Sent, 0.05)
		assert.InEpsilon(t, 8*words, s.Received, 0.05)
		assert.LessOrEqual(t, s.Messages, rounds*peers)
		assert.LessOrEqual(t, len(s.Instructions), 4*rounds*peers)
		assert.LessOrEqual(t, float64(s.Workspace[machine.Private]), 1.02*brick.Buffers(p.Steps))
		assert.LessOrEqual(t, float64(largestRounds(s)), 1.1*oneRound)
	}
}

func TestTheBusiestOfManyRanks(t *testing.T) {
	const size = 1 << 17
	for _, side := range []int{64, 256} {
		ranks := side * side
		c := onPaper(ranks)
		for _, steps := range []string{"", "sm2,sn3"} {
			t.Run(fmt.Sprint(ranks, " native ", steps), func(t *testing.T) {
				assertBalanced(t, newPlan(t, nativeTask(t, size, steps, c), c))
			})
		}
		t.Run(fmt.Sprint(ranks, " update in blocks of 1×1"), func(t *testing.T) {
			cyclic := func(rows, cols int) dist.Operand {
				return whole(t, layout.BlockCyclic{Rows: rows, Cols: cols, BlockRows: 1, BlockCols: 1, GridRows: side, GridCols: side}, ranks)
			}
			task := plan.Task{Operation: plan.Multiply, Kind: dense.Float64, A: cyclic(size, 1024), B: cyclic(1024, size), C: cyclic(size, size)}
			p := newPlan(t, task, c)
			require.Equal(t, dense.MNK{M: 1, N: 1, K: 2}, p.Steps)
			require.Zero(t, compile.Schedule(p, 77).Extent(schedule.Buffers(dist.C)).Elements, "C stays where it lies")
			assertBalanced(t, p)
		})
	}
}

func TestALoneOwnerSendsEachElementOnce(t *testing.T) {
	const size, ranks, owner = 1 << 15, 4096, 7
	const steps = "pm16,pn16,pk16"
	c := onPaper(ranks)
	task := nativeTask(t, size, steps, c)
	task.A = whole(t, layout.Single(size, size, owner), ranks)
	task.B = task.A
	p := newPlan(t, task, c)
	face := 8 * size / 16 * size / 16
	assert.LessOrEqual(t, compile.Schedule(p, owner).Sent, 2*8*size*size+5*face)
	for _, rank := range []int{0, 1, 1000, 4095} {
		assert.LessOrEqual(t, compile.Schedule(p, rank).Sent, 5*face, "two faces each of A and B, and its C")
	}
}

// postedBeforeEachTerm counts the panels that a rank has sent for when each multiply begins.
func postedBeforeEachTerm(s *schedule.Schedule) (counts []int) {
	posted := 0
	for _, instruction := range s.Instructions {
		switch instruction.(type) {
		case *schedule.Receive:
			posted++
		case *schedule.Multiply:
			counts = append(counts, posted)
		}
	}
	return counts
}

func TestTheLinkIsBusyWhileARankMultipliesItsOwnBlocks(t *testing.T) {
	c := onPaper(2)
	task := nativeTask(t, 4096, "pn2,sk4", c)
	roomy := newPlan(t, task, c)
	require.True(t, roomy.WholeBlocks)
	assert.Equal(t, []int{1, 2, 2, 2}, postedBeforeEachTerm(compile.Schedule(roomy, 0)))

	c.Limit = c.Machine.Limit(300 << 20)
	s := compile.Schedule(newPlan(t, task, c), 0)
	assert.Equal(t, []int{0, 1, 2, 2}, postedBeforeEachTerm(s), "there is no room to stage two panels")
	assert.Equal(t, 96<<20, s.Workspace[machine.Private])
}
