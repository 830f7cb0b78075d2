package worker

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/cli/level3"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/verify"
	"github.com/gocosma/gocosma/layout"
)

// The places of A, B and C in every array of three in this package. A routine's
// result counts as its C.
const (
	indexA = level3.A
	indexB = level3.B
	indexC = level3.Result
)

// matrices holds A, B and C as they are stored, before any transpose. A routine
// that has no B has nil there, or an empty matrix.
type matrices[T dense.Scalar] [3]*cosma.Matrix[T]

// operands is what an entry of ours multiplies.
type operands[T dense.Scalar] struct {
	run func() error // one call
	// report describes the plan. Of a routine's report, only the back end and the device count.
	report func() cosma.Report
	host   matrices[T]   // the stored matrices, or their copies if those are on the device
	local  [3]dense.View // this rank's arrays, if they are Go slices
	result *result
	trim   func() error // frees the library's workspace, and keeps the matrices
}

// newOperands makes and fills the operands in the named layout. Block-cyclic ones
// are the caller's own memory, as they are for ScaLAPACK. The native layout has
// no way to wrap slices, and for gemm no transposes, so column slabs then stand in for it.
func newOperands[T dense.Scalar](t *trial, ctx *cosma.Context, layoutName string, v job.Variant) (*operands[T], error) {
	o := &operands[T]{trim: ctx.Trim}
	layouts := t.layouts(layoutName)
	native := layoutName == job.Native && (t.Case.IsRoutine() || t.Case.Transpose == "NN") && !v.Pageable
	var plan *cosma.Plan[T] // only if native
	var stored matrices[T]
	var err error
	switch {
	case native:
		plan, stored, err = newNative[T](t, ctx, v)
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

	if t.Case.IsRoutine() {
		err = o.prepareRoutine(t.Case.Call(), ctx, v, stored)
	} else {
		err = o.prepareGemm(t.Case.Product, ctx, plan, stored)
	}
	if err != nil {
		return nil, err
	}
	return o, o.fill(t, ctx, stored)
}

// prepareGemm sets o.run and o.report. It makes a plan if it is given none.
func (o *operands[T]) prepareGemm(p job.Product, ctx *cosma.Context, plan *cosma.Plan[T], stored matrices[T]) (err error) {
	a := apply(p.OpA(), stored[indexA])
	b := apply(p.OpB(), stored[indexB])
	c := stored[indexC]
	if plan == nil {
		plan, err = cosma.PlanFor(ctx, a, b, c)
		if err != nil {
			return err
		}
	}
	beta := dense.Narrow[T](complex(p.Beta, 0))
	o.run = func() error { return plan.Multiply(1, a, b, beta, c) }
	o.report = plan.Report
	return nil
}

// prepareRoutine is prepareGemm for the other routines.
func (o *operands[T]) prepareRoutine(call level3.Call, ctx *cosma.Context, v job.Variant, stored matrices[T]) error {
	probe, err := level3.Probe[T](ctx, call, planOptions(v)...)
	o.run = func() error { return level3.Run(ctx, call, level3.Matrices[T](stored)) }
	o.report = func() cosma.Report { return probe }
	return err
}

// fill gives the matrices their values, by way of the host, and sets o.result.
func (o *operands[T]) fill(t *trial, ctx *cosma.Context, stored matrices[T]) (err error) {
	transfer := func(from, to *cosma.Matrix[T]) error {
		if from == to {
			return nil
		}
		return cosma.Redistribute(ctx, 1, from, 0, to)
	}
	var held verify.Held
	for _, role := range roles(t.Case.Product) {
		held[role] = verify.Blocks(o.host[role])
		verify.FillWith(held[role], input(t.Case.Product, role))
		err = errors.Join(err, transfer(o.host[role], stored[role]))
	}
	o.result = t.newResult(held)
	o.result.upload = func() error { return transfer(o.host[indexC], stored[indexC]) }
	o.result.download = func() error { return transfer(stored[indexC], o.host[indexC]) }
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

func planOptions(v job.Variant) []cosma.PlanOption {
	if v.Resident {
		return []cosma.PlanOption{cosma.OnDevice()}
	}
	return nil
}

func newNative[T dense.Scalar](t *trial, ctx *cosma.Context, v job.Variant) (plan *cosma.Plan[T], all matrices[T], err error) {
	plan, err = cosma.NewPlan[T](ctx, t.Case.M, t.Case.N, t.Case.K, planOptions(v)...)
	if err != nil {
		return nil, all, err
	}
	if t.Case.IsRoutine() {
		made, err := level3.NewNative(ctx, t.Case.Call(), plan)
		return plan, matrices[T](made), err
	}
	all[indexA], all[indexB], all[indexC], err = plan.NewMatrices()
	return plan, all, err
}

// layouts returns the layouts of A, B and C: block-cyclic on the squarest grid,
// or in place of the native layout, one slab of columns for each rank.
func (t *trial) layouts(layoutName string) (all [3]layout.BlockCyclic) {
	ranks := t.Case.Ranks
	for i, size := range t.operandSizes() {
		l := layout.BlockCyclic{Rows: size.rows, Cols: size.cols}
		if layoutName == job.Native {
			l.GridRows, l.GridCols = 1, ranks
			l.BlockRows = max(1, size.rows)
			l.BlockCols = max(1, dense.Ceil(size.cols, ranks))
		} else {
			l.GridRows, l.GridCols = t.Case.Grid()
			l.BlockRows, l.BlockCols = t.block, t.block
		}
		all[i] = l
	}
	return all
}

type matrixSize struct{ rows, cols int }

// operandSizes returns those of the case's own matrices.
func (t *trial) operandSizes() (sizes [3]matrixSize) {
	if !t.Case.IsRoutine() {
		return t.storedSizes(t.Case.Shape)
	}
	call := t.Case.Call()
	for _, role := range call.Roles() {
		sizes[role].rows, sizes[role].cols = call.Dims(role)
	}
	return sizes
}

// storedSizes returns the rows and columns of a full product's A, B and C before any transpose.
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
	if err := comm.Agree(t.world, t.roomForSlices(ctx)); err != nil {
		return all, local, err
	}
	for i, l := range layouts {
		rows, cols := l.LocalDims(t.world.Rank())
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
		verify.FillWith(oneBlock(views[i]), gemmInput(t.Case.Data, level3.Role(i)))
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
