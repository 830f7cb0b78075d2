package tiling

import (
	"fmt"
	"math"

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
	// Ranges, if above 1, delivers the last tile in so many ranges of columns, each as
	// soon as a GPU has handed it back. Unlike strips, they leave the last term whole.
	// A walk has one or the other.
	Ranges int
	// Joined makes the last panel deeper: k is cut into so many more panels, which then
	// join the last. With 7 panels and 1 joined, 16384 is six of 2048 and one of 4096.
	Joined int
}

// Even returns the walk in which no panels are joined.
func (w Walk) Even() Walk {
	w.Steps.K += w.Joined
	w.Joined = 0
	return w
}

// LastStep returns the step that has the last tile, and the last panel of k.
func (w Walk) LastStep() dense.MNK { return w.Steps.Position(w.Steps.Volume() - 1) }

// Ways names what sets the walk apart from the plainest.
func (w Walk) Ways() (ways []string) {
	if w.WholeBlocks {
		ways = append(ways, "whole blocks per round")
	}
	if w.Strips > 1 {
		ways = append(ways, fmt.Sprintf("C leaves in %d strips", w.Strips))
	}
	if w.Joined > 0 {
		ways = append(ways, fmt.Sprintf("the last panel is %d times as deep", 1+w.Joined))
	}
	if w.Ranges > 1 {
		ways = append(ways, fmt.Sprintf("C leaves the GPU in %d ranges", w.Ranges))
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

// Peers returns whom a worker deals with. Workers that share buffers divide the
// messages for them.
func (d *Demand) Peers(sharesBuffers bool) Peers {
	l := &d.InShares
	p := Peers{OfRound: l.A.Messages + l.B.Messages, OfTile: l.C.Messages}
	if sharesBuffers {
		p.OfRound /= 2
	}
	return p
}

// AllowBlocks notes that a grid of bricks may take whole blocks.
func (d *Demand) AllowBlocks(grid dense.MNK) {
	d.Line = max(grid.M, grid.N)
	d.Cycle = grid.M / dense.GCD(grid.M, grid.N) * grid.N
}

// worthwhile is the factor by which a walk must beat a plainer one.
const worthwhile = 0.998

// Choose returns the fastest walk whose steps are multiples of the given ones, and
// whose memory fits the budget. Failing that, it returns the one that needs least.
func (b Brick) Choose(given dense.MNK, budget float64, d *Demand, m *cost.Model) Walk {
	c := chooser{brick: b, demand: d, model: m, best: Walk{Steps: b.Fit(given, budget)}}
	if !d.InShares.HasMessages() {
		return c.best
	}
	c.least = math.Inf(1)
	sharesFit := b.Memory(c.best) <= budget
	if sharesFit {
		c.tryStrips(c.best)
	}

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
			w := b.Smaller(Walk{Steps: given.With(dense.DimK, panels), WholeBlocks: wholeBlocks}, budget)
			if b.Memory(w) > budget {
				c.keepIfSmaller(w)
				return // nor will wider ones
			}
			c.tryStrips(w)
		}
	}
	if sharesFit && (b.MovesA || b.MovesB) {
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

// keepIfSmaller takes a walk that does not fit, if none has and it needs least.
func (c *chooser) keepIfSmaller(w Walk) {
	if c.brick.Memory(w) < c.brick.Memory(c.best) {
		c.best = w
	}
}

func (c *chooser) try(w Walk) {
	score := c.model.Score(c.demand.load(w), w.Steps, w.Strips)
	if score < worthwhile*c.least {
		c.best = w
		c.least = score
	}
}
