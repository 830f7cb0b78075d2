package tiling

import (
	"fmt"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/plan/cost"
)

// A Walk is how a worker goes through its brick.
type Walk struct {
	// Steps counts the steps along each dimension. Those along m and n make the
	// tiles, and those along k the panels of a tile.
	Steps dense.MNK
	// WholeBlocks is set if a panel is a run of k that few ranks own, and the workers
	// of a line start at different panels, as in Cannon's algorithm. Otherwise each
	// panel takes an equal share from every owner.
	WholeBlocks bool
	// Strips, if above 1, cuts the last term into ranges of columns. Each leaves for
	// the owners of C while the next is multiplied. It needs a brick of one tile.
	Strips int
}

// Movement names what sets the walk apart from the plainest.
func (w Walk) Movement() (ways []string) {
	if w.WholeBlocks {
		ways = append(ways, "whole blocks per round")
	}
	if w.Strips > 1 {
		ways = append(ways, fmt.Sprintf("C leaves in %d strips", w.Strips))
	}
	return ways
}

// Demand is what a brick asks of the machine, for either way of making panels.
type Demand struct {
	InShares cost.Load
	InBlocks cost.Load
	// Line is the most workers that use a face of A or B, and Cycle the panels after
	// which all of them have come to a new block. Both are 0 if there can be no whole blocks.
	Line, Cycle int
}

func (d *Demand) load(w Walk) *cost.Load {
	if w.WholeBlocks {
		return &d.InBlocks
	}
	return &d.InShares
}

// Time predicts how long a walk takes.
func (d *Demand) Time(m *cost.Model, w Walk) float64 { return m.Time(d.load(w), w.Steps, w.Strips) }

// Messages returns about how many the busiest worker has in a walk.
func (d *Demand) Messages(w Walk) float64 { return d.load(w).Messages(w.Steps, w.Strips) }

// AllowBlocks notes that a grid of bricks may take whole blocks.
func (d *Demand) AllowBlocks(grid dense.MNK) {
	d.Line = max(grid.M, grid.N)
	d.Cycle = grid.M / dense.GCD(grid.M, grid.N) * grid.N
}

// worthwhile is the factor by which a walk must beat a plainer one.
const worthwhile = 0.998

// Choose returns the fastest walk whose steps are multiples of the given ones, and
// whose buffers fit the budget. Failing that, it returns the one with the smallest buffers.
func (b Brick) Choose(given dense.MNK, budget float64, d *Demand, m *cost.Model) Walk {
	c := chooser{brick: b, demand: d, model: m, best: Walk{Steps: b.Fit(given, budget)}}
	if !d.InShares.HasMessages() || b.Buffers(c.best.Steps) > budget {
		return c.best
	}
	c.least = m.Score(&d.InShares, c.best.Steps, 1)
	c.tryStrips(c.best)

	// tryPanels tries some panels and their doublings, from the narrowest.
	tryPanels := func(fewest int, wholeBlocks bool) {
		most := min(b.Size.K/m.Narrowest, MaxRounds/(given.M*given.N))
		if given.K > 1 {
			fewest = max(fewest, given.K)
			most = min(most, given.K)
		}
		panels := fewest
		for 2*panels <= most {
			panels *= 2
		}
		for ; panels >= fewest && panels <= most; panels /= 2 {
			steps := b.Shrink(given.With(dense.DimK, panels), budget)
			if b.Buffers(steps) <= budget {
				c.tryStrips(Walk{Steps: steps, WholeBlocks: wholeBlocks})
			}
		}
	}
	if b.MovesA || b.MovesB {
		tryPanels(2, false)
	}
	if d.Line > 1 {
		tryPanels(d.Cycle, true)
	}
	if d.Line > 1 && d.Line != d.Cycle {
		tryPanels(d.Line, true)
	}
	return c.best
}

// chooser keeps the best walk so far.
type chooser struct {
	brick  Brick
	demand *Demand
	model  *cost.Model
	best   Walk
	least  float64
}

// tryStrips tries a walk with no strips, and with ever more of them.
func (c *chooser) tryStrips(w Walk) {
	const mostStrips = 64
	c.try(w)
	tile := &c.demand.load(w).C
	if w.Steps.M*w.Steps.N > 1 || tile.Near+tile.Far == 0 {
		return
	}
	most := min(c.brick.Size.N/c.model.Narrowest, mostStrips)
	for w.Strips = 2; w.Strips <= most; w.Strips *= 2 {
		c.try(w)
	}
	isPowerOfTwo := tile.Blocks&(tile.Blocks-1) == 0
	for w.Strips = tile.Blocks; !isPowerOfTwo && w.Strips <= most; w.Strips *= 2 {
		c.try(w) // each owner's columns are whole strips
	}
}

func (c *chooser) try(w Walk) {
	score := c.model.Score(c.demand.load(w), w.Steps, w.Strips)
	if score < worthwhile*c.least {
		c.best = w
		c.least = score
	}
}

// Smaller returns a walk with more steps, whose buffers fit a budget if any can.
func (b Brick) Smaller(w Walk, budget float64) Walk {
	w.Steps = b.Shrink(w.Steps, budget)
	if w.Steps.M*w.Steps.N > 1 {
		w.Strips = 0
	}
	return w
}
