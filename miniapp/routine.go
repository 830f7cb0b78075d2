package main

import (
	"github.com/gocosma/gocosma/internal/cli/level3"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/verify"
)

// routineRun is a symmetric or triangular routine being run in type T. Its result is
// the product's C.
type routineRun[T dense.Scalar] struct {
	*product[T]
	call     level3.Call
	operands [level3.Roles]*operand[T]
}

// runRoutine is [multiply] for those routines.
func (p *product[T]) runRoutine() error {
	r := routineRun[T]{
		product:  p,
		call:     p.call(),
		operands: [level3.Roles]*operand[T]{level3.A: &p.A, level3.B: &p.B, level3.Result: &p.C},
	}
	allocate := r.allocateNative
	if p.blockCyclic() {
		allocate = r.allocateCyclic
	}
	p.job.progress.show("allocating")
	return inTurn(allocate, r.loadAll, r.repeatCall, func() error { return p.check(r.verdict) })
}

func (r routineRun[T]) allocateNative() error {
	full, err := r.planNative("")
	if err != nil {
		return err
	}
	r.report.addBackend(full.Report())
	r.job.printPlan(r.report)
	matrices, err := level3.NewNative(r.ctx, r.call, full)
	for role, m := range matrices {
		r.operands[role].matrix = m
	}
	return err
}

func (r routineRun[T]) allocateCyclic() error {
	probe, err := level3.Probe[T](r.ctx, r.call, r.planOptions("")...)
	if err != nil {
		return err
	}
	r.report.addBackend(probe)
	r.job.printPlan(r.report)
	for _, role := range r.call.Roles() {
		rows, cols := r.call.Dims(role)
		block := r.job.options.block(r.call.Name(role))
		if err := r.allocateBlockCyclic(r.operands[role], rows, cols, block); err != nil {
			return err
		}
	}
	return nil
}

func (r routineRun[T]) loadAll() error {
	for _, role := range r.call.Roles() {
		r.job.progress.show("filling " + r.call.Name(role))
		o := r.operands[role]
		o.source = source{random: verify.Input(r.call, role)}
		if err := r.load(*o); err != nil {
			return err
		}
	}
	return nil
}

func (r routineRun[T]) repeatCall() error {
	matrices := level3.Matrices[T]{level3.A: r.A.matrix, level3.B: r.B.matrix, level3.Result: r.C.matrix}
	return r.repeat(work{
		run:          func() error { return level3.Run(r.ctx, r.call, matrices) },
		readsResult:  r.beta != 0 || r.call.IsInPlace(),
		multiplyAdds: r.call.MultiplyAdds(),
	})
}

func (r routineRun[T]) verdict() error {
	var held verify.Held
	for _, role := range r.call.Roles() {
		m, err := r.onHost(r.operands[role].matrix)
		if err != nil {
			return err
		}
		held[role] = verify.Blocks(m)
	}
	return verify.CheckRoutine(r.job.world, r.call, held, r.report.arithmetic())
}
