// Package paper plans a product for a machine that need not exist, and reads what
// the product would cost from the schedules that its ranks would run.
package paper

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/compile"
	"github.com/gocosma/gocosma/internal/engine/fit"
	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/internal/plan"
	"github.com/gocosma/gocosma/internal/plan/grid"
	"github.com/gocosma/gocosma/internal/simgrid"
	"github.com/gocosma/gocosma/layout"
)

// Job is a product and the machine that would compute it.
type Job struct {
	Product plan.Product
	// Cyclic is the layouts of the matrices, or nil for the native ones.
	Cyclic  *Cyclic
	Machine machine.Paper
	// Memory is the cap on a rank's host memory, or 0 for none.
	Memory  int64
	Overlap bool
	// Emulates says that GPUs may emulate.
	Emulates bool
}

// Cyclic is block-cyclic layouts of A, B and C on one process grid.
type Cyclic struct {
	ProcessGrid Shape
	// Blocks holds the block size of each matrix as it is stored, before its op.
	Blocks   [dist.Names]Shape
	OpA, OpB dense.Op
}

// Shape is the size of a block or of a process grid.
type Shape struct{ Rows, Cols int }

// Plan is a job that has been planned.
type Plan struct {
	Summary plan.Summary

	job        Job
	conditions plan.Conditions
	planned    *plan.Plan
	operands   map[int]int64 // the bytes that each rank holds on the host
	survey     *Survey       // once it has been made
}

// ErrTooLarge is wrapped by the error for a job whose schedules would take too long
// to make, or too much memory. [Job.ClosedForm] has no such limit.
var ErrTooLarge = errors.New("too large")

// New plans a job as its ranks would. It gives up on one whose schedules need more
// than the given effort.
func New(job Job, effort Effort) (*Plan, error) {
	if err := grid.CheckSize(job.Product.Size); err != nil {
		return nil, err
	}
	if job.Machine.Ranks > effort.ranks {
		return nil, fmt.Errorf("a plan of %d ranks is %w", job.Machine.Ranks, ErrTooLarge)
	}
	m := machine.OnPaper(job.Machine)
	p := &Plan{
		job:        job,
		conditions: plan.Conditions{Machine: &m, Limit: m.Limit(job.Memory), OnGPU: job.Machine.HasGPUs, Emulates: job.Emulates, Overlap: job.Overlap},
	}
	task, err := job.task(p.conditions)
	if err != nil {
		return nil, err
	}
	planningBytes := task.PlanningBytes(job.Machine.Ranks)
	if planningBytes > effort.planningBytes {
		return nil, fmt.Errorf("the list of the layouts' blocks is %w", ErrTooLarge)
	}
	p.operands = task.HostBytes()
	budget := fit.NewBudget(p.conditions.Limit, p.operands)
	if err := cmp.Or(budget.CheckOperands(), budget.CheckPlanning(planningBytes)); err != nil {
		return nil, err
	}
	p.planned, err = plan.New(task, p.conditions)
	if err != nil {
		return nil, err
	}
	if err := budget.CheckPlanning(planningBytes + p.planned.StepBytes()); err != nil {
		return nil, err
	}
	effort.planningBytes -= planningBytes
	if err := p.fitCap(&budget, effort); err != nil {
		return nil, err
	}
	return p, nil
}

// task describes the job's product to the planner.
func (j Job) task(c plan.Conditions) (plan.Task, error) {
	request := plan.Request{Prefix: j.Product.Prefix}
	if j.Cyclic == nil {
		var err error
		request.Native, err = plan.NewNative(j.Product, c)
		if err != nil {
			return plan.Task{}, err
		}
		return request.Task(), nil
	}
	var operands [dist.Names]dist.Operand
	for name := range dist.Names {
		stored, op := j.layoutOf(name)
		d, err := matrix.Distribution(stored, j.Machine.Ranks)
		if err != nil {
			return plan.Task{}, fmt.Errorf("%v: %w", name, err)
		}
		operands[name] = dist.Whole(d)
		operands[name].Op = op
		operands[name].OnDevice = j.Product.OnDevice
	}
	task := plan.Task{Operation: plan.Scale, Kind: j.Product.Kind, C: operands[dist.C], Request: request}
	if !j.Product.Size.IsEmpty() {
		task.Operation = plan.Multiply
		task.A = operands[dist.A]
		task.B = operands[dist.B]
	}
	return task, nil
}

// layoutOf returns how a block-cyclic matrix is stored, and the op that is applied to it.
func (j Job) layoutOf(name dist.Name) (layout.BlockCyclic, dense.Op) {
	size, c := j.Product.Size, j.Cyclic
	op := dense.NoTrans
	l := layout.BlockCyclic{
		BlockRows: c.Blocks[name].Rows, BlockCols: c.Blocks[name].Cols,
		GridRows: c.ProcessGrid.Rows, GridCols: c.ProcessGrid.Cols,
	}
	switch name {
	case dist.A:
		op = c.OpA
		l.Rows, l.Cols = dense.Orient(op, size.M, size.K)
	case dist.B:
		op = c.OpB
		l.Rows, l.Cols = dense.Orient(op, size.K, size.N)
	case dist.C:
		l.Rows, l.Cols = size.M, size.N
	}
	if op == dense.ConjTrans && !j.Product.Kind.IsComplex() {
		op = dense.Trans
	}
	return l, op
}

// fitCap takes more steps until the schedules fit the cap, as the engine does.
func (p *Plan) fitCap(budget *fit.Budget, effort Effort) error {
	var search fit.Search
	for p.planned != nil {
		p.summarize()
		if p.work() > effort.work || p.planned.StepBytes() > effort.planningBytes {
			return fmt.Errorf("a plan of %d ranks and %d rounds is %w", p.job.Machine.Ranks, p.Summary.Steps.Volume(), ErrTooLarge)
		}
		if !budget.Limit.IsCap {
			return nil
		}
		t := p.tallyWithin(budget)
		if !t.isCutShort && t.Memory <= p.job.Memory {
			survey := p.conclude(t)
			p.survey = &survey
			return nil
		}
		p.planned = search.Next(p.planned, fit.Need{Bytes: t.Memory, Schedule: t.schedule, IsCutShort: t.isCutShort})
	}
	_, refusal := search.Best(budget) // a cap has no reserve beyond its fair room
	return refusal
}

func (p *Plan) summarize() {
	if p.planned.Task.Operation == plan.Multiply {
		p.Summary = p.planned.Summary()
	} else {
		p.Summary = plan.EmptySummary(p.job.Product.Size, p.conditions)
	}
}

// Schedule returns what a rank would do.
func (p *Plan) Schedule(rank int) *schedule.Schedule { return compile.Schedule(p.planned, rank) }

// WriteTrace writes every rank's schedule into a directory, for SimGrid to replay.
// It returns the survey of them all.
func (p *Plan) WriteTrace(ctx context.Context, dir string) (Survey, error) {
	if err := p.checkTraceSize(); err != nil {
		return Survey{}, err
	}
	var t tally
	compiler := compile.New(p.planned)
	err := simgrid.WriteTrace(ctx, dir, p.job.Machine.Ranks, func(rank int) *schedule.Schedule {
		s := compiler.Schedule(rank)
		p.read(rank, s, &t)
		return s
	})
	return p.conclude(t), err
}
