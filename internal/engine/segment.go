package engine

import "slices"

// A segment is indices that are consecutive in one class of each side.
type segment struct {
	start, len   int // start is within the dimension, where sides are not aligned
	class, local [2]int
}

// Follow says how a dimension is divided into parts.
type Follow uint8

// Parts are equal and contiguous, or else are the classes of one side.
const (
	even Follow = iota
	firstSide
	secondSide
)

// classesIn returns the classes that have indices in r. When a dimension
// follows r, these are its parts.
func classesIn(r Range) (classes []int) {
	for class := range r.Classes {
		if r.local(class).len > 0 {
			classes = append(classes, class)
		}
	}
	return classes
}

// evenSplit returns where the i-th of some equal parts of n starts.
func evenSplit(n, parts, i int) int { return n/parts*i + min(i, n%parts) }

// areAligned reports whether two sides are dealt in step, block for block.
func areAligned(sides [2]Range) bool {
	a, b := sides[0], sides[1]
	return a.isCyclic() && b.isCyclic() && a.Classes == b.Classes && a.Block == b.Block && a.at(a.From).Len == b.at(b.From).Len
}

// alignedSegments makes one segment of all the blocks that a class has in a part.
func alignedSegments(sides [2]Range, follow Follow, parts int) [][]segment {
	list, a, b := make([][]segment, parts), sides[0], sides[1]
	shift := b.at(b.From).Class - a.at(a.From).Class + a.Classes
	add := func(part, class, from, to int) {
		other := (class + shift) % a.Classes
		x, y := Range{a.Axis, a.From + from, to - from}.local(class), Range{b.Axis, b.From + from, to - from}.local(other)
		if x.len > 0 {
			list[part] = append(list[part], segment{len: x.len, class: [2]int{class, other}, local: [2]int{x.start, y.start}})
		}
	}
	if follow != even {
		for part, class := range classesIn(sides[follow-firstSide]) {
			if follow == secondSide {
				class = (class - shift + 2*a.Classes) % a.Classes
			}
			add(part, class, 0, a.Len)
		}
		return list
	}
	for part := range parts {
		for class := range a.Classes {
			add(part, class, evenSplit(a.Len, parts, part), evenSplit(a.Len, parts, part+1))
		}
	}
	return list
}

// segments returns the segments of each part.
func segments(sides [2]Range, follow Follow, parts int) [][]segment {
	if areAligned(sides) {
		return alignedSegments(sides, follow, parts)
	}
	list, n := make([][]segment, parts), sides[0].Len
	var classes []int
	if follow != even {
		classes = classesIn(sides[follow-firstSide])
	}
	for i, part := 0, 0; i < n; {
		a, b := sides[0].at(sides[0].From+i), sides[1].at(sides[1].From+i)
		s := segment{i, min(a.Len, b.Len, n-i), [2]int{a.Class, b.Class}, [2]int{a.Local, b.Local}}
		if follow == even {
			if i == evenSplit(n, parts, part+1) {
				part++
			}
			s.len = min(s.len, evenSplit(n, parts, part+1)-i)
		} else {
			part, _ = slices.BinarySearch(classes, s.class[follow-firstSide])
		}
		list[part] = append(list[part], s)
		i += s.len
	}
	return list
}
