package dist

import (
	"cmp"
	"iter"
)

// Axis deals the rows or the columns of a matrix to coordinates. Each coordinate
// numbers its own indices from 0, in order.
type Axis struct {
	Len, Coords int
	// Copies is how many ranks along this axis hold each coordinate.
	Copies int
	rule   rule
	given  Cycle // what a cyclic rule was made from
}

// Contiguous returns the axis that gives coordinate c the indices from splits[c]
// up to splits[c+1].
func Contiguous(splits []int) Axis {
	coords := len(splits) - 1
	return Axis{Len: splits[coords], Coords: coords, Copies: 1, rule: contiguous{splits: splits}}
}

// Replicated, as the Source of a [Cycle], gives every coordinate the whole axis.
const Replicated = -1

// Cyclic returns a block-cyclic axis. A First of 0 means a full block.
func Cyclic(c Cycle) Axis {
	given := c
	// Longer blocks mean the same, and could overflow.
	c.First = min(cmp.Or(c.First, c.Block), c.Len+1)
	c.Block = min(c.Block, c.Len+1)
	copies := 1
	if c.Source == Replicated {
		copies = c.Coords
		c.Coords = 1
		c.Source = 0
	}
	return Axis{Len: c.Len, Coords: c.Coords, Copies: copies, rule: c, given: given}
}

// Cycle returns the rule of an axis that deals blocks round several coordinates.
func (a *Axis) Cycle() (c Cycle, isCyclic bool) {
	c, isCyclic = a.rule.(Cycle)
	return c, isCyclic && c.Coords > 1
}

// Size returns the number of indices that a coordinate has.
func (a *Axis) Size(coord int) int { return a.rule.below(coord, a.Len) }

// Range is Len indices of an axis, from From.
type Range struct {
	Axis      *Axis
	From, Len int
}

// Sub returns the part of r from its index from up to its index to.
func (r Range) Sub(from, to int) Range {
	return Range{Axis: r.Axis, From: r.From + from, Len: to - from}
}

// Alone returns the axis that has only these indices, each at the same coordinate,
// if they are dealt in blocks and held once. The range must not be empty.
func (r Range) Alone() (axis Axis, isCyclic bool) {
	c, isCyclic := r.Axis.rule.(Cycle)
	if !isCyclic || r.Axis.Copies > 1 {
		return Axis{}, false
	}
	start := r.Locate(0)
	c.Len = r.Len
	c.First = min(start.Local.Len, c.Block)
	c.Source = start.Coord
	return Cyclic(c), true
}

// AsCycle returns what makes [Cyclic] deal these indices alone to the same ranks, if the
// axis is cyclic.
func (r Range) AsCycle() (c Cycle, isCyclic bool) {
	_, isCyclic = r.Axis.rule.(Cycle)
	c = r.Axis.given
	c.Len = r.Len
	if !isCyclic || r.From == 0 {
		return c, isCyclic
	}
	first := cmp.Or(c.First, c.Block)
	if r.From < first {
		c.First = first - r.From
		return c, true
	}
	blocksBefore := 1 + (r.From-first)/c.Block
	c.First = c.Block - (r.From-first)%c.Block
	if c.Source != Replicated {
		c.Source = (c.Source + blocksBefore) % c.Coords
	}
	return c, true
}

// AsSplits is the same for [Contiguous], and a contiguous axis.
func (r Range) AsSplits() []int {
	splits := []int{0}
	for coord := range r.Axis.Coords {
		splits = append(splits, splits[coord]+r.Local(coord).Len)
	}
	return splits
}

// Locate finds the i-th index of r. Its block may reach past the end of r.
func (r Range) Locate(i int) Place { return r.Axis.rule.locate(r.From + i) }

// Local returns the indices of a coordinate that lie in r, in its own numbering.
func (r Range) Local(coord int) Span {
	start := r.Axis.rule.below(coord, r.From)
	end := r.Axis.rule.below(coord, r.From+r.Len)
	return Span{Start: start, Len: end - start}
}

// Coords returns the coordinates that have indices in r, in order.
func (r Range) Coords() (coords []int) {
	for coord := range r.Axis.Coords {
		if r.Local(coord).Len > 0 {
			coords = append(coords, coord)
		}
	}
	return coords
}

// Blocks yields the blocks that a coordinate has in r: where each starts in r,
// and its indices in the coordinate's own numbering.
func (r Range) Blocks(coord int) iter.Seq2[int, Span] {
	return func(yield func(int, Span) bool) {
		i := 0
		if rule, ok := r.Axis.rule.(contiguous); ok {
			i = max(0, rule.splits[coord]-r.From) // no need to walk past the others
		}
		for left := r.Local(coord).Len; left > 0; {
			place := r.Locate(i)
			block := place.Local
			if place.Coord == coord {
				block.Len = min(block.Len, left)
				left -= block.Len
				if !yield(i, block) {
					return
				}
			}
			i += block.Len
		}
	}
}
