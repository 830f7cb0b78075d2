package cosma

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/wire"
	"github.com/gocosma/gocosma/layout"
)

// Wrap returns the matrix that lies in the caller's arrays, without copying. It
// is local.
//
// A rank gives one array for a [layout.BlockCyclic], and for a [layout.Grid] one
// for each of its blocks, in the order of Owners. A rank that holds no element
// may give none. An array's Rows and Cols may be left 0, to be taken from the
// layout. All arrays of all ranks must be row-major, or all column-major.
//
// What the ranks first pass to a call together is one matrix from then on. To pair
// a rank's arrays with other ones, wrap them anew.
func Wrap[T layout.Scalar](ctx *Context, l layout.Layout, local ...layout.Array[T]) *Matrix[T] {
	arrays := make([]array, len(local))
	for i, a := range local {
		arrays[i] = array{dense.ViewOf(a.Data, a.Rows, a.Cols, a.Stride), len(a.Data), a.RowMajor}
	}
	return &Matrix[T]{ctx.wrap(dense.KindOf[T](), l, arrays, false)}
}

// DeviceArray is a column-major array in the memory of a rank's GPU, such as
// cudaMalloc returns. A Stride of 0 means no gaps.
type DeviceArray struct {
	Ptr    unsafe.Pointer
	Stride int
}

// WrapDevice is like [Wrap], for arrays in GPU memory. The caller's own work on
// them must be complete before a call uses the matrix, and ours is when it returns.
func WrapDevice[T layout.Scalar](ctx *Context, l layout.Layout, local ...DeviceArray) *Matrix[T] {
	arrays := make([]array, len(local))
	for i, a := range local {
		arrays[i] = array{View: dense.View{Ptr: a.Ptr, Stride: a.Stride, Kind: dense.KindOf[T](), OnDevice: true}, len: math.MaxInt}
	}
	return &Matrix[T]{ctx.wrap(dense.KindOf[T](), l, arrays, true)}
}

// OnRank returns the matrix that lies whole in an array of one rank, without
// copying. The other ranks' arrays are ignored. It is collective, and keeps any
// error in the matrix.
func OnRank[T layout.Scalar](ctx *Context, root int, whole layout.Array[T]) *Matrix[T] {
	rows, cols, err := ctx.sizeOn(root, whole.Rows, whole.Cols)
	if err != nil {
		return &Matrix[T]{view{err: err}}
	} else if ctx.Rank() != root {
		return Wrap[T](ctx, layout.Single(rows, cols, root))
	}
	return Wrap(ctx, layout.Single(rows, cols, root), whole)
}

// sizeOn returns the size that one rank gives. It is collective.
func (c *Context) sizeOn(root, rows, cols int) (int, int, error) {
	if err := c.enter(); err != nil {
		return 0, 0, err
	}
	defer c.leave()
	ballot := wire.Ballot{Step: "OnRank", Args: digest.Hash(root), Describe: func() []string { return []string{fmt.Sprint("root=", root)} }}
	var allRows, allCols int64
	if root < 0 || root >= c.Size() {
		ballot.Err = fmt.Errorf("there is no rank %d among %d", root, c.Size())
	} else if root == c.Rank() {
		allRows, allCols = int64(rows), int64(cols)
	}
	err := c.conn.Agree(ballot, wire.Sum(&allRows), wire.Sum(&allCols))
	return int(allRows), int(allCols), err
}

// array is a caller's array as it was given, without its type.
type array struct {
	dense.View
	len      int
	rowMajor bool
}

func (c *Context) wrap(kind dense.Kind, l layout.Layout, arrays []array, onDevice bool) view {
	if c == nil || c.conn == nil {
		return view{err: errNoContext}
	} else if c.closed {
		return view{err: errClosed}
	}
	d, err := c.distribution(l)
	if err != nil {
		return view{storage: &storage{ctx: c, kind: kind}, err: err} // which can still tell the other ranks
	}
	s := &storage{ctx: c, id: matrixID{wrapped: true}, kind: kind, stored: d, cells: make([]dense.View, d.Cells()), own: d.OwnedBy(c.Rank())}
	v := newView(s, d, onDevice)
	v.err = v.adopt(d, v.own, arrays)
	v.sortByAddress()
	return v
}

// adopt makes the arrays the storage of some cells of the layout.
func (s *storage) adopt(d *engine.Distribution, cells []engine.Cell, arrays []array) error {
	for i, cell := range cells {
		rows, cols := d.Dims(cell)
		if rows == 0 || cols == 0 {
			continue
		} else if len(arrays) != len(cells) {
			return fmt.Errorf("the layout gives this rank %d arrays, but it has %d", len(cells), len(arrays))
		}
		a, o := arrays[i], columnMajor
		if a.rowMajor {
			o, cell = rowMajor, engine.Cell{Row: cell.Col, Col: cell.Row}
		}
		if s.order != unknownOrder && s.order != o {
			return errMixedOrder
		}
		s.settleOrder(o)
		v, err := a.fit(rows, cols)
		if err == nil && v.OnDevice {
			err = s.ctx.checkOnDevice(v)
		}
		if err != nil {
			return fmt.Errorf("local array %d: %w", i, err)
		}
		s.cells[s.stored.Index(cell)] = v
	}
	return nil
}

var errMixedOrder = errors.New("some of its arrays are row-major and some column-major")

// fit returns the column-major view of an array that should be rows×cols.
func (a array) fit(rows, cols int) (dense.View, error) {
	v := a.View
	if cmp.Or(v.Rows, rows) != rows || cmp.Or(v.Cols, cols) != cols {
		return v, fmt.Errorf("it is %d×%d, but the layout makes it %d×%d", v.Rows, v.Cols, rows, cols)
	}
	if v.Rows, v.Cols = rows, cols; a.rowMajor {
		v.Rows, v.Cols = cols, rows
	}
	switch v.Stride = cmp.Or(v.Stride, v.Rows); {
	case v.Stride < v.Rows:
		return v, fmt.Errorf("its stride is %d, but a %d×%d array needs at least %d", v.Stride, rows, cols, v.Rows)
	case a.len < v.Rows || v.Cols-1 > (a.len-v.Rows)/v.Stride:
		return v, fmt.Errorf("its %d elements are too few for a %d×%d array with stride %d", a.len, rows, cols, v.Stride)
	case v.Cols == 1:
		v.Stride = v.Rows
	}
	return v, nil
}

func (c *Context) checkOnDevice(v dense.View) error {
	if err := c.openDevice(); err != nil {
		return err
	}
	if d := c.device.Device(); !d.Holds(v.Ptr) || !d.Holds(v.Sub(v.Rows-1, v.Cols-1, 1, 1).Ptr) || uintptr(v.Ptr)%uintptr(v.Kind.Size()) != 0 {
		return fmt.Errorf("%p is not an aligned %d×%d array in the memory of this rank's GPU, device %d: to choose the GPU, make it current before cosma.New", v.Ptr, v.Rows, v.Cols, c.roles[c.Rank()].Ordinal)
	}
	return nil
}
