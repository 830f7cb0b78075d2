package grid

import (
	"cmp"
	"math"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/plan/cost"
	"github.com/gocosma/gocosma/internal/plan/tiling"
)

// candidate is a grid with its costs.
type candidate struct {
	placement      placement
	steps          dense.MNK
	words, network float64
	memory         float64 // bytes per rank
	missing        float64 // how far that is over the cap
	time           float64
}

// worst loses to every candidate.
var worst = candidate{missing: math.Inf(1)}

func (c *candidate) grid() dense.MNK { return c.placement.grid() }

// compare orders candidates from the best. A split of k loses a tie, because
// adding up C cannot overlap the last multiply.
func compare(a, b candidate) int {
	if a.missing != b.missing {
		return cmp.Compare(a.missing, b.missing)
	}
	if math.Abs(a.time-b.time) > 1e-13*a.time {
		return cmp.Compare(a.time, b.time)
	}
	return cmp.Or(cmp.Compare(a.grid().K, b.grid().K), cmp.Compare(a.grid().M, b.grid().M))
}

// receipts counts how often each matrix is received, by all ranks together.
type receipts struct{ a, b, c float64 }

// words returns the mean words received on a number of ranks. Every column of
// tiles fetches A again, and every row of tiles B.
func (r receipts) words(p *Problem, steps dense.MNK, ranks int) float64 {
	m, n, k := float64(p.Size.M), float64(p.Size.N), float64(p.Size.K)
	return (m*k*r.a*float64(steps.N) + k*n*r.b*float64(steps.M) + m*n*r.c) / float64(ranks)
}

// gridWords returns the mean words that a worker receives in a grid.
func gridWords(p *Problem, grid, steps dense.MNK) float64 {
	all := receipts{a: float64(grid.N - 1), b: float64(grid.M - 1), c: float64(grid.K - 1)}
	return all.words(p, steps, grid.Volume())
}

// idealTime depends on nothing but the ranks and the words, so that the best
// grid by it is beaten by none in both.
func idealTime(p *Problem, ranks int, words float64) float64 {
	return p.multiplyAdds()/float64(ranks) + cost.NetworkWord*words
}

// measure fits a grid's steps to the memory cap, and fills in all but its time.
func measure(p *Problem, at placement, leastSteps dense.MNK) candidate {
	grid := at.grid()
	size := p.Size.Over(grid)
	brick := tiling.Brick{
		Size:        size,
		ElementSize: p.ElementSize,
		Width:       tiling.CPUWidth,
		MovesA:      grid.N > 1,
		MovesB:      grid.M > 1,
		MovesC:      grid.K > 1,
		MixedM:      grid.N > 1,
		MixedN:      grid.M > 1 || grid.K > 1,
	}
	if p.SharedMemory {
		brick.MovesA = at.units.N > 1
		brick.MovesB = at.units.M > 1
	}
	// The bricks that use a face own equal parts of it.
	ownA := dense.Ceil(size.M, grid.N) * size.K
	ownB := size.K * dense.Ceil(size.N, grid.M)
	ownC := size.M * dense.Ceil(size.N, grid.K)
	operands := float64(ownA+ownB+ownC) * float64(p.ElementSize)
	limit := math.Inf(1)
	if p.Memory > 0 {
		limit = float64(p.Memory)
	}
	c := candidate{placement: at, steps: brick.Fit(leastSteps, limit-operands)}
	c.memory = operands + brick.Buffers(c.steps)
	c.missing = max(0, c.memory-limit)
	c.words = gridWords(p, grid, c.steps)
	c.network = at.crossings(p.SharedMemory).words(p, c.steps, grid.Volume())
	return c
}

// detailedTime also counts uneven bricks, copies within a node and latency.
func (c *candidate) detailedTime(p *Problem) float64 {
	grid := c.grid()
	brick := p.Size.Over(grid)
	m, n, k := float64(brick.M), float64(brick.N), float64(brick.K)
	packing := cost.PackedWord * k * (m*float64(c.steps.N) + n*float64(c.steps.M))
	time := m*n*k + packing + cost.NetworkWord*c.network
	if !p.SharedMemory {
		time += cost.MessageWord * (c.words - c.network)
	}
	if grid.K > 1 {
		time += cost.AddedWord * m * n
	}
	panelMessages := (grid.M + grid.N - 2) * c.steps.Volume()
	tileMessages := (grid.K - 1) * c.steps.M * c.steps.N
	return time + cost.Latency*float64(panelMessages+tileMessages)
}
