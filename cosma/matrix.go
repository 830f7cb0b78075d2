package cosma

import (
	"errors"
	"fmt"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/layout"
)

// Matrix is a view of a matrix that is spread over the ranks of a context. Any
// matrix can be any operand of any product.
//
// Calls that make a view are local, and do not fail. A mistake is kept in the
// view, and the first collective call that uses it returns it on all ranks.
type Matrix[T layout.Scalar] struct{ view }

// view is a Matrix without its type.
type view struct {
	*storage
	// operand is in terms of the layout, whatever the order of the arrays.
	operand engine.Operand
	err     error
}

// storage is what all the views of a matrix share.
type storage struct {
	ctx   *Context
	id    matrixID
	kind  dense.Kind
	order order
	// stored is the layout's distribution or, for row-major arrays, its
	// transpose. Cells and own are in its terms.
	stored    *engine.Distribution
	cells     []dense.View
	own       []engine.Cell
	byAddress []engine.Cell // those of own that have elements
	memory    allocation    // empty if the memory is the caller's
	// onDevice is set for the library's own matrices in GPU memory.
	onDevice, closed bool
	// These are set once no two blocks are known to overlap: of this rank, and of any.
	distinctOnRank, distinctOnAll bool
}

// order is how the arrays of a matrix are stored. A rank that has no element
// learns it from the others.
type order uint8

const (
	unknownOrder order = iota
	columnMajor
	rowMajor
)

func newView(s *storage, d *engine.Distribution, onDevice bool) view {
	return view{storage: s, operand: engine.Operand{Dist: d, Rows: d.Rows.Len, Cols: d.Cols.Len, OnDevice: onDevice}}
}

var errNoMatrix = errors.New("the matrix is nil, or did not come from this package")

// base returns m's view, even if m is nil.
func (m *Matrix[T]) base() view {
	if m == nil || m.storage == nil && m.err == nil {
		return view{err: errNoMatrix}
	}
	return m.view
}

// Dims returns the size of the view.
func (m *Matrix[T]) Dims() (rows, cols int) { return m.base().operand.Dims() }

// Err returns the mistake that this rank has found in the view, if any.
func (m *Matrix[T]) Err() error { return m.base().fault() }

func (v view) fault() error {
	if v.err == nil && (v.closed || v.ctx.closed) {
		return errors.New("the matrix was closed")
	}
	return v.err
}

// T returns the transpose, without copying.
func (m *Matrix[T]) T() *Matrix[T] { return &Matrix[T]{m.base().apply(dense.Trans)} }

// H returns the conjugate transpose, without copying.
func (m *Matrix[T]) H() *Matrix[T] { return &Matrix[T]{m.base().apply(dense.ConjTrans)} }

func (v view) apply(op dense.Op) view {
	if v.operand.Op ^= op; v.storage != nil && !v.kind.IsComplex() {
		v.operand.Op &= dense.Trans
	}
	return v
}

// Sub returns the rows×cols block that starts at element (i, j), without copying.
func (m *Matrix[T]) Sub(i, j, rows, cols int) *Matrix[T] {
	return &Matrix[T]{m.base().sub(i, j, rows, cols)}
}

func (v view) sub(i, j, rows, cols int) view {
	o := &v.operand
	if m, n := o.Dims(); v.err == nil && (min(i, j, rows, cols) < 0 || rows > m-i || cols > n-j) {
		v.err = fmt.Errorf("a %d×%d block at (%d, %d) does not fit in a %d×%d matrix", rows, cols, i, j, m, n)
	}
	i, j = dense.Orient(o.Op, i, j)
	o.Row, o.Col = o.Row+i, o.Col+j
	o.Rows, o.Cols = dense.Orient(o.Op, rows, cols)
	return v
}

// asStored returns the view as the engine takes it, with column-major cells.
func (v view) asStored() engine.Operand {
	o := v.operand
	if v.order == rowMajor {
		o.Dist, o.Row, o.Col, o.Rows, o.Cols, o.Op = v.stored, o.Col, o.Row, o.Cols, o.Rows, o.Op^dense.Trans
	}
	return o
}

// settleOrder sets the order, once it is known.
func (s *storage) settleOrder(o order) {
	if s.order == unknownOrder && o == rowMajor {
		s.stored = s.stored.Transposed()
		s.own = s.stored.OwnedBy(s.ctx.Rank())
	}
	s.order = o
}

// Close releases the memory of the whole matrix, of which m may be any view. It
// is collective. It does nothing if the memory is the caller's or was released.
func (m *Matrix[T]) Close() error {
	s := m.base().storage
	if s == nil || !s.ctx.matrices[s] {
		return nil
	}
	c := s.ctx
	if err := c.enter(); err != nil {
		return err
	}
	defer c.leave()
	if err := c.agree("Matrix.Close", nil); err != nil {
		return err
	}
	return c.conn.Check("Matrix.Close", c.discard(s))
}

func (c *Context) discard(s *storage) error {
	delete(c.matrices, s)
	s.closed, s.cells = true, nil
	return c.free(&s.memory)
}
