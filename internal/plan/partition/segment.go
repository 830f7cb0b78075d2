package partition

import (
	"slices"

	"github.com/gocosma/gocosma/internal/dist"
)

// A segment is indices that are consecutive within one coordinate of each side.
type segment struct {
	len    int
	start  int // within the dimension; not known if the sides are aligned
	coords [Sides]int
	local  [Sides]int // where it starts within those coordinates
}

// skip returns the segment without its first n indices.
func (s segment) skip(n int) segment {
	s.len -= n
	s.start += n
	s.local[First] += n
	s.local[Second] += n
	return s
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

// PlanningBytes estimates the memory that [New] takes for the blocks that it walks.
func (d Dimension) PlanningBytes() (bytes int64) {
	const perSegment = 500
	for _, side := range d {
		cycle, isCyclic := side.Axis.Cycle()
		if isCyclic && !d.isAligned() {
			bytes += perSegment * int64(side.Len/cycle.Block)
		}
	}
	return bytes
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
// either side ends, or a part.
func (d Dimension) walkedSegments(rule Rule, parts int) [][]segment {
	byPart := make([][]segment, parts)
	length := d[First].Len
	var followed []int
	if rule.follows {
		followed = d[rule.side].Coords()
	}
	part := 0
	for i := 0; i < length; {
		first := d[First].Locate(i)
		second := d[Second].Locate(i)
		s := segment{
			len:    min(first.Local.Len, second.Local.Len, length-i),
			start:  i,
			coords: [Sides]int{First: first.Coord, Second: second.Coord},
			local:  [Sides]int{First: first.Local.Start, Second: second.Local.Start},
		}
		if rule.follows {
			part, _ = slices.BinarySearch(followed, s.coords[rule.side])
		} else {
			if i == dist.EvenSplit(length, parts, part+1) {
				part++
			}
			s.len = min(s.len, dist.EvenSplit(length, parts, part+1)-i)
		}
		byPart[part] = append(byPart[part], s)
		i += s.len
	}
	return byPart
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
