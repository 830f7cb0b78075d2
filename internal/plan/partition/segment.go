package partition

import (
	"slices"

	"github.com/gocosma/gocosma/internal/dist"
)

// A segment is indices that have one coordinate on each side. They are consecutive
// in both, unless the segment is folded.
type segment struct {
	len    int
	start  int // within the dimension; not known if the sides are aligned
	coords [Sides]int
	local  [Sides]int // where it starts within those coordinates
	fold   *fold      // or nil
	passed int        // if it is folded: the indices of its first block that it lacks
}

// consecutive returns how many of the segment's first indices have no gaps.
func (s segment) consecutive() int {
	if s.fold == nil {
		return s.len
	}
	return min(s.len, s.fold.block-s.passed)
}

// head returns the segment's first n indices.
func (s segment) head(n int) segment {
	s.len = n
	return s
}

// skip returns the segment without its first n indices.
func (s segment) skip(n int) segment {
	s.len -= n
	s.start += n
	s.local[First] += n
	s.local[Second] += n
	f := s.fold
	if f != nil {
		gaps := (s.passed + n) / f.block
		s.passed = (s.passed + n) % f.block
		s.start += gaps * (f.period - f.block)
		s.local[First] += gaps * (f.stride[First] - f.block)
		s.local[Second] += gaps * (f.stride[Second] - f.block)
	}
	return s
}

// appendLocal adds the segment's indices to a list, as a side numbers them.
func (s segment) appendLocal(list dist.Spans, side Side) dist.Spans {
	f := s.fold
	if f == nil {
		return list.Append(s.local[side], s.len)
	}
	blocks := dist.Stripes{Start: s.local[side] - s.passed, Len: f.block, Repeats: (s.passed + s.len - 1) / f.block, Stride: f.stride[side]}
	return list.AppendSlice(blocks, s.passed, s.len)
}

// isCyclic reports whether both sides deal blocks round several coordinates.
func (d Dimension) isCyclic() bool {
	_, first := d[First].Axis.Cycle()
	_, second := d[Second].Axis.Cycle()
	return first && second
}

// isAligned reports whether the sides are dealt in step, block for block. All the
// blocks that one coordinate has in a part are then one segment.
func (d Dimension) isAligned() bool {
	if !d.isCyclic() {
		return false
	}
	first, _ := d[First].Axis.Cycle()
	second, _ := d[Second].Axis.Cycle()
	startAlike := d[First].Locate(0).Local.Len == d[Second].Locate(0).Local.Len
	return first.Coords == second.Coords && first.Block == second.Block && startAlike
}

// HasRuns reports whether a part's indices come owner by owner, on both sides.
func (d Dimension) HasRuns() bool {
	_, first := d[First].Axis.Cycle()
	_, second := d[Second].Axis.Cycle()
	return d.isAligned() || !first && !second
}

// cyclicBlocks counts the blocks of the cyclic sides, unless they are aligned.
func (d Dimension) cyclicBlocks() (blocks int) {
	for _, side := range d {
		cycle, isCyclic := side.Axis.Cycle()
		if isCyclic && !d.isAligned() {
			blocks += side.Len / cycle.Block
		}
	}
	return blocks
}

// segments returns the segments of each part.
func (d Dimension) segments(rule Rule, parts int) [][]segment {
	find := d.walkedSegments
	if d.isAligned() {
		find = d.alignedSegments
	}
	if rule.follows {
		return regroup(find(rule, len(d[rule.side].Coords())), parts)
	}
	return find(rule, parts)
}

// walkedSegments goes along the dimension, and ends a segment wherever a block of
// either side ends, or a part. It folds what repeats, if the blocks are very many.
func (d Dimension) walkedSegments(rule Rule, parts int) [][]segment {
	byPart := make([][]segment, parts)
	length := d[First].Len
	var followed []int
	if rule.follows {
		followed = d[rule.side].Coords()
	}
	period := d.foldingPeriod()
	add := func(part int, s segment) {
		if rule.follows {
			part, _ = slices.BinarySearch(followed, s.coords[rule.side])
		}
		byPart[part] = append(byPart[part], s)
	}
	stretches := parts
	if rule.follows {
		stretches = 1
	}
	for part := range stretches {
		end := dist.EvenSplit(length, stretches, part+1)
		for i := dist.EvenSplit(length, stretches, part); i < end; {
			periods := d.periodsFrom(i, end, period)
			if periods > 1 {
				for s := range d.folded(i, period, periods) {
					add(part, s)
				}
				i += periods * period
				continue
			}
			s := d.segmentAt(i, end)
			add(part, s)
			i += s.len
		}
	}
	return byPart
}

// segmentAt returns the indices from i on that are consecutive on both sides, up to an end.
func (d Dimension) segmentAt(i, end int) segment {
	first := d[First].Locate(i)
	second := d[Second].Locate(i)
	return segment{
		len:    min(first.Local.Len, second.Local.Len, end-i),
		start:  i,
		coords: [Sides]int{First: first.Coord, Second: second.Coord},
		local:  [Sides]int{First: first.Local.Start, Second: second.Local.Start},
	}
}

// alignedSegments counts, and does not walk.
func (d Dimension) alignedSegments(rule Rule, parts int) [][]segment {
	byPart := make([][]segment, parts)
	length := d[First].Len
	coords := d[First].Axis.Coords
	// An index with coordinate c on the first side has c + shift on the second.
	shift := (d[Second].Locate(0).Coord - d[First].Locate(0).Coord + coords) % coords
	add := func(part, coord, from, to int) {
		secondCoord := (coord + shift) % coords
		first := d[First].Sub(from, to).Local(coord)
		second := d[Second].Sub(from, to).Local(secondCoord)
		if first.Len == 0 {
			return
		}
		byPart[part] = append(byPart[part], segment{
			len:    first.Len,
			coords: [Sides]int{First: coord, Second: secondCoord},
			local:  [Sides]int{First: first.Start, Second: second.Start},
		})
	}
	if rule.follows {
		for part, coord := range d[rule.side].Coords() {
			if rule.side == Second {
				coord = (coord - shift + coords) % coords
			}
			add(part, coord, 0, length)
		}
		return byPart
	}
	for part := range parts {
		for coord := range coords {
			add(part, coord, dist.EvenSplit(length, parts, part), dist.EvenSplit(length, parts, part+1))
		}
	}
	return byPart
}
