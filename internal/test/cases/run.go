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
	own := []cosma.Option{
		cosma.WithSharedMemory(!c.NoSharing),
		cosma.WithOverlap(!c.NoOverlap),
		cosma.WithMemory(c.Memory),
		cosma.WithLinkRate(c.LinkRate),
		cosma.WithFlopRate(c.FlopRate),
	}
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
	runners := map[dense.Kind]func(Case, *cosma.Context) error{
		dense.Float32:    run[float32],
		dense.Float64:    run[float64],
		dense.Complex64:  run[complex64],
		dense.Complex128: run[complex128],
	}
	err := runners[c.Kind](c, ctx)
	refused := c.Memory > 0 && errors.Is(err, strategy.ErrMemory)
	if refused && !errors.Is(err, ErrWrong) {
		return nil
	}
	return err
}

// input returns integers from -4 to 4, so that every result is exact. Each salt gives others.
func (c Case) input(salt int) entries {
	return func(i, j int) complex128 {
		hash := uint32((i*73856093)^(j*19349663)^(salt*83492791)) * 2654435761
		re := float64((hash>>8)%9) - 4
		if !c.Kind.IsComplex() {
			return complex(re, 0)
		}
		im := float64((hash>>16)%9) - 4
		return complex(re, im)
	}
}

// unreadable is the entries of an operand that must not be read.
func unreadable(_, _ int) complex128 { return complex(math.NaN(), 0) }

// reference returns the entries of the result.
func (c Case) reference(alpha, beta complex128, a, b, old entries) entries {
	return func(i, j int) complex128 {
		var sum complex128
		switch {
		case alpha == 0: // A and B are not read
		case c.Move:
			sum = a(i, j)
		default:
			for l := range c.K {
				sum += a(i, l) * b(l, j)
			}
		}
		if beta == 0 {
			return alpha * sum
		}
		return alpha*sum + beta*old(i, j)
	}
}

// operands is the three matrices of a run.
type operands[T layout.Scalar] struct{ a, b, c *matrix[T] }

func (x operands[T]) all() []*matrix[T] { return []*matrix[T]{x.a, x.b, x.c} }

func run[T layout.Scalar](c Case, ctx *cosma.Context) (err error) {
	if c.Routine.Name != "" {
		return runRoutine[T](c, ctx)
	}
	if c.Toolkit != "" {
		return runToolkit[T](c, ctx)
	}
	alpha, beta := dense.Narrow[T](c.Alpha), dense.Narrow[T](c.Beta)
	x := operands[T]{
		a: &matrix[T]{Operand: c.A, name: "A", rows: c.M, cols: c.K, entries: c.input(1)},
		b: &matrix[T]{Operand: c.B, name: "B", rows: c.K, cols: c.N, entries: c.input(2)},
		c: &matrix[T]{Operand: c.C, name: "C", rows: c.M, cols: c.N, entries: c.input(3)},
	}
	if alpha == 0 {
		x.a.entries = unreadable
		x.b.entries = unreadable
	}
	if beta == 0 {
		x.c.entries = unreadable
	}
	defer func() {
		for _, m := range x.all() {
			err = cmp.Or(err, m.own.Close())
		}
	}()

	plan, err := prepare(c, ctx, x)
	if err != nil {
		return err
	}
	if c.Move {
		err = cosma.Redistribute(ctx, alpha, x.a.view, beta, x.c.view)
	} else {
		err = plan.Multiply(alpha, x.a.view, x.b.view, beta, x.c.view)
	}
	if c.AfterCall != nil {
		c.AfterCall(ctx.Last())
	}
	if err != nil && ctx.Last().Started {
		return err // C may hold anything
	}

	// A call that was refused must have left C as it was. No call changes A or B.
	if err == nil {
		x.c.entries = c.reference(dense.Widen(alpha), dense.Widen(beta), x.a.entries, x.b.entries, x.c.entries)
	}
	for _, m := range x.all() {
		err = errors.Join(err, m.check(ctx))
	}
	return err
}

// prepare makes and fills the matrices, and plans their product. A Move needs no plan.
func prepare[T layout.Scalar](c Case, ctx *cosma.Context, x operands[T]) (plan *cosma.Plan[T], err error) {
	options := []cosma.PlanOption{cosma.WithSteps(c.Steps)}

	// If an operand is to have the plan's own layout, the plan comes before the matrices.
	planComesFirst := c.A.Layout == nil || c.C.Layout == nil || (c.B.Layout == nil && !c.Move)
	if planComesFirst {
		if c.C.OnDevice {
			options = append(options, cosma.OnDevice())
		}
		plan, err = cosma.NewPlan[T](ctx, c.M, c.N, c.K, options...)
		if err != nil {
			return nil, err
		}
		x.a.own, x.b.own, x.c.own, err = plan.NewMatrices()
		if err != nil {
			return nil, err
		}
	}
	for _, m := range x.all() {
		if err := m.fill(ctx); err != nil {
			return nil, err
		}
	}
	if c.Move {
		return plan, nil
	}
	if !planComesFirst {
		plan, err = cosma.PlanFor(ctx, x.a.view, x.b.view, x.c.view, options...)
		if err != nil {
			return nil, err
		}
	}
	if c.OnPlan != nil {
		c.OnPlan(plan.Report())
	}
	if c.Memory > 0 && plan.Report().Memory > c.Memory {
		return nil, fmt.Errorf("%w: the plan takes %d bytes under a cap of %d", ErrWrong, plan.Report().Memory, c.Memory)
	}
	return plan, nil
}
