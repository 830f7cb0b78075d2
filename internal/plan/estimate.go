package plan

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/plan/partition"
	"github.com/gocosma/gocosma/internal/plan/tiling"
)

// An estimate is what an assignment asks of the machine, given where the operands lie.
type estimate struct {
	brick  tiling.Brick // the largest
	demand tiling.Demand
	// words counts, for each operand, the elements that bricks use and their
	// workers do not own, in one pass over each brick.
	words [dist.Names]float64
}

// newEstimate takes time in proportion to the ranks and to the blocks along each dimension.
func newEstimate(t *Task, a *Assignment, topology machine.Topology, held [dist.Names]holdings) (e estimate) {
	partitions := newPartitions(t, a, oneRound)
	var largest dense.MNK
	var mixed [dense.Dims]bool // whether some brick's indices have several owners
	for d := range dense.Dims {
		for _, sets := range partitions[d].Sets {
			whole := &sets[0]
			largest = largest.With(d, max(largest.Of(d), whole.Size))
			if len(whole.Subsets[partition.First])*len(whole.Subsets[partition.Second]) > 1 {
				mixed[d] = true
			}
		}
	}

	routes := newRoutes(t, a, topology, partitions)
	var of [dist.Names]traffic
	for name, route := range routes {
		of[name] = route.traffic(held[name])
		e.words[name] = of[name].words
	}
	e.demand.InShares.Brick = largest
	e.demand.InShares.A = routes[dist.A].inShares(of[dist.A])
	e.demand.InShares.B = routes[dist.B].inShares(of[dist.B])
	e.demand.InShares.C = routes[dist.C].delivery(of[dist.C])
	hasLoneWorkers := routes[dist.A].hasLoneWorkers() && routes[dist.B].hasLoneWorkers()
	isRelayed := of[dist.A].isRelayed || of[dist.B].isRelayed
	if hasLoneWorkers && !isRelayed && t.dimensions()[dense.DimK].HasRuns() {
		e.demand.InBlocks = e.demand.InShares
		e.demand.InBlocks.A = routes[dist.A].inBlocks(of[dist.A])
		e.demand.InBlocks.B = routes[dist.B].inBlocks(of[dist.B])
		e.demand.AllowBlocks(a.Grid)
	}

	// If one input moves, k is cut into panels. Where k is mixed, those of the
	// other input then have gaps, and are copied too.
	movesA, movesB := of[dist.A].isBuffered, of[dist.B].isBuffered
	e.brick = tiling.Brick{
		Size:        largest,
		ElementSize: t.Kind.Size(),
		MovesA:      movesA || mixed[dense.DimK] && movesB,
		MovesB:      movesB || mixed[dense.DimK] && movesA,
		MovesC:      of[dist.C].isBuffered,
		Peers:       e.demand.Peers(!hasLoneWorkers),
		MixedM:      mixed[dense.DimM],
		MixedN:      mixed[dense.DimN],
	}
	return e
}
