package strategy

import (
	"cmp"
	"math"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/tiling"
)

// Times, in units of one multiply-add on a core, about 0.05 ns. Only their
// ratios matter, and those are similar for the four types.
const (
	networkWord = 150    // a word from another node
	copiedWord  = 100    // a word by message within a node
	packedWord  = 20     // a word of a panel, which BLAS repacks
	addedWord   = 40     // a word of a partial C, written, read and added
	latency     = 20_000 // a message
)

// candidate is a grid with its costs.
type candidate struct {
	placing
	steps           dense.MNK
	words, network  float64
	memory, missing float64 // bytes per rank, and how far that is over the cap
	time            float64
}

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

// fetches counts how often each matrix is received, in all.
type fetches struct{ a, b, c float64 }

// words returns the mean words received on a number of ranks. Every column of
// tiles fetches A again, and every row of tiles B.
func (f fetches) words(p *Problem, steps dense.MNK, ranks int) float64 {
	m, n, k := float64(p.M), float64(p.N), float64(p.K)
	return (m*k*f.a*float64(steps.N) + k*n*f.b*float64(steps.M) + m*n*f.c) / float64(ranks)
}

func gridWords(p *Problem, grid, steps dense.MNK) float64 {
	return fetches{float64(grid.N - 1), float64(grid.M - 1), float64(grid.K - 1)}.words(p, steps, grid.Volume())
}

// idealTime depends on nothing but the ranks and the words, so that the best
// grid by it is beaten by none in both.
func idealTime(p *Problem, ranks int, words float64) float64 {
	return float64(p.M)*float64(p.N)*float64(p.K)/float64(ranks) + networkWord*words
}

// measure fits a grid's steps to the memory cap and fills in all but its time.
func measure(p *Problem, at placing, given dense.MNK) candidate {
	g := at.grid()
	brick := tiling.Brick{
		Size: dense.MNK{M: p.M, N: p.N, K: p.K}.Over(g), ElementSize: p.ElementSize, Width: tiling.CPUWidth,
		MovesA: g.N > 1, MovesB: g.M > 1, MovesC: g.K > 1, DealsM: g.N > 1, DealsN: g.M > 1 || g.K > 1,
	}
	if p.SharedMemory {
		brick.MovesA, brick.MovesB = at.units.N > 1, at.units.M > 1
	}
	b := brick.Size
	operands := float64(dense.Ceil(b.M, g.N)*b.K+b.K*dense.Ceil(b.N, g.M)+b.M*dense.Ceil(b.N, g.K)) * float64(p.ElementSize)
	limit := math.Inf(1)
	if p.Memory > 0 {
		limit = float64(p.Memory)
	}
	c := candidate{placing: at, steps: brick.Fit(given, limit-operands)}
	c.memory = operands + brick.Buffers(c.steps)
	c.missing = max(0, c.memory-limit)
	c.words = gridWords(p, g, c.steps)
	c.network = at.crossings(p.SharedMemory).words(p, c.steps, g.Volume())
	return c
}

// detailedTime also counts uneven bricks, copies within a node and latency.
func (c *candidate) detailedTime(p *Problem) float64 {
	g := c.grid()
	b := dense.MNK{M: p.M, N: p.N, K: p.K}.Over(g)
	m, n, k := float64(b.M), float64(b.N), float64(b.K)
	time := m*n*k + packedWord*k*(m*float64(c.steps.N)+n*float64(c.steps.M)) + networkWord*c.network
	if !p.SharedMemory {
		time += copiedWord * (c.words - c.network)
	}
	if g.K > 1 {
		time += addedWord * m * n
	}
	return time + latency*float64((g.M+g.N-2)*c.steps.Volume()+(g.K-1)*c.steps.M*c.steps.N)
}
