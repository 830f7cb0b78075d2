package cosma

import (
	"cmp"
	"slices"

	"github.com/gocosma/gocosma/internal/engine"
)

// extent returns the addresses of a cell's first byte and past its last.
func (s *storage) extent(c engine.Cell) (start, end uintptr) {
	v := s.cells[s.stored.Index(c)]
	return uintptr(v.Ptr), uintptr(v.Ptr) + uintptr(v.Span()*v.Kind.Size())
}

func (s *storage) endsBefore(c engine.Cell, address uintptr) bool {
	_, end := s.extent(c)
	return end <= address
}

func (s *storage) sortByAddress() {
	s.byAddress = slices.DeleteFunc(slices.Clone(s.own), func(c engine.Cell) bool { return s.cells[s.stored.Index(c)].Empty() })
	slices.SortFunc(s.byAddress, func(a, b engine.Cell) int {
		x, _ := s.extent(a)
		y, _ := s.extent(b)
		return cmp.Compare(x, y)
	})
}

// overlaps reports whether two views have an element in common: anywhere if they
// are of one matrix, and otherwise in this rank's memory.
func (v view) overlaps(w view) bool {
	a, b := v.asStored(), w.asStored()
	if v.storage == w.storage {
		return max(a.Row, b.Row) < min(a.Row+a.Rows, b.Row+b.Rows) && max(a.Col, b.Col) < min(a.Col+a.Cols, b.Col+b.Cols)
	}
	others := w.byAddress
	for _, x := range v.byAddress {
		start, end := v.extent(x)
		for len(others) > 0 && w.endsBefore(others[0], start) {
			others = others[1:]
		}
		for _, y := range others {
			if from, _ := w.extent(y); from >= end {
				break
			}
			if a.Part(x, v.cells[a.Dist.Index(x)]).Overlaps(b.Part(y, w.cells[b.Dist.Index(y)])) {
				return true
			}
		}
	}
	return false
}
