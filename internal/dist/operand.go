package dist

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/digest"
)

// Name tells the operands of a call apart. A and B are read, and C is written.
type Name uint8

// The names.
const (
	A Name = iota
	B
	C
	Names // their number
)

// String returns "A", "B" or "C".
func (n Name) String() string { return [Names]string{A: "A", B: "B", C: "C"}[n] }

// Operand is Op applied to a submatrix of a distributed matrix.
type Operand struct {
	Dist *Distribution
	// Row, Col, Rows and Cols place the submatrix, before Op.
	Row, Col, Rows, Cols int
	Op                   dense.Op
	OnDevice             bool
}

// Whole returns the operand that is all of a matrix on the host.
func Whole(d *Distribution) Operand { return Operand{Dist: d, Rows: d.Rows.Len, Cols: d.Cols.Len} }

// Dims returns the size of the operand, after Op.
func (o Operand) Dims() (rows, cols int) { return dense.Orient(o.Op, o.Rows, o.Cols) }

// IsEmpty reports whether the operand has no elements.
func (o Operand) IsEmpty() bool { return o.Rows == 0 || o.Cols == 0 }

// Stored returns the operand's rows and columns before Op.
func (o Operand) Stored() (rows, cols Range) {
	rows = Range{Axis: &o.Dist.Rows, From: o.Row, Len: o.Rows}
	cols = Range{Axis: &o.Dist.Cols, From: o.Col, Len: o.Cols}
	return rows, cols
}

// Ranges returns the operand's rows and columns after Op.
func (o Operand) Ranges() (rows, cols Range) {
	rows, cols = o.Stored()
	return dense.Orient(o.Op, rows, cols)
}

// Local returns the rows and columns of a cell that lie in the operand.
func (o Operand) Local(c Cell) (rows, cols Span) {
	allRows, allCols := o.Stored()
	return allRows.Local(c.Row), allCols.Local(c.Col)
}

// Part returns what lies in the operand of a cell that is stored in array.
func (o Operand) Part(c Cell, array dense.View) dense.View {
	rows, cols := o.Local(c)
	return array.Sub(rows.Start, cols.Start, rows.Len, cols.Len)
}

// Elements returns how many elements of a cell lie in the operand.
func (o Operand) Elements(c Cell) int {
	rows, cols := o.Local(c)
	return rows.Len * cols.Len
}

// AddHostBytes adds what each rank holds of the operand on the host.
func (o Operand) AddHostBytes(byRank map[int]int64, kind dense.Kind) {
	if o.OnDevice {
		return
	}
	for cell, owner := range o.Dist.All() {
		byRank[owner] += int64(o.Elements(cell) * kind.Size())
	}
}

// Key digests the operand.
func (o Operand) Key() digest.Hash {
	return o.Dist.Key.Ints(o.Row, o.Col, o.Rows, o.Cols, int(o.Op)).Bool(o.OnDevice)
}
