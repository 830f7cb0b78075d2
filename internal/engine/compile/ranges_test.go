package compile_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/compile"
	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/plan"
)

// A dropIn is a product of block-cyclic squares, on a node with 16 cores and one H100.
type dropIn struct {
	side, gridSide int
	kind           dense.Kind
	steps          string
	memory         int64
	emulates       bool
}

func (d dropIn) plan(t *testing.T) *plan.Plan {
	owners := make([]int, d.gridSide*d.gridSide)
	for rank := range owners {
		owners[rank] = rank
	}
	axis := dist.Cyclic(dist.Cycle{Len: d.side, Coords: d.gridSide, Block: 128})
	o := dist.Whole(dist.New(axis, axis, owners))
	m := machine.OnPaper(machine.Paper{Ranks: len(owners), RanksPerNode: len(owners), HasGPUs: true, Sharing: true})
	m.Cores = 16
	m.GPUs.Workers = []int{0}
	m.GPUs.Served = map[int][]int{0: owners}
	task := plan.Task{Operation: plan.Multiply, Kind: d.kind, A: o, B: o, C: o, Request: plan.Request{Prefix: d.steps}}
	p, err := plan.New(task, plan.Conditions{Machine: &m, Limit: m.Limit(d.memory), OnGPU: true, Overlap: true, Emulates: d.emulates})
	require.NoError(t, err)
	return p
}

func depths(s *schedule.Schedule) (list []int) {
	for _, instruction := range s.Instructions {
		start, isStart := instruction.(*schedule.StartMultiply)
		if isStart {
			list = append(list, start.A.Cols.Len)
		}
	}
	return list
}

// outline has a letter for each wait for columns (w), copy into C (c) and end of a term (e).
func outline(s *schedule.Schedule) string {
	var letters strings.Builder
	for _, instruction := range s.Instructions {
		switch in := instruction.(type) {
		case *schedule.AwaitColumns:
			letters.WriteString("w")
		case *schedule.AwaitMultiply:
			letters.WriteString("e")
		case *schedule.Copy:
			if in.To.Area == schedule.Cells(dist.C) {
				letters.WriteString("c")
			}
		}
	}
	return letters.String()
}

func TestAllOwnersCopyEachRangeDuringTheLastTerm(t *testing.T) {
	for _, gridSide := range []int{2, 4} {
		p := dropIn{side: 16384, gridSide: gridSide, kind: dense.Float64}.plan(t)
		worker := compile.Schedule(p, 0)
		assert.Equal(t, "eeeeee"+strings.Repeat("wc", 16)+"e", outline(worker))
		assert.Contains(t, worker.String(), "wait     for the GPU to finish columns 0:1024\n")
		for rank := 1; rank < gridSide*gridSide; rank++ {
			assert.Equal(t, strings.Repeat("c", 16), outline(compile.Schedule(p, rank)))
		}
	}
}

func TestTheLastPanelIsDeepEnoughToHideTheDownload(t *testing.T) {
	for _, gridSide := range []int{2, 4} {
		s := compile.Schedule(dropIn{side: 16384, gridSide: gridSide, kind: dense.Float64}.plan(t), 0)
		assert.Equal(t, []int{2048, 2048, 2048, 2048, 2048, 2048, 4096}, depths(s))
		assert.Equal(t, 4096, s.DeepestTerm)
		assert.Equal(t, 16384, s.Depth)
	}
}

func TestEmulationDeepensPanelsUnlessTheUploadsAreTheLimit(t *testing.T) {
	panels := func(side int, emulates bool) []int {
		product := dropIn{side: side, gridSide: 2, kind: dense.Float64, emulates: emulates}
		return depths(compile.Schedule(product.plan(t), 0))
	}
	assert.Equal(t, []int{4096, 4096, 8192}, panels(16384, true))
	for _, side := range []int{6000, 7000, 8192} {
		assert.Equal(t, panels(side, false), panels(side, true), side)
	}
}

func TestPanelsStayEvenIfAskedForOrIfMemoryIsShort(t *testing.T) {
	asked := dropIn{side: 16384, gridSide: 2, kind: dense.Float64, steps: "sk8"}
	assert.Equal(t, slices.Repeat([]int{2048}, 8), depths(compile.Schedule(asked.plan(t), 0)))

	capped := dropIn{side: 16384, gridSide: 2, kind: dense.Float64, memory: 7500 << 20}
	assert.Equal(t, slices.Repeat([]int{2048}, 8), depths(compile.Schedule(capped.plan(t), 0)))

	smaller := dropIn{side: 16384, gridSide: 2, kind: dense.Float64}.plan(t).Smaller()
	assert.Zero(t, smaller.Joined)
}

func TestASmallTileLeavesWhole(t *testing.T) {
	p := dropIn{side: 746, gridSide: 2, kind: dense.Complex128}.plan(t)
	assert.Equal(t, "ec", outline(compile.Schedule(p, 0)))
}
