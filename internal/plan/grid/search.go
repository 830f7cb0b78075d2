package grid

import (
	"iter"
	"math"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/plan/cost"
)

const (
	shortlistSize = 24      // grids of units that get the detailed cost
	exactRanks    = 1 << 16 // up to here, nodes of mixed sizes are costed rank by rank
)

// search works on two levels. A unit is as many ranks as divide every node: a
// whole node, if all are alike. It lists the grids of units that move the fewest
// words between them, and then tries every grid of ranks within a unit.
func search(p Problem, given prefix) candidate {
	if p.Size.IsEmpty() {
		return spreadEmpty(p)
	}
	unit := unitSize(p, given)
	ofUnits := p
	ofUnits.Ranks = p.Ranks / unit
	ofUnits.Memory = min(p.Memory, math.MaxInt64/int64(unit)) * int64(unit)
	ofUnits.SharedMemory = false
	if len(p.Nodes) == 0 || len(p.Nodes) == p.Ranks {
		return bestGrids(&ofUnits, given, 1)[0]
	}
	best := worst
	for _, units := range bestGrids(&ofUnits, given, shortlistSize) {
		c := bestWithin(&p, units.grid(), unit, given)
		if compare(c, best) < 0 {
			best = c
		}
	}
	return best
}

// spreadEmpty plans a product with no arithmetic. One of its matrices may still
// be large, so it is spread along the longest side.
func spreadEmpty(p Problem) candidate {
	longest := max(p.Size.M, p.Size.N, p.Size.K)
	parts := max(1, min(longest, p.Ranks))
	grid := dense.Unsplit
	switch longest {
	case p.Size.N:
		grid.N = parts
	case p.Size.M:
		grid.M = parts
	default:
		grid.K = parts
	}
	c := candidate{placement: oneLevel(grid), steps: dense.Unsplit}
	c.memory = operandBytes(p.Size.Over(grid), p.ElementSize)
	if p.Memory > 0 {
		c.missing = max(0, c.memory-float64(p.Memory))
	}
	return c
}

func (p *Problem) multiplyAdds() float64 {
	return float64(p.Size.M) * float64(p.Size.N) * float64(p.Size.K)
}

// isLarge reports whether a rank's share of the work dwarfs latency.
func (p *Problem) isLarge() bool {
	return min(p.Size.M, p.Size.N, p.Size.K) >= 16384 || p.multiplyAdds() >= 1e8*float64(p.Ranks)
}

func operandBytes(size dense.MNK, elementSize int) float64 {
	return float64(size.M*size.K+size.K*size.N+size.M*size.N) * float64(elementSize)
}

// unitSize returns the greatest common divisor of the nodes' sizes.
func unitSize(p Problem, given prefix) int {
	if len(p.Nodes) == 0 || given.grid != dense.Unsplit {
		return 1
	}
	unit := 0
	for _, ranks := range p.Nodes {
		for ranks != 0 {
			unit, ranks = ranks, unit%ranks
		}
	}
	return unit
}

// bestGrids returns the best grids for ranks that are each on their own node.
func bestGrids(p *Problem, given prefix, count int) []candidate {
	all := family{base: given.grid, size: p.Size, least: 1, most: p.Ranks / given.grid.Volume()}
	mostWords := math.Inf(1)
	if p.isLarge() {
		// Use 90% of the ranks, and stay near the fewest words that a grid on 97% moves.
		all.least = dense.Ceil(9*all.most, 10)
		nearlyFull := all
		nearlyFull.least = dense.Ceil(97*all.most, 100)
		for grid := range nearlyFull.grids() {
			mostWords = min(mostWords, 1.015*gridWords(p, grid, given.steps))
		}
	}
	nothingFits := p.Memory > 0 && operandBytes(p.Size, p.ElementSize)/float64(p.Ranks) > float64(p.Memory)
	if nothingFits && all.most > exactRanks && p.isLarge() {
		// Only the error's figure is at stake. Among so many grids, one of the
		// fullest needs about the least.
		all.least = all.most - all.most/200
	}
	list := shortlist(p, given, count, all.grids(), mostWords)
	if len(list) == 0 || list[0].missing > 0 || list[0].words > mostWords {
		// A cap or a prefix has put that few words out of reach.
		return shortlist(p, given, count, all.grids(), math.Inf(1))
	}
	return list
}

// shortlist returns the best count of the grids that move no more than mostWords.
func shortlist(p *Problem, given prefix, count int, grids iter.Seq[dense.MNK], mostWords float64) (list []candidate) {
	isLarge := p.isLarge()
	operands := operandBytes(p.Size, p.ElementSize)
	for grid := range grids {
		// More steps only add words, and buffers only add memory, so this bound
		// rules out most grids before they are measured.
		words := gridWords(p, grid, given.steps)
		if words > mostWords {
			continue
		}
		bound := candidate{placement: oneLevel(grid), time: idealTime(p, grid.Volume(), words)}
		if !isLarge {
			bound.time += cost.Latency * float64(grid.M+grid.N+grid.K-3)
		}
		if p.Memory > 0 {
			bound.missing = max(0, operands/float64(grid.Volume())-float64(p.Memory))
		}
		if len(list) == count && compare(bound, list[count-1]) >= 0 {
			continue
		}

		c := measure(p, bound.placement, given.steps)
		if isLarge {
			c.time = idealTime(p, grid.Volume(), c.words)
		} else {
			c.time = c.detailedTime(p)
		}
		at, _ := slices.BinarySearchFunc(list, c, compare)
		list = slices.Insert(list, at, c)
		list = list[:min(len(list), count)]
	}
	return list
}

// bestWithin completes a grid of units with the best grid of ranks in each.
func bestWithin(p *Problem, units dense.MNK, unit int, given prefix) candidate {
	size := dense.MNK{M: p.Size.M / units.M, N: p.Size.N / units.N, K: p.Size.K / units.K}
	best := worst
	for inner := range (family{base: dense.Unsplit, size: size, least: 1, most: unit}).grids() {
		c := measure(p, placement{units: units, inner: inner, unit: unit}, given.steps)
		c.time = c.detailedTime(p)
		if compare(c, best) < 0 {
			best = c
		}
	}
	someNodeHasSeveralUnits := len(p.Nodes) > 0 && slices.Max(p.Nodes) > unit
	if someNodeHasSeveralUnits && p.Ranks <= exactRanks {
		best.network = best.placement.countCrossings(p).words(p, best.steps, best.grid().Volume())
		best.time = best.detailedTime(p)
	}
	return best
}
