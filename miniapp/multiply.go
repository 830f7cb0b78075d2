package main

import (
	"fmt"
	"time"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/cli"
	"github.com/gocosma/gocosma/internal/cli/level3"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/verify"
	"github.com/gocosma/gocosma/layout"
)

// product is a problem being solved in type T.
type product[T dense.Scalar] struct {
	*problem
	job     *job
	report  *report
	ctx     *cosma.Context
	plan    *cosma.Plan[T]
	A, B, C operand[T]
}

// operand is a matrix with its source. The op that the user asked for is
// applied either as the source is read, or as a view when it is multiplied.
type operand[T dense.Scalar] struct {
	matrix         *cosma.Matrix[T]
	source         source
	readOp, viewOp dense.Op
}

// view returns the operand as it is multiplied.
func (o operand[T]) view() *cosma.Matrix[T] { return viewOf(o.matrix, o.viewOp) }

// viewOf returns op(m).
func viewOf[T dense.Scalar](m *cosma.Matrix[T], op dense.Op) *cosma.Matrix[T] {
	switch op {
	case dense.Trans:
		return m.T()
	case dense.ConjTrans:
		return m.H()
	}
	return m
}

// multiply plans, runs, checks and saves a product, as far as it is asked to.
// Its matrices last until the context is closed.
func multiply[T dense.Scalar](j *job, ctx *cosma.Context, problem *problem, r *report) error {
	p := &product[T]{
		problem: problem,
		job:     j,
		report:  r,
		ctx:     ctx,
		A:       operand[T]{source: problem.a},
		B:       operand[T]{source: problem.b},
		C:       operand[T]{source: problem.c},
	}
	if p.routine != level3.Gemm {
		return p.runRoutine()
	}
	if err := p.makePlan(); err != nil {
		return err
	}
	if j.options.planOnly {
		return nil
	}
	stages := []func() error{p.tryOutput, p.allocate, p.loadInputs, p.repeatProduct, p.checkProduct, p.save}
	return inTurn(stages...)
}

// inTurn runs stages until one fails.
func inTurn(stages ...func() error) error {
	for _, stage := range stages {
		if err := stage(); err != nil {
			return err
		}
	}
	return nil
}

// makePlan plans the product, and prints the plan.
func (p *product[T]) makePlan() (err error) {
	p.job.progress.show("planning")
	if p.blockCyclic() {
		p.A.viewOp, p.B.viewOp = p.ops.A, p.ops.B
		p.plan, err = p.planBlockCyclic()
	} else {
		p.A.readOp, p.B.readOp = p.ops.A, p.ops.B
		p.plan, err = p.planNative(p.job.options.steps)
	}
	if err != nil {
		return err
	}
	p.report.addPlan(p.plan.Report())
	if p.job.options.given("schedule") {
		if err := p.job.onRoot(p.addSchedule); err != nil {
			return err
		}
	}
	p.job.printPlan(p.report)
	return nil
}

// addSchedule adds to the report the schedule that --schedule asks for.
func (p *product[T]) addSchedule() error {
	rank := p.job.options.schedule
	text, err := p.plan.Schedule(rank)
	if err == nil {
		p.report.addSchedule(rank, text)
	}
	return err
}

func (p *product[T]) planNative(steps string) (*cosma.Plan[T], error) {
	return cosma.NewPlan[T](p.ctx, p.m, p.n, p.k, p.planOptions(steps)...)
}

func (p *product[T]) planOptions(steps string) []cosma.PlanOption {
	options := []cosma.PlanOption{cosma.WithSteps(steps)}
	if p.job.options.onDevice {
		options = append(options, cosma.OnDevice())
	}
	return options
}

// planBlockCyclic makes the matrices as well, since this plan depends on them.
func (p *product[T]) planBlockCyclic() (*cosma.Plan[T], error) {
	// A native plan needs no matrices, so it can refuse a product that would fit in
	// no layout before any is allocated.
	if _, err := p.planNative(""); err != nil {
		return nil, err
	}
	if err := p.ctx.Trim(); err != nil {
		return nil, err
	}
	o := p.job.options
	if err := p.allocateBlockCyclic(&p.A, p.m, p.k, o.blockA); err != nil {
		return nil, err
	}
	if err := p.allocateBlockCyclic(&p.B, p.k, p.n, o.blockB); err != nil {
		return nil, err
	}
	if err := p.allocateBlockCyclic(&p.C, p.m, p.n, o.blockC); err != nil {
		return nil, err
	}
	return cosma.PlanFor(p.ctx, p.A.view(), p.B.view(), p.C.matrix, cosma.WithSteps(o.steps))
}

