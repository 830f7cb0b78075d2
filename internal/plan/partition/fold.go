package partition

import (
	"iter"

	"github.com/gocosma/gocosma/internal/dense"
)

// A fold makes one segment of a block and of those at the same place in the periods
// after it. With blocks of 1 on one side and of 2 on the other, each dealt to two
// coordinates, the period is 4. Any number of indices are then four segments:
// {0, 4, 8, …}, {1, 5, 9, …}, {2, 6, 10, …} and {3, 7, 11, …}.
type fold struct {
	block, period int
	stride        [Sides]int // from block to block, within the coordinate of each side
}

// worthFolding is the number of blocks from which a dimension is folded. Folding
// takes the indices out of their order, so that neither side can be used in place.
const worthFolding = 1 << 15

// foldingPeriod returns after how many indices the coordinates of both sides repeat,
// or 0 if the dimension is not to be folded.
func (d Dimension) foldingPeriod() int {
	if d.cyclicBlocks() < worthFolding {
		return 0
	}
	period := 1
	for _, side := range d {
		cycle, isCyclic := side.Axis.Cycle()
		if !isCyclic {
			continue
		}
		round := cycle.Block * cycle.Coords
		factor := round / dense.GCD(round, period)
		if factor > side.Len/period {
			return 0
		}
		period *= factor
	}
	return period
}

// periodsFrom counts the whole periods from index i, up to an end.
func (d Dimension) periodsFrom(i, end, period int) int {
	if period == 0 {
		return 0
	}
	for _, side := range d {
		cycle, isCyclic := side.Axis.Cycle()
		switch {
		case !isCyclic:
			end = min(end, i+side.Locate(i).Local.Len)
		case side.From+i < cycle.First:
			return 0 // the first block has a size of its own
		}
	}
	return (end - i) / period
}

// folded yields the segments of some periods from index i.
func (d Dimension) folded(i, period, periods int) iter.Seq[segment] {
	stride := [Sides]int{First: period, Second: period}
	for side := range Sides {
		cycle, isCyclic := d[side].Axis.Cycle()
		if isCyclic {
			stride[side] /= cycle.Coords
		}
	}
	return func(yield func(segment) bool) {
		for next := i; next < i+period; {
			s := d.segmentAt(next, i+period)
			next += s.len
			s.fold = &fold{block: s.len, period: period, stride: stride}
			s.len *= periods
			if !yield(s) {
				return
			}
		}
	}
}
