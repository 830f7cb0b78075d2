package worker

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/verify"
	"github.com/gocosma/gocosma/layout"
)

// matrices holds A, B and C as they are stored, before any transpose.
type matrices[T dense.Scalar] [3]*cosma.Matrix[T]

// operands is what an entry of ours multiplies.
type operands[T dense.Scalar] struct {
	plan    *cosma.Plan[T]
	a, b, c *cosma.Matrix[T] // as the plan takes them
	host    matrices[T]      // the same, or for resident operands their copies
	local   [3]dense.View    // this rank's arrays, if they are Go slices
	result  *result
}

// newOperands makes and fills the operands. Block-cyclic ones are the caller's
// own memory, as they are for ScaLAPACK. The native layout has neither
// transposes nor a way to wrap slices, so column slabs then stand in for it.
func newOperands[T dense.Scalar](t *trial, ctx *cosma.Context, kind string, v job.Variant) (o *operands[T], err error) {
	o = new(operands[T])
	layouts, native := t.layouts(kind), kind == job.Native && t.Transpose == "NN" && !v.Pageable
	var stored matrices[T]
	switch {
	case native:
		o.plan, stored, err = newNative[T](t, ctx, v)
	case v.Resident:
		stored, err = allocate(ctx, layouts, cosma.NewDeviceMatrix[T])
	case v.Pageable || kind == job.BlockCyclic:
		stored, o.local, err = wrapSlices[T](t, ctx, layouts)
	default:
		stored, err = allocate(ctx, layouts, cosma.NewMatrix[T])
	}
	stored.closeAtEnd(t)
	if o.host = stored; err == nil && v.Resident {
		o.host, err = allocate(ctx, layouts, cosma.NewMatrix[T])
		o.host.closeAtEnd(t)
	}
	if err != nil {
		return nil, err
	}
	o.a, o.b, o.c = apply(t.Op(0), stored[0]), apply(t.Op(1), stored[1]), stored[2]
	if !native {
		if o.plan, err = cosma.PlanFor(ctx, o.a, o.b, o.c); err != nil {
			return nil, err
		}
	}
	return o, o.fill(t, ctx, stored)
}

func (o *operands[T]) fill(t *trial, ctx *cosma.Context, stored matrices[T]) (err error) {
	transfer := func(from, to *cosma.Matrix[T]) error {
		if from == to {
			return nil
		}
		return cosma.Redistribute(ctx, 1, from, 0, to)
	}
	for i, m := range o.host {
		verify.Fill(verify.Blocks(m), seeds[i])
		err = errors.Join(err, transfer(m, stored[i]))
	}
	o.result = &result{
		trial: t, blocks: verify.Blocks(o.host[2]),
		upload:   func() error { return transfer(o.host[2], o.c) },
		download: func() error { return transfer(o.c, o.host[2]) },
	}
	return err
}

// whole returns the arrays of A, B and C, if each is one packed block.
func (o *operands[T]) whole() (views [3]dense.View, ok bool) {
	for i, m := range o.host {
		blocks := slices.Collect(verify.Blocks(m))
		if len(blocks) != 1 || blocks[0].Transposed || blocks[0].Stride != blocks[0].Rows {
			return views, false
		}
		views[i] = blocks[0].View
	}
	return views, true
}

func apply[T dense.Scalar](op dense.Op, m *cosma.Matrix[T]) *cosma.Matrix[T] {
	switch op {
	case dense.Trans:
		return m.T()
	case dense.ConjTrans:
		return m.H()
	}
	return m
}

func (all matrices[T]) closeAtEnd(t *trial) {
	for _, m := range all {
		if m != nil {
			t.atEnd(m.Close)
		}
	}
}

