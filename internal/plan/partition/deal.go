package partition

import (
	"cmp"
	"slices"

	"github.com/gocosma/gocosma/internal/dist"
)

// A quota spreads over the steps the indices that have one pair of coordinates.
// Seven indices over three steps are 3, 2, 2; with firstLarger = 1 they are 2, 3, 2.
type quota struct {
	total       int
	firstLarger int // the first step that gets one of the indices left over
	step        int // the step that is being filled
	owed        int // what that step has still to get
}

// shareOf returns how many indices a step gets.
func (q *quota) shareOf(step, steps int) int {
	share := q.total / steps
	if (step-q.firstLarger+steps)%steps < q.total%steps {
		share++
	}
	return share
}

// newQuotas returns a quota for each pair of coordinates. Each starts its larger
// shares where the one before ended, so that the steps differ by at most one index.
func newQuotas(segments []segment, steps int) map[[Sides]int]*quota {
	quotas := map[[Sides]int]*quota{}
	var inOrder []*quota
	for _, s := range segments {
		q, exists := quotas[s.coords]
		if !exists {
			q = new(quota)
			quotas[s.coords] = q
			inOrder = append(inOrder, q)
		}
		q.total += s.len
	}
	next := 0
	for _, q := range inOrder {
		q.firstLarger = next
		q.owed = q.shareOf(0, steps)
		next = (next + q.total) % steps
	}
	return quotas
}

// deal divides the segments of a part into an index set for each step. Empty
// sets, if there are any, are the last.
func deal(segments []segment, steps int) []IndexSet {
	quotas := newQuotas(segments, steps)
	builders := make([]setBuilder, steps)
	for _, s := range segments {
		q := quotas[s.coords]
		for s.len > 0 {
			for q.owed == 0 {
				q.step++
				q.owed = q.shareOf(q.step, steps)
			}
			n := min(s.len, q.owed)
			builders[q.step].add(s, n)
			q.owed -= n
			s = s.skip(n)
		}
	}
	sets := make([]IndexSet, steps)
	for step := range sets {
		sets[step] = builders[step].finish()
	}
	return sets
}

// dealRuns is deal, but gives each step the next of the part's indices.
func dealRuns(segments []segment, steps int) []IndexSet {
	size := length(segments)
	sets := make([]IndexSet, steps)
	var run []segment
	for step := range sets {
		run, segments = move(run[:0], segments, dist.EvenSplit(size, steps, step+1)-dist.EvenSplit(size, steps, step))
		var b setBuilder
		for _, s := range run {
			b.add(s, s.len)
		}
		sets[step] = b.finish()
	}
	return sets
}

// setBuilder grows an index set.
type setBuilder struct {
	set      IndexSet
	subsetOf [Sides]map[int]int // by coordinate: its place in set.Subsets
}

// add appends the first n indices of a segment.
func (b *setBuilder) add(s segment, n int) {
	for side := range Sides {
		subset := b.subset(side, s.coords[side])
		subset.Size += n
		subset.InSet = subset.InSet.Append(b.set.Size, n)
		subset.Local = subset.Local.Append(s.local[side], n)
		subset.OtherLocal = subset.OtherLocal.Append(s.local[side.other()], n)
	}
	b.set.global = b.set.global.Append(s.start, n)
	b.set.Size += n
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
