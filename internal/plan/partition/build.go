package partition

import (
	"cmp"
	"slices"
)

// newSets divides the segments of a part into an index set for each step. Empty
// sets, if there are any, are the last.
func newSets(segments []segment, cut Cut) []IndexSet {
	builders := make([]setBuilder, cut.Steps)
	last := cut.Steps - 1
	cut.Dealing.deal(segments, cut.Steps+cut.Joined, func(step int, s segment) { builders[min(step, last)].add(s) })
	sets := make([]IndexSet, cut.Steps)
	for step := range sets {
		sets[step] = builders[step].finish()
	}
	return sets
}

// setBuilder grows an index set.
type setBuilder struct {
	set      IndexSet
	end      int                // the index of the dimension that would continue the set
	subsetOf [Sides]map[int]int // by coordinate: its place in set.Subsets
}

func (b *setBuilder) add(s segment) {
	for side := range Sides {
		subset := b.subset(side, s.coords[side])
		subset.Size += s.len
		subset.InSet = subset.InSet.Append(b.set.Size, s.len)
		subset.Local = s.appendLocal(subset.Local, side)
	}
	isNext := b.set.Size == 0 || s.start == b.end
	b.set.hasGaps = b.set.hasGaps || !isNext || s.consecutive() < s.len
	b.end = s.start + s.len
	b.set.Size += s.len
}

// subset returns the subset of a coordinate, which it starts if need be.
func (b *setBuilder) subset(side Side, coord int) *Subset {
	if b.subsetOf[side] == nil {
		b.subsetOf[side] = map[int]int{}
	}
	i, exists := b.subsetOf[side][coord]
	if !exists {
		i = len(b.set.Subsets[side])
		b.subsetOf[side][coord] = i
		b.set.Subsets[side] = append(b.set.Subsets[side], Subset{Coord: coord})
	}
	return &b.set.Subsets[side][i]
}

func (b *setBuilder) finish() IndexSet {
	for _, subsets := range b.set.Subsets {
		slices.SortFunc(subsets, func(x, y Subset) int { return cmp.Compare(x.Coord, y.Coord) })
	}
	return b.set
}

// Overlaps divides a dimension for a redistribution. For each step it returns a
// subset of the first side for every pair of coordinates that has indices in it.
func Overlaps(d Dimension, steps int, dealing Dealing) [][]Subset {
	type stepOfPair struct {
		step   int
		coords [Sides]int
	}
	byStep := make([][]Subset, steps)
	placeOf := map[stepOfPair]int{}
	dealing.deal(d.segments(Rule{}, 1)[0], steps, func(step int, s segment) {
		key := stepOfPair{step: step, coords: s.coords}
		place, exists := placeOf[key]
		if !exists {
			place = len(byStep[step])
			placeOf[key] = place
			byStep[step] = append(byStep[step], Subset{Coord: s.coords[First], OtherCoord: s.coords[Second]})
		}
		subset := &byStep[step][place]
		subset.Size += s.len
		subset.Local = s.appendLocal(subset.Local, First)
		subset.OtherLocal = s.appendLocal(subset.OtherLocal, Second)
	})
	return byStep
}
