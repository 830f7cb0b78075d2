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

// Region is a rectangle of an array.
type Region struct {
	Array      Array
	Rows, Cols dist.Span
}

// Packed returns a whole rows×cols array with no gaps.
func Packed(area Area, offset, rows, cols int) Region {
	return Region{Array: Array{Area: area, Offset: offset, Stride: rows}, Rows: dist.Span{Len: rows}, Cols: dist.Span{Len: cols}}
}
