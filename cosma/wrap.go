package cosma

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/matrix"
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
	arrays := make([]matrix.Array, len(local))
	for i, a := range local {
		arrays[i] = matrix.Array{View: dense.ViewOf(a.Data, a.Rows, a.Cols, a.Stride), Len: len(a.Data), RowMajor: a.RowMajor}
	}
	return wrap[T](ctx, matrix.Element{Kind: dense.KindOf[T]()}, l, arrays)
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
	kind := dense.KindOf[T]()
	arrays := make([]matrix.Array, len(local))
	for i, a := range local {
		arrays[i] = matrix.Array{View: dense.View{Ptr: a.Ptr, Stride: a.Stride, Kind: kind, OnDevice: true}, Len: math.MaxInt}
	}
	return wrap[T](ctx, matrix.Element{Kind: kind, OnDevice: true}, l, arrays)
}

func wrap[T layout.Scalar](ctx *Context, element matrix.Element, l layout.Layout, arrays []matrix.Array) *Matrix[T] {
	switch {
	case ctx == nil || ctx.conn == nil:
		return mistake[T](errNoContext)
	case ctx.closed:
		return mistake[T](errClosed)
	}
	return typed[T](ctx, ctx.matrices.Wrap(element, l, arrays))
}

// OnRank returns the matrix that lies whole in an array of one rank, without
// copying. The other ranks' arrays are ignored. It is collective, and keeps any
// error in the matrix.
func OnRank[T layout.Scalar](ctx *Context, root int, whole layout.Array[T]) *Matrix[T] {
	if err := ctx.enter(); err != nil {
		return mistake[T](err)
	}
	defer ctx.leave()
	// Only the root adds anything to these sums.
	var rows, cols int64
	var own []layout.Array[T]
	if ctx.number == root {
		rows = int64(whole.Rows)
		cols = int64(whole.Cols)
		own = append(own, whole)
	}
	ballot := wire.Ballot{
		Activity: "OnRank",
		Err:      ctx.checkRank(root),
		Args:     digest.Hash(root),
		Describe: func() []string { return []string{fmt.Sprint("root=", root)} },
	}
	if err := ctx.conn.Agree(ballot, wire.Sum(&rows), wire.Sum(&cols)); err != nil {
		return mistake[T](err)
	}
	return Wrap(ctx, layout.Single(int(rows), int(cols), root), own...)
}

func (c *Context) checkRank(rank int) error {
	if rank < 0 || rank >= c.size {
		return fmt.Errorf("there is no rank %d among %d", rank, c.size)
	}
	return nil
}
