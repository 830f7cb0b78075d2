package grid

import (
	"math"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
)

const (
	shortlistSize = 24      // grids of units that are completed
	exactRanks    = 1 << 16 // up to here, nodes of several units are costed rank by rank

	// A grid may take so much longer than the fastest, and move so many more words than the fewest.
	slower, moreWords = 1.07, 1.05
)

// searchNodes works on two levels. A unit is some ranks of one node: all of them,
// if the nodes are alike. It lists the grids of units that move the fewest words
// between them, and then tries every grid of ranks within a unit.
func searchNodes(p *Problem, given prefix) candidate {
	var found []candidate
	for _, unit := range unitSizes(p, given) {
		ofUnits := p.inUnits(unit)
		for _, units := range bestGrids(&ofUnits, given, shortlistSize) {
			found = append(found, completions(p, units.grid(), unit, given)...)
		}
	}
	fastest := slices.MinFunc(found, compare)
	if fastest.network == 0 || !p.isLarge() {
		return fastest
	}
	return frugal(found, fastest)
}

// frugal returns a candidate that is about as fast as the fastest, and moves about
// the fewest words between nodes. A network is shared, and seldom as good as its rate.
func frugal(found []candidate, fastest candidate) candidate {
	found = slices.DeleteFunc(found, func(c candidate) bool {
		return c.missing > fastest.missing || c.time > slower*fastest.time || c.network == 0
	})
	fewest := fastest.network
	for _, c := range found {
		fewest = min(fewest, c.network)
	}
	found = slices.DeleteFunc(found, func(c candidate) bool { return c.network > moreWords*fewest })
	return slices.MinFunc(found, compare)
}

// unitSizes returns the sizes of unit that are worth trying. One divides every
// node. The others leave some ranks idle: with 31 nodes of 128 and one of 127,
// they are 127 and 128.
func unitSizes(p *Problem, given prefix) []int {
	if given.grid != dense.Unsplit {
		return []int{1}
	}
	divisor := 0
	for _, ranks := range p.Nodes {
		divisor = dense.GCD(divisor, ranks)
	}
	sorted := slices.Sorted(slices.Values(p.Nodes))
	smallest, median := sorted[0], sorted[len(sorted)/2]
	return slices.Compact([]int{divisor, smallest, median})
}

// inUnits returns the problem whose ranks are units, each on a node of its own.
func (p *Problem) inUnits(unit int) Problem {
	ofUnits := *p
	ofUnits.Ranks = 0
	for _, ranks := range p.Nodes {
		ofUnits.Ranks += ranks / unit
	}
	ofUnits.Memory = min(p.Memory, math.MaxInt64/int64(unit)) * int64(unit)
	ofUnits.SharedMemory = false
	ofUnits.Model = p.Model.Pooled(unit)
	ofUnits.largestNode = 1
	if len(p.Nodes) == 1 {
		ofUnits.Model = ofUnits.Model.OnOneNode()
	}
	return ofUnits
}

// completions completes a grid of units with grids of ranks in each. It returns the
// fastest, and those that are nearly as fast and cross the network less.
func completions(p *Problem, units dense.MNK, unit int, given prefix) (found []candidate) {
	size := dense.MNK{M: p.Size.M / units.M, N: p.Size.N / units.N, K: p.Size.K / units.K}
	fastestOf := map[int]candidate{} // by the split of k, with which the words of C grow
	best := worst
	within := family{base: dense.Unsplit, size: size, least: 1, most: unit}
	if len(p.Nodes) > 1 && p.usesNearlyAll() {
		within.least = dense.Ceil(9*unit, 10)
	}
	for inner := range within.grids() {
		at := placement{units: units, inner: inner, unit: unit}
		arithmetic := p.Model.Arithmetic(p.multiplyAdds() / float64(at.grid().Volume()))
		if best.missing == 0 && arithmetic > slower*best.time {
			continue
		}
		c := measure(p, at, at.crossings(p.SharedMemory), given.steps)
		rival, hasRival := fastestOf[inner.K]
		if !hasRival || compare(c, rival) < 0 {
			fastestOf[inner.K] = c
		}
		if compare(c, best) < 0 {
			best = c
		}
	}
	if p.largestNode >= 2*unit && p.Ranks <= exactRanks {
		return []candidate{measure(p, best.placement, best.placement.countCrossings(p), given.steps)}
	}
	for split := 1; split <= best.placement.inner.K; split++ {
		c, exists := fastestOf[split]
		if exists {
			found = append(found, c)
		}
	}
	return found
}
