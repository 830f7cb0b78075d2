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

// The places of A, B and C in every array of three in this package.
const (
	indexA = iota
	indexB
	indexC
)

// matrices holds A, B and C as they are stored, before any transpose.
type matrices[T dense.Scalar] [3]*cosma.Matrix[T]

// operands is what an entry of ours multiplies.
type operands[T dense.Scalar] struct {
	plan    *cosma.Plan[T]
	a, b, c *cosma.Matrix[T] // as the plan takes them, after any transpose
	host    matrices[T]      // the stored matrices, or their copies if those are on the device
	local   [3]dense.View    // this rank's arrays, if they are Go slices
	result  *result
}

// newOperands makes and fills the operands in the named layout. Block-cyclic ones
// are the caller's own memory, as they are for ScaLAPACK. The native layout has
// neither transposes nor a way to wrap slices, so column slabs then stand in for it.
func newOperands[T dense.Scalar](t *trial, ctx *cosma.Context, layoutName string, v job.Variant) (*operands[T], error) {
	o := new(operands[T])
	layouts := t.layouts(layoutName)
	native := layoutName == job.Native && t.Case.Transpose == "NN" && !v.Pageable
	var stored matrices[T]
	var err error
	switch {
	case native:
		o.plan, stored, err = newNative[T](t, ctx, v)
	case v.Resident:
		stored, err = allocate(ctx, layouts, cosma.NewDeviceMatrix[T])
	case v.Pageable || layoutName == job.BlockCyclic:
		stored, o.local, err = wrapSlices[T](t, ctx, layouts)
	default:
		stored, err = allocate(ctx, layouts, cosma.NewMatrix[T])
	}
	stored.closeAtEnd(t) // even after an error, some may exist
	if err != nil {
		return nil, err
	}

	o.host = stored
	if v.Resident {
		o.host, err = allocate(ctx, layouts, cosma.NewMatrix[T])
		o.host.closeAtEnd(t)
		if err != nil {
			return nil, err
		}
	}

	o.a = apply(t.Case.OpA(), stored[indexA])
	o.b = apply(t.Case.OpB(), stored[indexB])
	o.c = stored[indexC]
	if !native {
		o.plan, err = cosma.PlanFor(ctx, o.a, o.b, o.c)
		if err != nil {
			return nil, err
		}
	}
	return o, o.fill(t, ctx, stored)
}

// fill gives the matrices their values, by way of the host, and sets o.result.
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
	hostC := o.host[indexC]
	o.result = t.newResult(verify.Blocks(hostC))
	o.result.upload = func() error { return transfer(hostC, o.c) }
	o.result.download = func() error { return transfer(o.c, hostC) }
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
	plan, err = cosma.NewPlan[T](ctx, t.Case.M, t.Case.N, t.Case.K, options...)
	if err != nil {
		return nil, all, err
	}
	all[indexA], all[indexB], all[indexC], err = plan.NewMatrices()
	return plan, all, err
}

// layouts returns the layouts of A, B and C: block-cyclic on the squarest grid,
// or in place of the native layout, one slab of columns for each rank.
func (t *trial) layouts(layoutName string) (all [3]layout.BlockCyclic) {
	ranks := t.Case.Ranks
	for i, size := range t.storedSizes(t.Case.Shape) {
		l := layout.BlockCyclic{Rows: size.rows, Cols: size.cols}
		if layoutName == job.Native {
			l.GridRows, l.GridCols = 1, ranks
			l.BlockRows = size.rows
			l.BlockCols = (size.cols + ranks - 1) / ranks
		} else {
			l.GridRows, l.GridCols = t.Case.Grid()
			l.BlockRows, l.BlockCols = t.block, t.block
		}
		all[i] = l
	}
	return all
}

type matrixSize struct{ rows, cols int }

// storedSizes returns the rows and columns of A, B and C before any transpose.
func (t *trial) storedSizes(s job.Shape) [3]matrixSize {
	var a, b matrixSize
	a.rows, a.cols = dense.Orient(t.Case.OpA(), s.M, s.K)
	b.rows, b.cols = dense.Orient(t.Case.OpB(), s.K, s.N)
	c := matrixSize{rows: s.M, cols: s.N}
	return [3]matrixSize{indexA: a, indexB: b, indexC: c}
}

// allocate makes a matrix in each layout. With an error it returns those that it made.
func allocate[T dense.Scalar](ctx *cosma.Context, layouts [3]layout.BlockCyclic,
	newMatrix func(*cosma.Context, layout.Layout) (*cosma.Matrix[T], error)) (all matrices[T], err error) {
	for i, l := range layouts {
		all[i], err = newMatrix(ctx, l)
		if err != nil {
			return all, err
		}
	}
	return all, nil
}

// wrapSlices makes matrices of Go slices, and returns this rank's slices as well.
func wrapSlices[T dense.Scalar](t *trial, ctx *cosma.Context, layouts [3]layout.BlockCyclic) (all matrices[T], local [3]dense.View, err error) {
	if err := t.conn.Check("slices", t.roomForSlices(ctx)); err != nil {
		return all, local, err
	}
	for i, l := range layouts {
		rows, cols := l.LocalDims(t.conn.Rank())
		array := layout.Array[T]{Rows: rows, Cols: cols, Stride: max(1, rows), Data: make([]T, rows*cols)}
		all[i] = cosma.Wrap(ctx, l, array)
		local[i] = dense.ViewOf(array.Data, rows, cols, array.Stride)
	}
	return all, local, nil
}

// roomForSlices returns an error if this node's part of the operands would not
// fit. Go cannot recover from running out of memory.
func (t *trial) roomForSlices(ctx *cosma.Context) error {
	nodes := max(1, ctx.Info().Nodes)
	need := t.Case.Bytes() / float64(nodes)
	free := host.AvailableMemory()
	if free > 0 && need > float64(free) {
		return fmt.Errorf("the operands need %s on each node, and %s is free", mem.Format(job.WholeBytes(need)), mem.Format(free))
	}
	return nil
}

// newLocalProduct makes and fills operands that this rank has to itself.
func (t *trial) newLocalProduct(s job.Shape) (dense.Gemm, error) {
	var views [3]dense.View
	kind := t.Case.Kind()
	for i, size := range t.storedSizes(s) {
		region, err := mem.Private(size.rows * size.cols * kind.Size())
		if err != nil {
			return dense.Gemm{}, err
		}
		t.atEnd(region.Free)
		views[i] = dense.View{Ptr: region.Ptr(), Rows: size.rows, Cols: size.cols, Stride: size.rows, Kind: kind}
		verify.Fill(oneBlock(views[i]), seeds[i])
	}
	return t.gemm(views), nil
}

func oneBlock(v dense.View) iter.Seq[verify.Block] { return slices.Values([]verify.Block{{View: v}}) }

// gemm returns the case's product of three arrays.
func (t *trial) gemm(v [3]dense.View) dense.Gemm {
	return dense.Gemm{
		Alpha: 1,
		Beta:  complex(t.Case.Beta, 0),
		OpA:   t.Case.OpA(),
		OpB:   t.Case.OpB(),
		A:     v[indexA],
		B:     v[indexB],
		C:     v[indexC],
	}
}