// allocateBlockCyclic makes the matrix of an operand whose view is rows×cols.
func (p *product[T]) allocateBlockCyclic(o *operand[T], rows, cols int, block cli.Pair) (err error) {
	l := layout.BlockCyclic{BlockRows: block.Rows, BlockCols: block.Cols, GridRows: p.grid.Rows, GridCols: p.grid.Cols}
	l.Rows, l.Cols = dense.Orient(o.viewOp, rows, cols)
	if p.job.options.onDevice {
		o.matrix, err = cosma.NewDeviceMatrix[T](p.ctx, l)
	} else {
		o.matrix, err = cosma.NewMatrix[T](p.ctx, l)
	}
	return err
}

// allocate makes the matrices of the native layout. Block-cyclic ones exist already.
func (p *product[T]) allocate() (err error) {
	if p.blockCyclic() {
		return nil
	}
	p.job.progress.show("allocating")
	p.A.matrix, p.B.matrix, p.C.matrix, err = p.plan.NewMatrices()
	return err
}

func (p *product[T]) loadInputs() error {
	p.job.progress.show("filling A")
	if err := p.load(p.A); err != nil {
		return err
	}
	p.job.progress.show("filling B")
	return p.load(p.B)
}

// warmUpRun is the number of the run before the timed ones, which count from 1.
const warmUpRun = 0

func (p *product[T]) repeatProduct() error {
	a, b := p.A.view(), p.B.view()
	alpha, beta := dense.Narrow[T](p.alpha), dense.Narrow[T](p.beta)
	return p.repeat(work{
		run:          func() error { return p.plan.Multiply(alpha, a, b, beta, p.C.matrix) },
		readsResult:  p.beta != 0,
		multiplyAdds: float64(p.m) * float64(p.n) * float64(p.k),
	})
}

// work is what is timed.
type work struct {
	run func() error
	// readsResult is set if each run needs the result as it was before the first.
	readsResult  bool
	multiplyAdds float64
}

// repeat makes the warm-up and the timed runs.
func (p *product[T]) repeat(w work) error {
	var last time.Duration
	for run := range p.repetitions + 1 {
		if run == warmUpRun && !p.warmUp {
			continue
		}
		// A checked run must not be able to pass on the result of an earlier one.
		checked := p.test && run == p.repetitions
		if w.readsResult || checked {
			if err := p.load(p.C); err != nil {
				return err
			}
		}
		p.job.progress.show(describeRun(run, p.repetitions, last))
		elapsed, err := p.timeOne(w.run)
		if err != nil {
			return err
		}
		if run == warmUpRun {
			p.report.WarmUp = milliseconds(elapsed)
		} else {
			p.report.Times = append(p.report.Times, milliseconds(elapsed))
		}
		last = elapsed
	}
	p.report.addRate(p.kind.Flops() * w.multiplyAdds)
	return p.tallyEmulation()
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// describeRun returns the progress line of a run, given the time of the one before, if any.
func describeRun(run, runs int, last time.Duration) string {
	switch {
	case run == warmUpRun:
		return "warming up"
	case last == 0:
		return "multiplying"
	}
	remaining := last * time.Duration(runs-run+1)
	return fmt.Sprintf("run %d of %d, about %v to go", run, runs, remaining.Round(time.Second))
}

// timeOne returns the slowest rank's time for one run.
func (p *product[T]) timeOne(run func() error) (time.Duration, error) {
	if err := comm.Barrier(p.job.world); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := run(); err != nil {
		return 0, err
	}
	return comm.AllReduce(p.job.world, time.Since(start), comm.Max)
}

func (p *product[T]) checkProduct() error {
	return p.check(func() error {
		claim, err := p.claim()
		if err != nil {
			return err
		}
		claim.Arithmetic = p.report.arithmetic()
		return verify.Check(p.job.world, claim)
	})
}

// check verifies the last run's result, with --test.
func (p *product[T]) check(verdict func() error) error {
	if !p.test {
		return nil
	}
	p.job.progress.show("checking")
	err := verdict()
	correct := err == nil
	if correct || isMismatch(err) { // any other error leaves the question open
		p.report.Correct = &correct
	}
	return err
}
