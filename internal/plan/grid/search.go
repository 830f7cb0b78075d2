package grid

import (
	"iter"
	"math"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/plan/cost"
	"github.com/gocosma/gocosma/internal/plan/tiling"
)

// search returns the best candidate.
func search(p *Problem, given prefix) candidate {
	switch {
	case p.Size.IsEmpty():
		return spreadEmpty(*p)
	case p.largestNode > 1:
		return searchNodes(p, given)
	}
	return bestGrids(p, given, 1)[0]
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
	c := candidate{placement: oneLevel(grid), walk: tiling.Walk{Steps: dense.Unsplit}}
	c.memory = operandBytes(p.Size.Over(grid), p.ElementSize)
	if p.Memory > 0 {
		c.missing = max(0, c.memory-float64(p.Memory))
	}
	return c
}

func (p *Problem) multiplyAdds() float64 {
	return float64(p.Size.M) * float64(p.Size.N) * float64(p.Size.K)
}

// isLarge reports whether more ranks always pay. They do if a rank's share of the
// work dwarfs latency and outlasts its words. A link whose rate is a mere default idles
// no rank that would have a millisecond of work.
func (p *Problem) isLarge() bool {
	const worthARank = 1e-3
	isWorthAGuess := !p.Model.IsLinkKnown() && p.Model.Arithmetic(p.share()) >= worthARank
	return p.dwarfsLatency() && (isWorthAGuess || !p.isLimitedByLink())
}

// usesNearlyAll reports whether 90% of the ranks must work.
func (p *Problem) usesNearlyAll() bool {
	const fillsAGPU = 8 << 30
	mightNotFitOnFewer := p.OnDevice && operandBytes(p.Size, p.ElementSize) > fillsAGPU
	return mightNotFitOnFewer || p.isLarge()
}

// share returns a rank's multiply-adds, if all ranks work.
func (p *Problem) share() float64 { return p.multiplyAdds() / float64(p.Ranks) }

func (p *Problem) dwarfsLatency() bool {
	return min(p.Size.M, p.Size.N, p.Size.K) >= 16384 || p.share() >= 1e8
}

// isLimitedByLink reports whether even the fewest words take longer than the arithmetic.
func (p *Problem) isLimitedByLink() bool {
	nodes := dense.Ceil(p.Ranks, p.largestNode)
	return p.Model.Exposed(cost.Traffic{Link: LowerBound(p.Size, nodes)}) > p.Model.Arithmetic(p.share())
}

func operandBytes(size dense.MNK, elementSize int) float64 {
	return float64(size.M*size.K+size.K*size.N+size.M*size.N) * float64(elementSize)
}

// bestGrids returns the best grids for ranks that are each on their own node.
func bestGrids(p *Problem, given prefix, count int) []candidate {
	all := family{base: given.grid, size: p.Size, least: 1, most: p.Ranks / given.grid.Volume()}
	mostWords := math.Inf(1)
	if p.usesNearlyAll() {
		all.least = dense.Ceil(9*all.most, 10)
	}
	if p.isLarge() {
		// Stay near the fewest words that a grid on 97% of the ranks moves.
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
			bound.time = leastTime(p, grid, words)
		}
		if p.Memory > 0 {
			bound.missing = max(0, operands/float64(grid.Volume())-float64(p.Memory))
		}
		if len(list) == count && compare(bound, list[count-1]) >= 0 {
			continue
		}

		c := measure(p, bound.placement, allReceipts(grid), given.steps)
		if isLarge {
			c.time = idealTime(p, grid.Volume(), c.words)
		}
		at, _ := slices.BinarySearchFunc(list, c, compare)
		list = slices.Insert(list, at, c)
		list = list[:min(len(list), count)]
	}
	return list
}
