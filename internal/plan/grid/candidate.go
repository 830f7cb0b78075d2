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
	crossings      receipts
	walk           tiling.Walk
	words, network float64
	memory         float64 // bytes per rank
	schedule       float64 // of those
	missing        float64 // how far that is over the cap
	time           float64
}

// worst loses to every candidate.
var worst = candidate{missing: math.Inf(1)}

func (c *candidate) grid() dense.MNK { return c.placement.grid() }

// compare orders candidates from the best. A split of k loses a tie, because it
// takes a buffer for a whole face of C.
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

// allReceipts counts them for a grid, from near and far.
func allReceipts(grid dense.MNK) receipts {
	return receipts{a: float64(grid.N - 1), b: float64(grid.M - 1), c: float64(grid.K - 1)}
}

// words returns the mean words received on a number of ranks. Every column of
// tiles fetches A again, and every row of tiles B.
func (r receipts) words(p *Problem, steps dense.MNK, ranks int) float64 {
	m, n, k := float64(p.Size.M), float64(p.Size.N), float64(p.Size.K)
	return (m*k*r.a*float64(steps.N) + k*n*r.b*float64(steps.M) + m*n*r.c) / float64(ranks)
}

// gridWords returns the mean words that a worker receives in a grid.
func gridWords(p *Problem, grid, steps dense.MNK) float64 {
	return allReceipts(grid).words(p, steps, grid.Volume())
}

// fromAfar returns the traffic of a worker that has a node to itself.
func fromAfar(words float64) cost.Traffic { return cost.Traffic{Far: words, Link: words} }

// idealTime depends on nothing but the ranks and the words, so that the best
// grid by it is beaten by none in both.
func idealTime(p *Problem, ranks int, words float64) float64 {
	return p.Model.Arithmetic(p.multiplyAdds()/float64(ranks)) + p.Model.Exposed(fromAfar(words))
}

// leastTime is a time that a grid of ranks on their own nodes cannot beat.
func leastTime(p *Problem, grid dense.MNK, words float64) float64 {
	traffic := fromAfar(words)
	traffic.Messages = float64(grid.M + grid.N + grid.K - 3)
	return p.Model.Beside(p.Model.Arithmetic(p.multiplyAdds()/float64(grid.Volume())), traffic)
}

// measure chooses a grid's walk within the memory cap, and finds its costs.
// Crossings counts what is received from other nodes.
func measure(p *Problem, at placement, crossings receipts, leastSteps dense.MNK) candidate {
	grid := at.grid()
	size := p.Size.Over(grid)
	brick := tiling.Brick{
		Size:        size,
		ElementSize: p.ElementSize,
		Width:       p.Model.Width,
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

	c := candidate{placement: at, crossings: crossings}
	demand := c.demand(p)
	brick.Peers = demand.Peers(p.SharedMemory && p.largestNode > 1)
	c.walk = brick.Choose(leastSteps, limit-operands, &demand, &p.Model)
	c.time = demand.Time(&p.Model, c.walk)
	c.memory = operands + brick.Memory(c.walk)
	c.schedule = brick.Memory(c.walk) - brick.Buffers(c.walk.Steps)
	c.missing = max(0, c.memory-limit)
	c.words = gridWords(p, grid, c.walk.Steps)
	c.network = crossings.words(p, c.walk.Steps, grid.Volume())
	return c
}

// demand returns what a worker of the grid does, with the operands in their native layouts.
func (c *candidate) demand(p *Problem) (d tiling.Demand) {
	grid := c.grid()
	brick := p.Size.Over(grid)
	m, n, k := float64(brick.M), float64(brick.N), float64(brick.K)
	onNode := float64(c.placement.inner.Volume() * p.largestNode / c.placement.unit)
	// flow is for a face that is used by a line of workers, each of which owns a part.
	flow := func(face float64, line int, crossings float64) (f cost.Flow) {
		part := face / float64(line)
		f.Far = part * crossings
		f.Link = f.Far * onNode
		if !p.SharedMemory {
			f.Near = max(0, face-part-f.Far)
		}
		f.Messages = float64(line - 1)
		return f
	}
	d.InShares = cost.Load{
		Brick: brick,
		A:     flow(m*k, grid.N, c.crossings.a),
		B:     flow(k*n, grid.M, c.crossings.b),
		C:     flow(m*n, grid.K, c.crossings.c),
	}
	if grid.K > 1 {
		d.InShares.C.Added = m * n
		d.InShares.C.Blocks = grid.K
		d.InShares.C.IsAtHome = true
	}
	if p.SharedMemory && (p.largestNode > 1 || p.HasHolders) {
		return d // the workers of a node read each panel together
	}

	// A share is packed once for a whole line, but a block for each worker.
	inBlocks := func(f *cost.Flow, face float64, line int) cost.Flow {
		whole := cost.Flow{Traffic: f.Traffic, Blocks: line, IsAtHome: true}
		whole.Copied = f.Near + f.Far
		if line > 1 {
			f.Copied = face / float64(line)
		}
		return whole
	}
	d.InBlocks = d.InShares
	d.InBlocks.A = inBlocks(&d.InShares.A, m*k, grid.N)
	d.InBlocks.B = inBlocks(&d.InShares.B, k*n, grid.M)
	d.AllowBlocks(grid)
	return d
}
