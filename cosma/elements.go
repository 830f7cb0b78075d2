package cosma

import (
	"errors"
	"iter"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/layout"
)

// Block is a rectangle of a view that lies in one array of this rank.
type Block[T layout.Scalar] struct {
	// Row and Col are the indices, in the view, of the block's first element.
	Row, Col int
	layout.Array[T]
}

// Blocks yields this rank's part of the view, to be read or written in place. It
// is local. The blocks of a conjugated view hold the values before conjugation.
// A matrix on a GPU has [Matrix.DeviceBlocks] instead. Blocks must not be used once
// the matrix is closed.
func (m *Matrix[T]) Blocks() iter.Seq[Block[T]] {
	return func(yield func(Block[T]) bool) {
		v := m.untyped()
		if v.Fault() != nil || v.Operand.OnDevice {
			return
		}
		op := v.AsStored().Op
		for at, part := range v.Rectangles() {
			b := Block[T]{Array: layout.Array[T]{Stride: part.Stride, Data: dense.Slice[T](part), RowMajor: op.Transposes()}}
			b.Row, b.Col = dense.Orient(op, at.Row, at.Col)
			b.Rows, b.Cols = dense.Orient(op, part.Rows, part.Cols)
			if !yield(b) {
				return
			}
		}
	}
}

// DeviceBlock is a rectangle of a view that lies in one array on this rank's GPU.
type DeviceBlock struct {
	// Row and Col are the indices, in the view, of the block's first element.
	Row, Col   int
	Rows, Cols int
	DeviceArray
	// RowMajor is set in a transposed view, whose array has the block's rows for columns.
	RowMajor bool
}

// DeviceBlocks is [Matrix.Blocks] for a matrix on a GPU, for the caller's own kernels.
// Those must be complete before a call uses the matrix. In a block-cyclic layout, the
// first block starts the rank's local array.
func (m *Matrix[T]) DeviceBlocks() iter.Seq[DeviceBlock] {
	return func(yield func(DeviceBlock) bool) {
		v := m.untyped()
		if v.Fault() != nil || !v.Operand.OnDevice {
			return
		}
		op := v.AsStored().Op
		for at, part := range v.Rectangles() {
			b := DeviceBlock{DeviceArray: DeviceArray{Ptr: part.Ptr, Stride: part.Stride}, RowMajor: op.Transposes()}
			b.Row, b.Col = dense.Orient(op, at.Row, at.Col)
			b.Rows, b.Cols = dense.Orient(op, part.Rows, part.Cols)
			if !yield(b) {
				return
			}
		}
	}
}

// Fill sets every element (i, j) of the view to f(i, j). Each rank calls f for
// its own elements, on the calling goroutine. It is collective.
func (m *Matrix[T]) Fill(f func(i, j int) T) error {
	ctx, err := m.context()
	if err != nil {
		return err
	}
	if err := ctx.enter(); err != nil {
		return err
	}
	defer ctx.leave()
	invalid := m.view.Fault()
	if f == nil {
		invalid = errors.New("the function to fill with is nil")
	}
	if err := ctx.conn.Check("Fill", invalid); err != nil {
		return err
	}
	return ctx.conn.Check("Fill", matrix.Apply(m.view, matrix.Write, func(i, j int, _ T) T { return f(i, j) }))
}

// Scatter sets the view to an array of the same size on one rank. The other
// ranks' arrays are ignored. It is collective. The array counts towards the
// root's memory limit, as Gather's does.
func (m *Matrix[T]) Scatter(root int, from layout.Array[T]) error {
	ctx, err := m.context()
	if err != nil {
		return err
	}
	return Redistribute(ctx, 1, OnRank(ctx, root, from), 0, m)
}

// Gather returns a column-major copy of the view on one rank, and an empty array
// on the others. It is collective.
func (m *Matrix[T]) Gather(root int) (whole layout.Array[T], err error) {
	ctx, err := m.context()
	if err != nil {
		return whole, err
	}
	if err := ctx.checkGather(m.view, root); err != nil {
		return whole, err
	}
	if ctx.number == root {
		rows, cols := m.Dims()
		whole = layout.Array[T]{Rows: rows, Cols: cols, Stride: rows, Data: make([]T, rows*cols)}
	}
	if err := Redistribute(ctx, 1, m, 0, OnRank(ctx, root, whole)); err != nil {
		return layout.Array[T]{}, err
	}
	return whole, nil
}

// checkGather has the ranks agree that the root has room for a view.
func (c *Context) checkGather(v matrix.View, root int) error {
	if err := c.enter(); err != nil {
		return err
	}
	defer c.leave()
	return c.conn.Check("Gather", c.matrices.CheckGather(v, root))
}
