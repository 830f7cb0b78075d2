package cosma

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math/cmplx"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/mem"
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
// A matrix on a GPU has none. Blocks must not be used once the matrix is closed.
func (m *Matrix[T]) Blocks() iter.Seq[Block[T]] {
	return func(yield func(Block[T]) bool) {
		v := m.base()
		if v.fault() != nil || v.operand.OnDevice {
			return
		}
		op := v.asStored().Op
		for at, part := range v.rectangles() {
			b := Block[T]{Array: layout.Array[T]{Stride: part.Stride, Data: dense.Slice[T](part), RowMajor: op.Transposes()}}
			b.Row, b.Col = dense.Orient(op, at.Row, at.Col)
			b.Rows, b.Cols = dense.Orient(op, part.Rows, part.Cols)
			if !yield(b) {
				return
			}
		}
	}
}

// position is a place in a view, in its stored orientation.
type position struct{ Row, Col int }

// rectangles yields the rank's part of a view, in its stored orientation.
func (v view) rectangles() iter.Seq2[position, dense.View] {
	return func(yield func(position, dense.View) bool) {
		rows, cols := v.asStored().Stored()
		if rows.Len == 0 || cols.Len == 0 {
			return // the other side may have any number of blocks
		}
		for _, cell := range v.own {
			var starts []int
			var stretches []engine.Stretch
			for i, s := range rows.Of(cell.Row) {
				starts, stretches = append(starts, i), append(stretches, s)
			}
			for j, along := range cols.Of(cell.Col) {
				for n, down := range stretches {
					if !yield(position{starts[n], j}, v.cells[v.stored.Index(cell)].Sub(down.Local, along.Local, down.Len, along.Len)) {
						return
					}
				}
			}
		}
	}
}

// Fill sets every element (i, j) of the view to f(i, j). Each rank calls f for
// its own elements, on the calling goroutine. It is collective.
func (m *Matrix[T]) Fill(f func(i, j int) T) error {
	v := m.base()
	if v.storage == nil {
		return v.err
	}
	if err := v.ctx.enter(); err != nil {
		return err
	}
	defer v.ctx.leave()
	err := v.fault()
	if f == nil {
		err = errors.New("the function to fill with is nil")
	}
	if err := v.ctx.agree("Fill", err); err != nil {
		return err
	}
	op := v.asStored().Op
	for at, part := range v.rectangles() {
		if part.OnDevice {
			err = cmp.Or(err, fillOnDevice(v.ctx, part, at, op, f))
		} else {
			fill(part, at, op, f)
		}
	}
	return v.ctx.conn.Check("Fill", err)
}

func fill[T layout.Scalar](part dense.View, at position, op dense.Op, f func(i, j int) T) {
	for j := range part.Cols {
		column := dense.Slice[T](part.Sub(0, j, part.Rows, 1))
		for i := range column {
			if column[i] = f(dense.Orient(op, at.Row+i, at.Col+j)); op.Conjugates() {
				column[i] = dense.Narrow[T](cmplx.Conj(dense.Widen(column[i])))
			}
		}
	}
}

// fillOnDevice fills a few columns at a time on the host, and uploads them.
func fillOnDevice[T layout.Scalar](c *Context, part dense.View, at position, op dense.Op, f func(i, j int) T) (err error) {
	const elements = 1 << 20
	width := max(1, min(part.Cols, elements/part.Rows))
	buffer := make([]T, part.Rows*width)
	for j := 0; j < part.Cols && err == nil; j += width {
		host := dense.ViewOf(buffer, part.Rows, min(width, part.Cols-j), part.Rows)
		fill(host, position{at.Row, at.Col + j}, op, f)
		err = c.copyOnDevice(part.Sub(0, j, host.Rows, host.Cols), host, 1)
	}
	return err
}

// Scatter sets the view to an array of the same size on one rank. The other
// ranks' arrays are ignored. It is collective. The array counts towards the
// root's memory limit, as Gather's does.
func (m *Matrix[T]) Scatter(root int, from layout.Array[T]) error {
	v := m.base()
	if v.storage == nil {
		return v.err
	}
	return Redistribute(v.ctx, 1, OnRank(v.ctx, root, from), 0, m)
}

// Gather returns a column-major copy of the view on one rank, and an empty array
// on the others. It is collective.
func (m *Matrix[T]) Gather(root int) (whole layout.Array[T], err error) {
	v := m.base()
	if v.storage == nil {
		return whole, v.err
	}
	rows, cols := m.Dims()
	if err := v.ctx.prepareGather(v, root); err != nil {
		return whole, err
	}
	if v.ctx.Rank() == root {
		whole = layout.Array[T]{Rows: rows, Cols: cols, Stride: rows, Data: make([]T, rows*cols)}
	}
	if err := Redistribute(v.ctx, 1, m, 0, OnRank(v.ctx, root, whole)); err != nil {
		return layout.Array[T]{}, err
	}
	return whole, nil
}

// prepareGather makes sure that the root has room, since Go's allocator cannot fail gracefully.
func (c *Context) prepareGather(v view, root int) error {
	if err := c.enter(); err != nil {
		return err
	}
	defer c.leave()
	rows, cols := v.operand.Dims()
	d, err := c.distribution(layout.Single(rows, cols, root))
	if err = cmp.Or(v.fault(), err); err == nil {
		err = c.checkRoom(v.kind, d)
	}
	if need := int64(rows * cols * v.kind.Size()); err == nil && c.Rank() == root {
		if space := host.AddressSpace(); c.config.Memory > 0 && need > c.config.Memory {
			err = c.tooLittleMemory(need, c.config.Memory)
		} else if space > 0 && need > max(space-runtimeHeadroom, space/4) {
			err = fmt.Errorf("%w: the gathered matrix needs %s, and ulimit -v leaves %s", ErrMemory, mem.Format(need), mem.Format(space))
		}
	}
	return c.agree("Gather", err)
}
