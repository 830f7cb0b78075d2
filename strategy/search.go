package strategy

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
)

const (
	shortlistSize = 24      // grids of units that get the detailed cost
	exactRanks    = 1 << 16 // up to here, nodes of mixed sizes are costed rank by rank
	permuteRanks  = 1 << 10 // up to here, every order of three factors is tried
)

// search works on two levels. A unit is as many ranks as divide every node. It
// lists the grids of units that move the fewest words between them, and then
// tries every grid of ranks within a unit.
func search(p Problem, given steps) candidate {
	if min(p.M, p.N, p.K) == 0 {
		return spreadEmpty(p)
	}
	unit := unitSize(p, given)
	outer := p
	outer.Ranks, outer.Memory, outer.SharedMemory = p.Ranks/unit, min(p.Memory, math.MaxInt64/int64(unit))*int64(unit), false
	if len(p.Nodes) == 0 || len(p.Nodes) == p.Ranks {
		return bestGrids(&outer, given, 1)[0]
	}
	best := candidate{missing: math.Inf(1)}
	for _, units := range bestGrids(&outer, given, shortlistSize) {
		if c := bestWithin(&p, units.grid(), unit, given); compare(c, best) < 0 {
			best = c
		}
	}
	return best
}

// spreadEmpty plans a product with no arithmetic. One of its matrices may still
// be large, so it is spread along the longest side.
func spreadEmpty(p Problem) candidate {
	grid, longest := dense.Unsplit, max(p.M, p.N, p.K)
	switch parts := max(1, min(longest, p.Ranks)); longest {
	case p.N:
		grid.N = parts
	case p.M:
		grid.M = parts
	default:
		grid.K = parts
	}
	c := candidate{placing: placing{grid, dense.Unsplit, 1}, steps: dense.Unsplit}
	b := dense.MNK{M: p.M, N: p.N, K: p.K}.Over(grid)
	if c.memory = float64(b.M*b.K+b.K*b.N+b.M*b.N) * float64(p.ElementSize); p.Memory > 0 {
		c.missing = max(0, c.memory-float64(p.Memory))
	}
	return c
}

// isLarge reports whether a rank's share of the work dwarfs latency.
func isLarge(p Problem) bool {
	return min(p.M, p.N, p.K) >= 16384 || float64(p.M)*float64(p.N)*float64(p.K) >= 1e8*float64(p.Ranks)
}

func operandBytes(p *Problem) float64 {
	return float64(p.M*p.K+p.K*p.N+p.M*p.N) * float64(p.ElementSize)
}

func unitSize(p Problem, given steps) int {
	if len(p.Nodes) == 0 || given.grid != dense.Unsplit {
		return 1
	}
	unit := 0
	for _, n := range p.Nodes {
		for n != 0 {
			unit, n = n, unit%n
		}
	}
	return unit
}

// bestGrids returns the best grids for ranks that are each on their own node.
func bestGrids(p *Problem, given steps, count int) []candidate {
	most := p.Ranks / given.grid.Volume()
	room := dense.MNK{M: p.M, N: p.N, K: p.K}
	least, mostWords := 1, math.Inf(1)
	if isLarge(*p) {
		// Stay near the fewest words that any nearly full grid moves.
		least = dense.Ceil(9*most, 10)
		for g := range grids(given.grid, room, dense.Ceil(97*most, 100), most) {
			mostWords = min(mostWords, 1.015*gridWords(p, g, given.sequential))
		}
	}
	if p.Memory > 0 && operandBytes(p)/float64(p.Ranks) > float64(p.Memory) && most > exactRanks && isLarge(*p) {
		// Nothing fits. Among so many grids, one of the fullest needs about the least.
		least = most - most/200
	}
	list := shortlist(p, given, count, grids(given.grid, room, least, most), mostWords)
	if len(list) == 0 || list[0].missing > 0 || list[0].words > mostWords {
		// A cap or a prefix has put that many words out of reach.
		return shortlist(p, given, count, grids(given.grid, room, least, most), math.Inf(1))
	}
	return list
}

