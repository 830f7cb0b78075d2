package cases

import (
	"cmp"
	"errors"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/layout"
	"github.com/gocosma/gocosma/strategy"
)

// Routine is a routine that keeps to a triangle, with its flags. A case's C is the
// M×N result, which Trmm, Trsm and RedistributeTriangle call B. K is the depth of an update.
type Routine struct {
	Name  string
	Side  blas.Side
	Uplo  blas.Uplo
	Trans blas.Transpose
	Diag  blas.Diag
}

// Routines lists the names.
var Routines = []string{"Symm", "Hemm", "Syrk", "Herk", "Syr2k", "Her2k", "Trmm", "Trsm", "RedistributeTriangle"}

func (r Routine) isHermitian() bool  { return r.Name == "Hemm" || r.Name == "Herk" || r.Name == "Her2k" }
func (r Routine) isSymmetric() bool  { return r.Name == "Symm" || r.Name == "Hemm" }
func (r Routine) isRank2K() bool     { return r.Name == "Syr2k" || r.Name == "Her2k" }
func (r Routine) isUpdate() bool     { return r.Name == "Syrk" || r.Name == "Herk" || r.isRank2K() }
func (r Routine) isTriangular() bool { return r.Name == "Trmm" || r.Name == "Trsm" }

// RandomRoutine is [Random] for those routines.
func RandomRoutine(seed uint64, ranks int) Case { return randomRoutine(seed, ranks, 0) }

// LargeRoutine is [RandomRoutine] with a triangle of order 200 to 699, where Trmm and
// Trsm take several leaves. The other size stays small, and so the reference quick.
func LargeRoutine(seed uint64, ranks int) Case {
	order := 200 + rand.New(rand.NewPCG(seed, seed)).IntN(500)
	return randomRoutine(seed, ranks, order)
}

// randomRoutine gives the triangle an order, unless that is 0.
func randomRoutine(seed uint64, ranks, order int) Case {
	c := Random(seed, ranks)
	r := source{Rand: rand.New(rand.NewPCG(uint64(ranks), seed)), ranks: ranks}
	c.Move = false
	c.Steps = ""
	c.Routine = Routine{
		Name:  pick(r, Routines...),
		Side:  pick(r, blas.Left, blas.Right),
		Uplo:  pick(r, blas.Upper, blas.Lower),
		Trans: pick(r, blas.NoTrans, blas.Trans, blas.ConjTrans),
		Diag:  pick(r, blas.NonUnit, blas.Unit),
	}
	switch {
	case order == 0:
	case c.Routine.Name == "RedistributeTriangle":
		c.M, c.N = order+c.M, order+c.N
	case c.Routine.isUpdate() || c.Routine.Side == blas.Left:
		c.M = order
	default:
		c.N = order
	}
	if c.Routine.isUpdate() {
		c.N = c.M
		c.Routine.Trans = pick(r, blas.NoTrans, blas.Trans)
		if c.Routine.isHermitian() {
			c.Routine.Trans = pick(r, blas.NoTrans, blas.ConjTrans)
		}
	}
	bytes := 0
	for i, s := range c.shapes() {
		operand := []*Operand{&c.A, &c.B, &c.C}[i]
		*operand = Operand{}
		if !r.oneIn(5) {
			*operand = r.operand(s.rows, s.cols)
		}
		bytes += s.rows * s.cols * c.Kind.Size()
	}
	if r.oneIn(4) {
		c.align()
	}
	if c.Memory > 0 {
		c.Memory = int64(2048 + bytes*(1+r.IntN(2*ranks+2))/ranks)
	}
	return c
}

// Cyclic returns the case with all its matrices in square blocks on a grid of ranks.
func (c Case) Cyclic(block, gridRows, gridCols int) Case {
	for i, s := range c.shapes() {
		l := layout.BlockCyclic{Rows: s.rows, Cols: s.cols, BlockRows: block, BlockCols: block, GridRows: gridRows, GridCols: gridCols}
		[]*Operand{&c.A, &c.B, &c.C}[i].Layout = l
	}
	return c
}

type shape struct{ rows, cols int }

