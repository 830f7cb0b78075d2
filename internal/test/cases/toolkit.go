package cases

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/lapack"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/layout"
)

// RandomToolkit returns the Toolkit case of a seed, for a number of ranks.
func RandomToolkit(seed uint64, ranks int, path string) Case {
	r := source{Rand: rand.New(rand.NewPCG(seed, uint64(ranks))), ranks: ranks}
	c := Case{
		Toolkit: path,
		Move:    true,
		Kind:    pick(r, dense.Float32, dense.Float64, dense.Complex64, dense.Complex128),
		M:       r.size(),
		N:       r.size(),
		Alpha:   pick(r, -2+1i, -2+1i, 3, 1, 0),
	}
	c.K = c.N
	if !r.oneIn(6) { // otherwise it has a plan's own layout
		c.A = r.operand(c.M, c.N)
	}
	c.C = r.operand(c.M, c.N)
	if r.oneIn(3) && c.A.Layout != nil {
		c.C = c.A
		c.C.RowMajor = r.oneIn(2)
	}
	return c
}

// toolkit is a run of a Toolkit case. It goes on after a fault, so that the ranks stay in step.
type toolkit[T layout.Scalar] struct {
	Case
	ctx    *cosma.Context
	a, b   *matrix[T]
	faults []error
}

func runToolkit[T layout.Scalar](c Case, ctx *cosma.Context) error {
	x := operands[T]{
		a: &matrix[T]{Operand: c.A, name: "A", rows: c.M, cols: c.N, entries: c.input(1)},
		b: &matrix[T]{name: "the plan's B", rows: c.N, cols: c.N, entries: c.input(2)},
		c: &matrix[T]{Operand: c.C, name: "B", rows: c.M, cols: c.N, entries: c.input(3)},
	}
	if _, err := prepare(c, ctx, x); err != nil {
		return err
	}
	t := &toolkit[T]{Case: c, ctx: ctx, a: x.a, b: x.c}
	t.reduce()
	t.update()
	t.copy()
	for _, m := range x.all() {
		t.note("Close", m.own.Close())
	}
	return errors.Join(t.faults...)
}

func (t *toolkit[T]) note(call string, err error) {
	if err != nil {
		t.faults = append(t.faults, fmt.Errorf("%s: %w", call, err))
	}
}

// expect allows for the rounding of square roots. All else is exact.
func (t *toolkit[T]) expect(call string, err error, got, want complex128) {
	isClose := cmplx.Abs(got-want) <= 1e-14*cmplx.Abs(want)
	if err == nil && !isClose {
		err = fmt.Errorf("%w: %v, want %v", ErrWrong, got, want)
	}
	t.note(call, err)
}

func (t *toolkit[T]) reduce() {
	var dot, trace complex128
	var squares, largest float64
	rowSums, colSums, colSquares := make([]float64, t.M), make([]float64, t.N), make([]float64, t.N)
	for j := range t.N {
		for i := range t.M {
			z := t.a.entries(i, j)
			dot += cmplx.Conj(z) * t.b.entries(i, j)
			if i == j {
				trace += z
			}
			squares += real(cmplx.Conj(z) * z)
			colSquares[j] += real(cmplx.Conj(z) * z)
			largest = max(largest, cmplx.Abs(z))
			rowSums[i] += cmplx.Abs(z)
			colSums[j] += cmplx.Abs(z)
		}
	}

	a := t.a.view
	got, err := cosma.Dot(t.ctx, a, t.b.view)
	t.expect("Dot", err, dense.Widen(got), dot)
	order := min(t.M, t.N)
	got, err = a.Sub(0, 0, order, order).Trace()
	t.expect("Trace", err, dense.Widen(got), trace)
	norm := func(which lapack.MatrixNorm, want float64) {
		got, err := a.Norm(which)
		t.expect("Norm "+string(which), err, complex(got, 0), complex(want, 0))
	}
	norm(lapack.Frobenius, math.Sqrt(squares))
	norm(lapack.MaxAbs, largest)
	norm(lapack.MaxRowSum, slices.Max(append(rowSums, 0)))
	norm(lapack.MaxColumnSum, slices.Max(append(colSums, 0)))
	norms, err := a.ColNorms()
	t.expect("len(ColNorms)", err, complex(float64(len(norms)), 0), complex(float64(t.N), 0))
	for j, got := range norms {
		t.expect("ColNorms", nil, complex(got, 0), complex(math.Sqrt(colSquares[j]), 0))
	}
}

// changed checks all arrays of A, after a call that should have applied f to its entries.
func (t *toolkit[T]) changed(call string, err error, f func(i, j int, z complex128) complex128) {
	t.note(call, err)
	old := t.a.entries
	t.a.entries = func(i, j int) complex128 { return f(i, j, old(i, j)) }
	probe := *t.a // a check changes the Operand of a plan's matrix
	t.note(call, probe.check(t.ctx))
}

func (t *toolkit[T]) update() {
	a := t.a.view
	alpha := dense.Narrow[T](t.Alpha)
	factors := make([]T, max(t.M, t.N))
	for i := range factors {
		factors[i] = dense.Narrow[T](t.input(4)(i, 0))
	}
	t.changed("ScaleRows", a.ScaleRows(factors[:t.M]), func(i, _ int, z complex128) complex128 { return z * dense.Widen(factors[i]) })
	t.changed("ScaleCols", a.ScaleCols(factors[:t.N]), func(_, j int, z complex128) complex128 { return z * dense.Widen(factors[j]) })
	t.changed("Scale", a.Scale(alpha), func(_, _ int, z complex128) complex128 { return z * dense.Widen(alpha) })
	t.changed("AddDiag", a.AddDiag(alpha), func(i, j int, z complex128) complex128 {
		if i == j {
			return z + dense.Widen(alpha)
		}
		return z
	})
	shift := func(i, j int, z complex128) complex128 { return 2*z + t.input(5)(i, j) }
	err := a.Apply(func(i, j int, x T) T { return dense.Narrow[T](shift(i, j, dense.Widen(x))) })
	t.changed("Apply", err, shift)
}

// copy takes A through a clone and a file into B.
func (t *toolkit[T]) copy() {
	clone, err := t.a.view.Clone()
	if err != nil {
		t.note("Clone", err)
		return
	}
	if !slices.Equal(heldOf(clone), heldOf(t.a.view)) {
		t.note("Clone", fmt.Errorf("%w: it gives this rank other elements", ErrWrong))
	}
	t.note("Save", clone.Save(t.Toolkit))
	t.note("Close", clone.Close())
	t.note("Load", t.b.view.Load(t.Toolkit))
	t.b.entries = t.a.entries
	t.note("Load", t.b.check(t.ctx))

	// The view itself is saved too, since the clone has no offset and no op.
	t.note("Save", t.a.view.Save(t.Toolkit))
	t.note("Scale", t.b.view.Scale(0))
	t.note("Load", t.b.view.Load(t.Toolkit))
	t.note("Save of a view", t.b.check(t.ctx))
}

// heldOf marks, column by column, the elements that this rank holds.
func heldOf[T layout.Scalar](m *cosma.Matrix[T]) []bool {
	height, width := m.Dims()
	held := make([]bool, height*width)
	mark := func(row, col, rows, cols int) {
		for j := col; j < col+cols; j++ {
			for i := row; i < row+rows; i++ {
				held[i+j*height] = true
			}
		}
	}
	for b := range m.Blocks() {
		mark(b.Row, b.Col, b.Rows, b.Cols)
	}
	for b := range m.DeviceBlocks() {
		mark(b.Row, b.Col, b.Rows, b.Cols)
	}
	return held
}