// shortlist ranks the grids that move no more than mostWords.
func shortlist(p *Problem, given steps, count int, grids iter.Seq[dense.MNK], mostWords float64) (list []candidate) {
	large := isLarge(*p)
	operands := operandBytes(p)
	for g := range grids {
		// More steps only add words, and buffers only add memory, so these
		// bounds rule out most grids before the costlier fit.
		words := gridWords(p, g, given.sequential)
		bound := candidate{placing: placing{g, dense.Unsplit, 1}, time: idealTime(p, g.Volume(), words)}
		if !large {
			bound.time += latency * float64(g.M+g.N+g.K-3)
		}
		if p.Memory > 0 {
			bound.missing = max(0, operands/float64(g.Volume())-float64(p.Memory))
		}
		if words > mostWords || len(list) == count && compare(bound, list[count-1]) >= 0 {
			continue
		}
		c := measure(p, bound.placing, given.sequential)
		if c.time = idealTime(p, g.Volume(), c.words); !large {
			c.time = c.detailedTime(p)
		}
		at, _ := slices.BinarySearchFunc(list, c, compare)
		list = slices.Insert(list, at, c)
		list = list[:min(len(list), count)]
	}
	return list
}

// bestWithin completes a grid of units with the best grid of ranks in each.
func bestWithin(p *Problem, units dense.MNK, unit int, given steps) candidate {
	best := candidate{missing: math.Inf(1)}
	room := dense.MNK{M: p.M / units.M, N: p.N / units.N, K: p.K / units.K}
	for inner := range grids(dense.Unsplit, room, 1, unit) {
		c := measure(p, placing{units, inner, unit}, given.sequential)
		if c.time = c.detailedTime(p); compare(c, best) < 0 {
			best = c
		}
	}
	if len(p.Nodes) > 0 && slices.Max(p.Nodes) > unit && p.Ranks <= exactRanks {
		best.network = best.countCrossings(p).words(p, best.steps, best.grid().Volume())
		best.time = best.detailedTime(p)
	}
	return best
}

// grids yields the multiples of base that fit in room and multiply its volume
// by least to most. Where those are many, it yields only the one order of each
// three factors that moves the fewest words: the largest on the longest side.
func grids(base, room dense.MNK, least, most int) iter.Seq[dense.MNK] {
	sides := [3]int{room.M / base.M, room.N / base.N, room.K / base.K}
	orders := [][3]int{{0, 1, 2}, {1, 0, 2}, {0, 2, 1}, {2, 0, 1}, {1, 2, 0}, {2, 1, 0}}
	if most > permuteRanks {
		order := [3]int{2, 0, 1}
		slices.SortStableFunc(order[:], func(a, b int) int { return cmp.Compare(sides[a], sides[b]) })
		orders = [][3]int{order}
	}
	sparse := math.MaxInt
	if least == 1 && most > permuteRanks {
		sparse = 32 // a product too small for so many ranks needs no exact count
	}
	return func(yield func(dense.MNK) bool) {
		found, sorted := false, slices.Sorted(slices.Values(sides[:]))
		for a := min(sorted[0], int(math.Cbrt(float64(most))+1e-6)); a >= 1; a-- {
			for b := min(sorted[1], int(math.Sqrt(float64(most/a)))); b >= a; b-- {
				for c := min(sorted[2], most/(a*b)); c >= b && a*b*c >= least; c -= 1 + c/sparse {
					var seen [6][3]int
					for i, order := range orders {
						f := &seen[i]
						f[order[0]], f[order[1]], f[order[2]] = a, b, c
						if f[0] > sides[0] || f[1] > sides[1] || f[2] > sides[2] || slices.Contains(seen[:i], *f) {
							continue
						}
						if found = true; !yield(base.Times(dense.MNK{M: f[0], N: f[1], K: f[2]})) {
							return
						}
					}
				}
			}
		}
		if !found {
			yield(base)
		}
	}
}