// shapes returns those of A, B and C. A routine that takes no B gets an empty one.
func (c Case) shapes() [3]shape {
	r := c.Routine
	var b shape
	result := shape{rows: c.M, cols: c.N}
	a := result
	switch {
	case r.isUpdate() && r.Trans == blas.NoTrans:
		a = shape{rows: c.M, cols: c.K}
	case r.isUpdate():
		a = shape{rows: c.K, cols: c.M}
	case r.Name == "RedistributeTriangle":
	case r.Side == blas.Left:
		a = shape{rows: c.M, cols: c.M}
	default:
		a = shape{rows: c.N, cols: c.N}
	}
	if r.isSymmetric() {
		b = result
	}
	if r.isRank2K() {
		b = a
	}
	return [...]shape{a, b, result}
}

func runRoutine[T layout.Scalar](c Case, ctx *cosma.Context) (err error) {
	c.Alpha = dense.Widen(dense.Narrow[T](c.Alpha))
	c.Beta = dense.Widen(dense.Narrow[T](c.Beta))
	if c.Routine.Name == "Herk" {
		c.Alpha = complex(real(c.Alpha), 0)
	}
	if c.Routine.isUpdate() && c.Routine.isHermitian() {
		c.Beta = complex(real(c.Beta), 0)
	}
	p := c.problem()
	shapes := c.shapes()
	x := operands[T]{
		a: &matrix[T]{Operand: c.A, name: "A", entries: p.a},
		b: &matrix[T]{Operand: c.B, name: "B", entries: p.b},
		c: &matrix[T]{Operand: c.C, name: "C", entries: p.before},
	}
	defer func() {
		for _, m := range x.all() {
			err = cmp.Or(err, m.own.Close())
		}
	}()
	for i, m := range x.all() {
		m.rows, m.cols = shapes[i].rows, shapes[i].cols
		if err := m.fillAnyLayout(ctx); err != nil {
			return err
		}
	}

	err = call(c, ctx, x.a.view, x.b.view, x.c.view)
	if c.AfterCall != nil {
		c.AfterCall(ctx.Last())
	}
	switch {
	case err == nil:
		x.c.entries = p.after
	case !ctx.Last().Started: // the result must be as it was
	case errors.Is(err, strategy.ErrMemory):
		return errors.Join(ErrWrong, err) // no refusal may come so late
	default:
		return err // the result may hold anything
	}
	for _, m := range x.all() {
		err = errors.Join(err, m.check(ctx))
	}
	return err
}

// fillAnyLayout is fill, after taking a matrix without a layout from a plan of its own.
func (m *matrix[T]) fillAnyLayout(ctx *cosma.Context) error {
	if m.Layout != nil {
		return m.fill(ctx)
	}
	const across = 9
	var options []cosma.PlanOption
	if m.OnDevice {
		options = append(options, cosma.OnDevice())
	}
	onTwoRanks := cosma.WithSteps("pn2")
	plan, err := cosma.NewPlan[T](ctx, m.rows, across, m.cols, append(options, onTwoRanks)...)
	if err != nil { // the matrix is empty, or only one rank works
		plan, err = cosma.NewPlan[T](ctx, m.rows, across, m.cols, options...)
	}
	if err != nil {
		return err
	}
	a, b, c, err := plan.NewMatrices()
	if err != nil {
		return err
	}
	m.own = a
	return errors.Join(b.Close(), c.Close(), m.fill(ctx))
}

func call[T layout.Scalar](c Case, ctx *cosma.Context, a, b, result *cosma.Matrix[T]) error {
	r := c.Routine
	alpha, beta := dense.Narrow[T](c.Alpha), dense.Narrow[T](c.Beta)
	switch r.Name {
	case "Symm":
		return cosma.Symm(ctx, r.Side, r.Uplo, alpha, a, b, beta, result)
	case "Hemm":
		return cosma.Hemm(ctx, r.Side, r.Uplo, alpha, a, b, beta, result)
	case "Syrk":
		return cosma.Syrk(ctx, r.Uplo, r.Trans, alpha, a, beta, result)
	case "Herk":
		return cosma.Herk(ctx, r.Uplo, r.Trans, real(c.Alpha), a, real(c.Beta), result)
	case "Syr2k":
		return cosma.Syr2k(ctx, r.Uplo, r.Trans, alpha, a, b, beta, result)
	case "Her2k":
		return cosma.Her2k(ctx, r.Uplo, r.Trans, alpha, a, b, real(c.Beta), result)
	case "Trmm":
		return cosma.Trmm(ctx, r.Side, r.Uplo, r.Trans, r.Diag, alpha, a, result)
	case "Trsm":
		return cosma.Trsm(ctx, r.Side, r.Uplo, r.Trans, r.Diag, alpha, a, result)
	}
	return cosma.RedistributeTriangle(ctx, r.Uplo, alpha, a, beta, result)
}
