package schedule

import (
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/plan/partition"
)

// A Piece is some rows and columns of one cell, named by their places in
// [Schedule.Subsets]. A layout may have millions, so a piece says no more.
type Piece struct{ Rows, Cols int32 }

// List names some pieces, by their place in [Schedule.Lists]. The rounds that move
// the same panel have one list.
type List int32

// A Place says where all the pieces of a list lie.
type Place struct {
	Area Area
	Form Form
	// Transposed is set if a piece's rows are columns here.
	Transposed bool
	// CellsAcross is the column coordinates of the distribution, in an operand's own arrays.
	CellsAcross int32
	// Offset and Stride are an [Array]'s, in the workspace.
	Offset, Stride int
}

// Form says how pieces lie in a place.
type Form uint8

// The forms.
const (
	InCells   Form = iota // each in its own cell, at its Local indices
	InTargets             // each in the cell that a redistribution takes it to, at its OtherLocal indices
	InPanel               // all in one panel or tile, at their InSet indices
	EndToEnd              // one after the other, each an array with no gaps
)

// Selection is where one piece lies: some rows and columns of an array.
type Selection struct {
	Array      Array
	Rows, Cols Indices
}

// Indices is a selection's rows, or its columns.
type Indices struct {
	Count int
	Coord int        // of the cell, if they lie in one
	spans dist.Spans // or nil, for the first Count
}

// Reader returns a reader of the indices.
func (x Indices) Reader() dist.Reader {
	if x.spans == nil {
		return dist.Span{Len: x.Count}.Reader()
	}
	return x.spans.Reader()
}

// First returns the first index.
func (x Indices) First() int {
	if x.spans == nil {
		return 0
	}
	return x.spans[0].Start
}

func (f Form) indices(s *partition.Subset) Indices {
	switch f {
	case InCells:
		return Indices{Count: s.Size, spans: s.Local, Coord: s.Coord}
	case InTargets:
		return Indices{Count: s.Size, spans: s.OtherLocal, Coord: s.OtherCoord}
	case InPanel:
		return Indices{Count: s.Size, spans: s.InSet}
	}
	return Indices{Count: s.Size}
}

// Select returns where a piece lies in a place, given the elements before it in its list.
func (s *Schedule) Select(p Piece, at Place, before int) Selection {
	rows := at.Form.indices(&s.Subsets[p.Rows])
	cols := at.Form.indices(&s.Subsets[p.Cols])
	if at.Transposed {
		rows, cols = cols, rows
	}
	array := Array{Area: at.Area, Offset: at.Offset, Stride: at.Stride}
	switch {
	case at.Area.IsCells():
		array.Cell = int32(rows.Coord)*at.CellsAcross + int32(cols.Coord)
	case at.Form == EndToEnd:
		array.Offset += before
		array.Stride = rows.Count
	}
	return Selection{Array: array, Rows: rows, Cols: cols}
}

// Elements returns the size of all the pieces of a list.
func (s *Schedule) Elements(list List) (elements int) {
	for _, p := range s.Lists[list] {
		elements += s.Subsets[p.Rows].Size * s.Subsets[p.Cols].Size
	}
	return elements
}

// Elements returns the selection's size.
func (s Selection) Elements() int { return s.Rows.Count * s.Cols.Count }

// Start returns the offset of the first element of a selection in the workspace.
func (s Selection) Start() int {
	return s.Array.Offset + s.Rows.First() + s.Cols.First()*s.Array.Stride
}

// IsPacked reports whether the selection is in the workspace and has no gaps.
func (s Selection) IsPacked() bool {
	isRectangle := s.Rows.spans.IsConsecutive() && s.Cols.spans.IsConsecutive()
	hasWholeColumns := s.Rows.Count == s.Array.Stride || s.Cols.Count == 1
	return !s.Array.Area.IsCells() && isRectangle && hasWholeColumns
}
