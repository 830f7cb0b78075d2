// Package matrix is a distributed matrix without its element type: the arrays in
// which this rank has it, and views of it.
package matrix

import (
	"errors"
	"fmt"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
)

// View is a submatrix of a matrix, perhaps transposed or conjugated.
type View struct {
	// Storage is nil if the view could not even tell which context it is for.
	Storage *Storage
	// Operand is in terms of the layout, whatever the order of the arrays.
	Operand dist.Operand
	// Err is a mistake in making the view. It is kept for the first collective call.
	Err error
}

// Fault returns why the view cannot be used, if it cannot.
func (v View) Fault() error {
	if v.Err == nil && (v.Storage.isClosed || v.Storage.registry.isClosed) {
		return errors.New("the matrix was closed")
	}
	return v.Err
}

// Whole returns all of the view's matrix.
func (v View) Whole() View {
	whole := dist.Whole(v.Operand.Dist)
	whole.OnDevice = v.Operand.OnDevice
	return View{Storage: v.Storage, Operand: whole}
}

// Apply returns op of the view.
func (v View) Apply(op dense.Op) View {
	v.Operand.Op ^= op
	if v.Storage != nil && !v.Storage.Kind.IsComplex() {
		v.Operand.Op &= dense.Trans
	}
	return v
}

// Sub returns the rows×cols submatrix that starts at element (i, j).
func (v View) Sub(i, j, rows, cols int) View {
	o := &v.Operand
	m, n := o.Dims()
	fits := min(i, j, rows, cols) >= 0 && rows <= m-i && cols <= n-j
	if v.Err == nil && !fits {
		v.Err = fmt.Errorf("a %d×%d block at (%d, %d) does not fit in a %d×%d matrix", rows, cols, i, j, m, n)
	}
	i, j = dense.Orient(o.Op, i, j)
	o.Row += i
	o.Col += j
	o.Rows, o.Cols = dense.Orient(o.Op, rows, cols)
	return v
}

// AsStored returns the view with column-major cells, as the planner takes it. A
// row-major matrix is the transpose of a column-major one.
func (v View) AsStored() dist.Operand {
	o := v.Operand
	if v.Storage.Order == RowMajor {
		o.Dist = v.Storage.stored
		o.Row, o.Col = o.Col, o.Row
		o.Rows, o.Cols = o.Cols, o.Rows
		o.Op ^= dense.Trans
	}
	return o
}
