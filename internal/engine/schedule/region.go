package schedule

import "github.com/gocosma/gocosma/internal/dist"

// Area is memory with one purpose, for one operand.
type Area struct {
	Operand dist.Name
	Purpose Purpose
}

// Purpose is what an area holds.
type Purpose uint8

const (
	forCells Purpose = iota
	forBuffers
	forStaging
	forCopies
	purposes
)

// Cells is an operand's own arrays.
func Cells(operand dist.Name) Area { return Area{Operand: operand, Purpose: forCells} }

// Buffers is the workspace for an operand's panels or tiles.
func Buffers(operand dist.Name) Area { return Area{Operand: operand, Purpose: forBuffers} }

// Staging is the workspace for an operand's packed messages.
func Staging(operand dist.Name) Area { return Area{Operand: operand, Purpose: forStaging} }

// Copies is the workspace for the rank's cell of an operand that is redistributed first.
func Copies(operand dist.Name) Area { return Area{Operand: operand, Purpose: forCopies} }

// IsCells reports whether the area is an operand's own arrays, and not workspace.
func (a Area) IsCells() bool { return a.Purpose == forCells }

// Array is a column-major array in an area.
type Array struct {
	Area Area
	// Cell is which of an operand's cells it is, by [dist.Distribution.Index].
	Cell int32
	// Offset and Stride place it in the workspace, in elements.
	Offset, Stride int
}

// Selection is some indices of an array, in order.
type Selection struct {
	Spans dist.Spans
	Count int
}

// Consecutive selects one span.
func Consecutive(s dist.Span) Selection { return Selection{Spans: dist.Spans{s}, Count: s.Len} }

// narrowed returns some of a selection of one span, counted from its start.
func (s Selection) narrowed(to dist.Span) Selection {
	return Consecutive(dist.Span{Start: s.First() + to.Start, Len: to.Len})
}

// First returns the first index.
func (s Selection) First() int { return s.Spans[0].Start }

// Region is some rows and columns of an array.
type Region struct {
	Array      Array
	Rows, Cols Selection
}

// Packed returns a whole rows×cols array with no gaps.
func Packed(area Area, offset, rows, cols int) Region {
	return Region{
		Array: Array{Area: area, Offset: offset, Stride: rows},
		Rows:  Consecutive(dist.Span{Len: rows}),
		Cols:  Consecutive(dist.Span{Len: cols}),
	}
}

// Elements returns the region's size.
func (r Region) Elements() int { return r.Rows.Count * r.Cols.Count }

// Start returns the offset of a workspace region's first element.
func (r Region) Start() int { return r.Array.Offset + r.Rows.First() + r.Cols.First()*r.Array.Stride }

// IsPacked reports whether the region is in the workspace and has no gaps.
func (r Region) IsPacked() bool {
	isRectangle := len(r.Rows.Spans) == 1 && len(r.Cols.Spans) == 1
	hasWholeColumns := r.Rows.Count == r.Array.Stride || r.Cols.Count == 1
	return !r.Array.Area.IsCells() && isRectangle && hasWholeColumns
}
