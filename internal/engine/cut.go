package engine

import (
	"cmp"
	"slices"
)

// span is len consecutive indices.
type span struct{ start, len int }

// spans is a list of indices.
type spans []span

func (s spans) add(start, n int) spans {
	if last := len(s) - 1; last >= 0 && s[last].start+s[last].len == start {
		s[last].len += n
		return s
	}
	return append(s, span{start, n})
}

// A cut divides one dimension of a product into parts, one for each layer of
// bricks, and each part into slices, one for each sequential step. Two operands
// share the dimension; they are the cut's sides.
type cut struct {
	parts [][]slice
	// touching lists, by side and class, the parts that have indices of the class.
	touching [2]map[int][]int
}

// A slice is the rows or columns of a tile or a panel.
type slice struct {
	size     int
	global   spans
	ofSide   [2][]group     // sorted by class
	position [2]map[int]int // of each class in ofSide, while the slice is dealt
}

// A group is the indices of a slice that fall in one class of one side.
type group struct {
	class, size int
	pos         spans    // within the slice
	local       [2]spans // in the numbering of each side's classes
}

// find returns the group of a class, or nil.
func (s *slice) find(side, class int) *group {
	i, ok := slices.BinarySearchFunc(s.ofSide[side], class, func(g group, class int) int { return cmp.Compare(g.class, class) })
	if !ok {
		return nil
	}
	return &s.ofSide[side][i]
}

// newCut takes time in proportion to the classes if the sides are aligned, and
// otherwise to the blocks along the dimension.
func newCut(sides [2]Range, follow Follow, parts, steps int) *cut {
	c := &cut{parts: make([][]slice, parts), touching: [2]map[int][]int{{}, {}}}
	for part, list := range segments(sides, follow, parts) {
		if sides[0].isCyclic() && sides[1].isCyclic() && isMixed(list, 0) && isMixed(list, 1) {
			// Neither side can be in place, so the order is free. Class by class,
			// each owner's blocks become one long run.
			slices.SortStableFunc(list, func(a, b segment) int { return slices.Compare(a.class[:], b.class[:]) })
		}
		c.parts[part] = deal(list, steps)
		for _, s := range list {
			for side, class := range s.class {
				if t := c.touching[side][class]; len(t) == 0 || t[len(t)-1] != part {
					c.touching[side][class] = append(t, part)
				}
			}
		}
	}
	return c
}

// isMixed reports whether segments lie in several classes of a side.
func isMixed(list []segment, side int) bool {
	return slices.ContainsFunc(list, func(s segment) bool { return s.class[side] != list[0].class[side] })
}

// A hand is the indices of a part that have one pair of classes, as they are dealt.
type hand struct {
	size  int
	extra int // the first slice that gets one of the size mod steps left over
	step  int // the slice being filled
	left  int // what that slice is still owed
}

// deal makes slices whose sizes differ by at most one. Each takes an equal share
// of every pair of classes, so that every round draws evenly on the owners.
func deal(list []segment, steps int) []slice {
	hands := map[[2]int]*hand{}
	var order []*hand
	for _, s := range list {
		if hands[s.class] == nil {
			hands[s.class] = &hand{step: -1}
			order = append(order, hands[s.class])
		}
		hands[s.class].size += s.len
	}
	next := 0
	for _, h := range order {
		h.extra, next = next, (next+h.size)%steps
	}
	dealt := make([]slice, steps)
	for _, s := range list {
		for h := hands[s.class]; s.len > 0; {
			for h.left == 0 {
				h.step++
				if h.left = h.size / steps; (h.step-h.extra+steps)%steps < h.size%steps {
					h.left++
				}
			}
			n := min(s.len, h.left)
			dealt[h.step].add(s, n)
			h.left -= n
			s = segment{s.start + n, s.len - n, s.class, [2]int{s.local[0] + n, s.local[1] + n}}
		}
	}
	for i := range dealt {
		for side, groups := range dealt[i].ofSide {
			slices.SortFunc(groups, func(a, b group) int { return cmp.Compare(a.class, b.class) })
			dealt[i].position[side] = nil
		}
	}
	return dealt
}

// add appends the first n indices of a segment.
func (s *slice) add(seg segment, n int) {
	for side, class := range seg.class {
		if s.position[side] == nil {
			s.position[side] = map[int]int{}
		}
		i, ok := s.position[side][class]
		if !ok {
			i, s.position[side][class] = len(s.ofSide[side]), len(s.ofSide[side])
			s.ofSide[side] = append(s.ofSide[side], group{class: class})
		}
		g := &s.ofSide[side][i]
		g.size += n
		g.pos = g.pos.add(s.size, n)
		g.local = [2]spans{g.local[0].add(seg.local[0], n), g.local[1].add(seg.local[1], n)}
	}
	s.global = s.global.add(seg.start, n)
	s.size += n
}
