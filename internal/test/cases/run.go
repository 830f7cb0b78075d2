package cases

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/layout"
	"github.com/gocosma/gocosma/strategy"
)

// ErrWrong is wrapped by the error for a wrong result, as opposed to a failed call.
var ErrWrong = errors.New("wrong result")

// Run runs the case on a new context. It is collective, but only the ranks that
// find a wrong result report it. A refusal for want of memory passes if it has
// changed nothing.
func (c Case) Run(ranks comm.Comm, options ...cosma.Option) error {
	own := []cosma.Option{cosma.WithSharedMemory(!c.NoSharing), cosma.WithOverlap(!c.NoOverlap), cosma.WithMemory(c.Memory)}
	if c.Nodes != nil {
		own = append(own, cosma.WithNode(fmt.Sprint(c.Nodes[ranks.Rank()])))
	}
	ctx, err := cosma.New(ranks, append(own, options...)...)
	if err != nil {
		return err
	}
	return cmp.Or(c.RunOn(ctx), ctx.Close())
}

// RunOn is Run on an existing context, whose settings stand.
func (c Case) RunOn(ctx *cosma.Context) error {
	err := map[dense.Kind]func(Case, *cosma.Context) error{
		dense.Float32: run[float32], dense.Float64: run[float64], dense.Complex64: run[complex64], dense.Complex128: run[complex128],
	}[c.Kind](c, ctx)
	if c.Memory > 0 && errors.Is(err, strategy.ErrMemory) && !errors.Is(err, ErrWrong) {
		return nil
	}
	return err
}

// input returns small integers, so that every result is exact, or NaN if the
// operand must not be read.
func (c Case) input(salt int, read bool) entries {
	return func(i, j int) complex128 {
		h := uint32((i*73856093)^(j*19349663)^(salt*83492791)) * 2654435761
		switch {
		case !read:
			return complex(math.NaN(), 0)
		case c.Kind.IsComplex():
			return complex(float64(h>>8%9)-4, float64(h>>16%9)-4)
		}
		return complex(float64(h>>8%9)-4, 0)
	}
}

// reference returns the entries of the result.
func (c Case) reference(alpha, beta complex128, a, b, old entries) entries {
	return func(i, j int) (sum complex128) {
		if alpha != 0 && c.Move {
			sum = a(i, j)
		}
		for l := 0; alpha != 0 && !c.Move && l < c.K; l++ {
			sum += a(i, l) * b(l, j)
		}
		if beta == 0 {
			return alpha * sum
		}
		return alpha*sum + beta*old(i, j)
	}
}

func run[T layout.Scalar](c Case, ctx *cosma.Context) (err error) {
	alpha, beta := dense.Narrow[T](c.Alpha), dense.Narrow[T](c.Beta)
	x := [3]*matrix[T]{
		{Operand: c.A, name: "A", rows: c.M, cols: c.K, entries: c.input(1, alpha != 0)},
		{Operand: c.B, name: "B", rows: c.K, cols: c.N, entries: c.input(2, alpha != 0)},
		{Operand: c.C, name: "C", rows: c.M, cols: c.N, entries: c.input(3, beta != 0)},
	}
	defer func() {
		for _, m := range x {
			err = cmp.Or(err, m.own.Close())
		}
	}()
	plan, err := prepare(c, ctx, x)
	if err != nil {
		return err
	}
	if c.Move {
		err = cosma.Redistribute(ctx, alpha, x[0].view, beta, x[2].view)
	} else {
		err = plan.Multiply(alpha, x[0].view, x[1].view, beta, x[2].view)
	}
	if err == nil {
		x[2].entries = c.reference(dense.Widen(alpha), dense.Widen(beta), x[0].entries, x[1].entries, x[2].entries)
	} else if ctx.Last().Started {
		return err
	}
	for _, m := range x {
		err = errors.Join(err, m.check(ctx))
	}
	return err
}

// prepare makes and fills the matrices, and plans their product.
func prepare[T layout.Scalar](c Case, ctx *cosma.Context, x [3]*matrix[T]) (plan *cosma.Plan[T], err error) {
	options := []cosma.PlanOption{cosma.WithSteps(c.Steps)}
	if c.A.Layout == nil || c.C.Layout == nil || c.B.Layout == nil && !c.Move {
		if c.C.OnDevice {
			options = append(options, cosma.OnDevice())
		}
		if plan, err = cosma.NewPlan[T](ctx, c.M, c.N, c.K, options...); err != nil {
			return nil, err
		}
		if x[0].own, x[1].own, x[2].own, err = plan.NewMatrices(); err != nil {
			return nil, err
		}
	}
	for _, m := range x {
		if err := m.fill(ctx); err != nil {
			return nil, err
		}
	}
	if plan == nil && !c.Move {
		plan, err = cosma.PlanFor(ctx, x[0].view, x[1].view, x[2].view, options...)
	}
	if err == nil && !c.Move && c.Memory > 0 && plan.Report().Memory > c.Memory {
		err = fmt.Errorf("%w: the plan takes %d bytes under a cap of %d", ErrWrong, plan.Report().Memory, c.Memory)
	}
	return plan, err
}

// matrix is an operand in a run.
type matrix[T layout.Scalar] struct {
	Operand
	name       string
	rows, cols int
	entries    entries // as they should be now
	held       []holding[T]
	// wrapped is the held arrays, own is the library's memory, and view is the operand.
	wrapped, own, view *cosma.Matrix[T]
}

func (m *matrix[T]) fill(ctx *cosma.Context) (err error) {
	if m.Layout == nil {
		if m.view = m.own; m.own == nil {
			return nil
		}
		return m.own.Fill(func(i, j int) T { return dense.Narrow[T](m.entries(i, j)) })
	}
	m.held = holdings[T](m.Operand, ctx.Rank())
	var arrays []layout.Array[T]
	for _, h := range m.held {
		h.set(m.Operand, m.rows, m.cols, m.entries)
		arrays = append(arrays, h.Array)
	}
	m.wrapped = cosma.Wrap(ctx, m.Layout, arrays...)
	if m.view = m.wrapped; m.OnDevice {
		if err = m.own.Close(); err == nil {
			m.own, err = cosma.NewDeviceMatrix[T](ctx, m.Layout)
		}
		if m.view = m.own; err == nil {
			err = cosma.Redistribute(ctx, 1, m.wrapped, 0, m.own)
		}
	}
	rows, cols := dense.Orient(m.Op, m.rows, m.cols)
	if m.view = m.view.Sub(m.Row, m.Col, rows, cols); m.Op == dense.Trans {
		m.view = m.view.T()
	} else if m.Op == dense.ConjTrans {
		m.view = m.view.H()
	}
	return err
}

// check compares all of the rank's arrays with what they should hold.
func (m *matrix[T]) check(ctx *cosma.Context) (err error) {
	got := m.held
	switch {
	case m.view == nil:
		return nil
	case m.Layout == nil:
		var whole layout.Array[T]
		if whole, err = m.own.Gather(0); err != nil {
			return err
		}
		m.Operand, got = Operand{Layout: layout.Single(m.rows, m.cols, 0)}, []holding[T]{{Array: whole}}
	case m.OnDevice:
		if err := cosma.Redistribute(ctx, 1, m.own, 0, m.wrapped); err != nil {
			return err
		}
	}
	for i, want := range holdings[T](m.Operand, ctx.Rank()) {
		want.set(m.Operand, m.rows, m.cols, m.entries)
		err = cmp.Or(err, compare(m.name, got[i].Data, want.Data))
	}
	return err
}
