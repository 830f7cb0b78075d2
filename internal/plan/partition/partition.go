// Package partition divides one dimension of a product: into parts, one for each
// place in the grid along it, and each part into index sets, one for each step.
//
// Two operands have the dimension, and may deal it to their owners differently.
// An index set takes an equal share from every owner, so that each round draws
// evenly on them. If rows 0–3 lie on one rank and rows 4–7 on another, then two
// steps get the rows {0, 1, 4, 5} and {2, 3, 6, 7}. A [Dealing] names other ways.
package partition

import (
	"cmp"
	"slices"

	"github.com/gocosma/gocosma/internal/dist"
)

// Side is one of the two operands that have a dimension.
type Side uint8

// The sides, in alphabetical order: for m, A is First and C is Second.
const (
	First Side = iota
	Second
	Sides // their number
)

// Dimension is the indices of one dimension, as each side has them.
type Dimension [Sides]dist.Range

// Cut says how a dimension is divided.
type Cut struct {
	Rule         Rule
	Parts, Steps int
	Dealing      Dealing
	// Joined makes the last step larger. The indices are dealt to so many more steps, which
	// then join the last: with 3 steps and 1 joined, 8 indices are 2, 2 and 4.
	Joined int
	// Ranges, if above 1, says that a set will be used in so many equal ranges, one after
	// the other. Where the order of its indices is free, each then draws on every owner.
	Ranges int
}

// Partition is a divided dimension.
type Partition struct {
	// Sets holds the index sets, by part and then by step.
	Sets [][]IndexSet
	// partsOf lists, by side and coordinate, the parts that have some of its indices.
	partsOf [Sides]map[int][]int
}

// IndexSet is the rows, or the columns, of one tile or panel.
type IndexSet struct {
	Size int
	// Subsets divides the set by the coordinates of each side, in their order.
	Subsets [Sides][]Subset
	hasGaps bool // within the whole dimension
}

// Subset is the indices of a set that have one coordinate on one side.
type Subset struct {
	Coord, Size int
	// Local numbers them as their coordinate does.
	Local dist.Spans
	// InSet gives their places in the set. Only a [Partition] has it.
	InSet dist.Spans
	// Only [Overlaps] has these: their coordinate on the other side, and its numbers for them.
	OtherCoord int
	OtherLocal dist.Spans
}

// New divides a dimension. It takes time in proportion to the coordinates if the
// sides are aligned, and otherwise to the blocks along the dimension. Its memory
// grows likewise, until cyclic blocks are so many that it folds them.
func New(d Dimension, cut Cut) *Partition {
	p := &Partition{Sets: make([][]IndexSet, cut.Parts)}
	for side := range Sides {
		p.partsOf[side] = map[int][]int{}
	}
	for part, segments := range d.segments(cut.Rule, cut.Parts) {
		if d.isCyclic() && isMixed(segments, First) && isMixed(segments, Second) {
			// Neither side can be used in place, so the order is free. Sorted by
			// coordinates, each owner's blocks become one long span.
			slices.SortStableFunc(segments, func(a, b segment) int { return slices.Compare(a.coords[:], b.coords[:]) })
			if cut.Ranges > 1 {
				segments = interleave(segments, cut.Steps*cut.Ranges)
			}
		}
		p.record(part, segments)
		p.Sets[part] = newSets(segments, cut)
	}
	return p
}

// isMixed reports whether segments have several coordinates on a side.
func isMixed(segments []segment, side Side) bool {
	return slices.ContainsFunc(segments, func(s segment) bool { return s.coords[side] != segments[0].coords[side] })
}

// record notes which coordinates a part has. Parts come in order.
func (p *Partition) record(part int, segments []segment) {
	for _, s := range segments {
		for side, coord := range s.coords {
			parts := p.partsOf[side][coord]
			if len(parts) == 0 || parts[len(parts)-1] != part {
				p.partsOf[side][coord] = append(parts, part)
			}
		}
	}
}

// PartsOf returns the parts that have indices of a coordinate, in order.
func (p *Partition) PartsOf(side Side, coord int) []int { return p.partsOf[side][coord] }

// Find returns the subset of a coordinate, if the set has any of its indices.
func (s *IndexSet) Find(side Side, coord int) (subset *Subset, found bool) {
	i, found := slices.BinarySearchFunc(s.Subsets[side], coord, func(subset Subset, coord int) int {
		return cmp.Compare(subset.Coord, coord)
	})
	if !found {
		return nil, false
	}
	return &s.Subsets[side][i], true
}

// IsConsecutive reports whether the set has no gaps as a side stores it: within
// its one coordinate or, if it has several, within the whole dimension.
func (s *IndexSet) IsConsecutive(side Side) bool {
	subsets := s.Subsets[side]
	if len(subsets) == 1 {
		return subsets[0].Local.IsConsecutive()
	}
	return !s.hasGaps
}

// Within returns the indices of a subset that have some places in their set. There may be none.
func (s *Subset) Within(places dist.Span) *Subset {
	skipped := s.InSet.Below(places.Start)
	size := s.InSet.Below(places.End()) - skipped
	return &Subset{
		Coord: s.Coord,
		Size:  size,
		InSet: s.InSet.Slice(skipped, size),
		Local: s.Local.Slice(skipped, size),
	}
}
