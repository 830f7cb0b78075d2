package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/cli"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/verify"
	"github.com/gocosma/gocosma/internal/wire"
	"github.com/gocosma/gocosma/layout"
)

// product is a problem being solved in type T.
type product[T dense.Scalar] struct {
	job *job
	*problem
	ctx     *cosma.Context
	planned *cosma.Plan[T]
	A, B, C operand[T]
}

// operand is a matrix with its source. The op that the user asked for is
// applied either as the source is read, or as a view when it is multiplied.
type operand[T dense.Scalar] struct {
	*cosma.Matrix[T]
	source
	readOp, viewOp dense.Op
}

func (o operand[T]) view() *cosma.Matrix[T] {
	switch o.viewOp {
	case dense.Trans:
		return o.T()
	case dense.ConjTrans:
		return o.H()
	}
	return o.Matrix
}

// multiply plans, runs, checks and saves a product, as far as it is asked to.
// Its matrices last until the context is closed.
func multiply[T dense.Scalar](j *job, ctx *cosma.Context, problem *problem, r *report) error {
	p := &product[T]{job: j, problem: problem, ctx: ctx}
	p.A.source, p.B.source, p.C.source = problem.a, problem.b, problem.c
	steps := []func(*report) error{p.makePlan, p.tryOutput, p.allocate, p.loadInputs, p.repeat, p.check, p.save}
	if j.plan {
		steps = steps[:1]
	}
	for _, step := range steps {
		if err := step(r); err != nil {
			return err
		}
	}
	return nil
}

func (p *product[T]) makePlan(r *report) (err error) {
	p.job.progress.show("planning")
	if p.blockCyclic() {
		p.planned, err = p.planBlockCyclic()
	} else {
		p.A.readOp, p.B.readOp = p.ops.A, p.ops.B
		p.planned, err = p.planNative(p.job.steps)
	}
	if err == nil {
		r.addPlan(p.planned.Report())
		p.job.printPlan(r)
	}
	return err
}

func (p *product[T]) planNative(steps string) (*cosma.Plan[T], error) {
	options := []cosma.PlanOption{cosma.WithSteps(steps)}
	if p.job.onDevice {
		options = append(options, cosma.OnDevice())
	}
	return cosma.NewPlan[T](p.ctx, p.m, p.n, p.k, options...)
}

// planBlockCyclic makes the matrices first, since this plan follows them. The
// native plan can refuse earlier what would fit in no layout.
func (p *product[T]) planBlockCyclic() (plan *cosma.Plan[T], err error) {
	if _, err := p.planNative(""); err != nil {
		return nil, err
	}
	if err := p.ctx.Trim(); err != nil {
		return nil, err
	}
	newMatrix := cosma.NewMatrix[T]
	if p.job.onDevice {
		newMatrix = cosma.NewDeviceMatrix[T]
	}
	p.A.viewOp, p.B.viewOp = p.ops.A, p.ops.B
	for _, m := range []struct {
		*operand[T]
		rows, cols int
		block      cli.Pair
	}{{&p.A, p.m, p.k, p.job.blockA}, {&p.B, p.k, p.n, p.job.blockB}, {&p.C, p.m, p.n, p.job.blockC}} {
		l := layout.BlockCyclic{BlockRows: m.block.Rows, BlockCols: m.block.Cols, GridRows: p.grid.Rows, GridCols: p.grid.Cols}
		l.Rows, l.Cols = dense.Orient(m.viewOp, m.rows, m.cols)
		if m.Matrix, err = newMatrix(p.ctx, l); err != nil {
			return nil, err
		}
	}
	return cosma.PlanFor(p.ctx, p.A.view(), p.B.view(), p.C.Matrix, cosma.WithSteps(p.job.steps))
}

func (p *product[T]) allocate(*report) (err error) {
	if !p.blockCyclic() {
		p.job.progress.show("allocating")
		p.A.Matrix, p.B.Matrix, p.C.Matrix, err = p.planned.NewMatrices()
	}
	return err
}

func (p *product[T]) loadInputs(*report) error {
	p.job.progress.show("filling A")
	if err := p.load(p.A); err != nil {
		return err
	}
	p.job.progress.show("filling B")
	return p.load(p.B)
}

// repeat runs the warm-up and the timed products.
func (p *product[T]) repeat(r *report) error {
	var last time.Duration
	for run := range p.repetitions + 1 {
		if run == 0 && !p.warmUp {
			continue
		}
		// A checked run must not be able to pass on the result of an earlier one.
		if p.beta != 0 || p.test && run == p.repetitions {
			if err := p.load(p.C); err != nil {
				return err
			}
		}
		p.job.progress.show(describeRun(run, p.repetitions, last))
		var err error
		if last, err = p.timeOne(); err != nil {
			return err
		}
		r.addTime(run == 0, last)
	}
	r.addRate(p.kind.Flops() * float64(p.m) * float64(p.n) * float64(p.k))
	return nil
}

func describeRun(run, runs int, last time.Duration) string {
	switch {
	case run == 0:
		return "warming up"
	case last == 0:
		return "multiplying"
	}
	return fmt.Sprintf("run %d of %d, about %v to go", run, runs, (last * time.Duration(runs-run+1)).Round(time.Second))
}

// timeOne returns the slowest rank's time for one product.
func (p *product[T]) timeOne() (time.Duration, error) {
	a, b := p.A.view(), p.B.view()
	if err := p.job.conn.Check("starting the clock", nil); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := p.planned.Multiply(dense.Narrow[T](p.alpha), a, b, dense.Narrow[T](p.beta), p.C.Matrix); err != nil {
		return 0, err
	}
	slowest := int64(time.Since(start))
	err := p.job.conn.Agree(wire.Ballot{Step: "stopping the clock"}, wire.Max(&slowest))
	return time.Duration(slowest), err
}

func (p *product[T]) check(r *report) error {
	if !p.test {
		return nil
	}
	p.job.progress.show("checking")
	claim, err := p.claim()
	if err != nil {
		return err
	}
	err = verify.Check(p.job.conn, claim)
	if correct := err == nil; correct || errors.As(err, new(*verify.Mismatch)) {
		r.Correct = &correct
	}
	return err
}