func newNative[T dense.Scalar](t *trial, ctx *cosma.Context, v job.Variant) (plan *cosma.Plan[T], all matrices[T], err error) {
	var options []cosma.PlanOption
	if v.Resident {
		options = append(options, cosma.OnDevice())
	}
	if plan, err = cosma.NewPlan[T](ctx, t.M, t.N, t.K, options...); err == nil {
		all[0], all[1], all[2], err = plan.NewMatrices()
	}
	return plan, all, err
}

// distribution is a layout, and the size of this rank's array in it.
type distribution struct {
	layout.Layout
	rows, cols int
}

func (t *trial) layouts(kind string) (all [3]distribution) {
	for i, size := range t.storedSizes(t.Shape) {
		l := layout.BlockCyclic{Rows: size[0], Cols: size[1], BlockRows: t.Block, BlockCols: t.Block}
		if l.GridRows, l.GridCols = t.Grid(); kind == job.Native {
			l.GridRows, l.GridCols, l.BlockRows, l.BlockCols = 1, t.Ranks, l.Rows, (l.Cols+t.Ranks-1)/t.Ranks
		}
		rows, cols := l.LocalDims(t.conn.Rank())
		all[i] = distribution{l, rows, cols}
	}
	return all
}

// storedSizes returns the rows and columns of A, B and C before any transpose.
func (t *trial) storedSizes(s job.Shape) (sizes [3][2]int) {
	sizes[0][0], sizes[0][1] = dense.Orient(t.Op(0), s.M, s.K)
	sizes[1][0], sizes[1][1] = dense.Orient(t.Op(1), s.K, s.N)
	sizes[2] = [2]int{s.M, s.N}
	return sizes
}

func allocate[T dense.Scalar](ctx *cosma.Context, layouts [3]distribution,
	newMatrix func(*cosma.Context, layout.Layout) (*cosma.Matrix[T], error)) (all matrices[T], err error) {
	for i, l := range layouts {
		if all[i], err = newMatrix(ctx, l.Layout); err != nil {
			break
		}
	}
	return all, err
}

func wrapSlices[T dense.Scalar](t *trial, ctx *cosma.Context, layouts [3]distribution) (all matrices[T], local [3]dense.View, err error) {
	// Go cannot recover from running out of memory.
	need := t.Bytes() / float64(max(1, ctx.Info().Nodes))
	if free := host.AvailableMemory(); free > 0 && need > float64(free) {
		err = fmt.Errorf("the operands need %s on each node, and %s is free", mem.Format(wholeBytes(need)), mem.Format(free))
	}
	if err := t.conn.Check("slices", err); err != nil {
		return all, local, err
	}
	for i, l := range layouts {
		array := layout.Array[T]{Rows: l.rows, Cols: l.cols, Stride: max(1, l.rows), Data: make([]T, l.rows*l.cols)}
		all[i], local[i] = cosma.Wrap(ctx, l.Layout, array), dense.ViewOf(array.Data, l.rows, l.cols, array.Stride)
	}
	return all, local, nil
}

// newLocalProduct makes and fills operands that this rank has to itself.
func (t *trial) newLocalProduct(s job.Shape) (dense.Gemm, error) {
	var views [3]dense.View
	for i, size := range t.storedSizes(s) {
		region, err := mem.Private(size[0] * size[1] * t.Kind().Size())
		if err != nil {
			return dense.Gemm{}, err
		}
		t.atEnd(region.Free)
		views[i] = dense.View{Ptr: region.Ptr(), Rows: size[0], Cols: size[1], Stride: size[0], Kind: t.Kind()}
		verify.Fill(oneBlock(views[i]), seeds[i])
	}
	return t.gemm(views), nil
}

func oneBlock(v dense.View) iter.Seq[verify.Block] { return slices.Values([]verify.Block{{View: v}}) }

// gemm returns the case's product of three arrays.
func (t *trial) gemm(v [3]dense.View) dense.Gemm {
	return dense.Gemm{Alpha: 1, Beta: complex(t.Beta, 0), OpA: t.Op(0), OpB: t.Op(1), A: v[0], B: v[1], C: v[2]}
}
