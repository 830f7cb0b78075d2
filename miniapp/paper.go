package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/paper"
	"github.com/gocosma/gocosma/internal/plan"
	"github.com/gocosma/gocosma/internal/quote"
)

// planOnPaper prints the plan for a machine that need not exist. Under a launcher,
// rank 0 makes it for all.
func (j *job) planOnPaper(p *problem, r *report) error {
	var err error
	if j.root() {
		err = j.reportOnPaper(j.paperJob(p, r), r)
	}
	agreed := comm.Agree(j.world, err)
	if agreed != nil {
		return cmp.Or(err, agreed) // rank 0 prints its own, which does not name a rank
	}
	j.printPlan(r)
	return j.printResults(r)
}

// paperJob describes the product and the machine that the flags and variables ask for.
func (j *job) paperJob(p *problem, r *report) paper.Job {
	o := j.options
	ranksPerNode := min(cmp.Or(o.ranksPerNode, 1), o.ranks)
	backend := cmp.Or(o.backend, j.env.Backend)
	job := paper.Job{
		Product: plan.Product{Size: dense.MNK{M: p.m, N: p.n, K: p.k}, Kind: p.kind, Prefix: o.steps, OnDevice: o.onDevice},
		Machine: machine.Paper{
			Ranks:        o.ranks,
			RanksPerNode: ranksPerNode,
			Rates:        machine.Rates{Flops: r.FlopRate, Link: r.LinkRate},
			HasGPUs:      o.onDevice || backend == "gpu",
			OnGonum:      backend == "gonum",
			Sharing:      j.env.SharedMemory && ranksPerNode > 1,
		},
		Memory:   cmp.Or(o.memory, j.env.Memory),
		Overlap:  j.env.Overlap,
		Emulates: j.emulates(),
	}
	if p.blockCyclic() {
		job.Cyclic = &paper.Cyclic{
			ProcessGrid: paper.Shape(p.grid),
			Blocks:      [dist.Names]paper.Shape{dist.A: paper.Shape(o.blockA), dist.B: paper.Shape(o.blockB), dist.C: paper.Shape(o.blockC)},
			OpA:         p.ops.A,
			OpB:         p.ops.B,
		}
	}
	return job
}

// reportOnPaper plans a job and fills in its report. It writes the trace, if asked to.
func (j *job) reportOnPaper(job paper.Job, r *report) error {
	o := j.options
	r.addMachine(job)
	r.Notes = append(r.Notes, j.unknownSettings()...)
	effort := paper.Quick
	if o.given("schedule") {
		effort = paper.Patient
	}
	planned, err := paper.New(job, effort)
	isTooLarge := errors.Is(err, paper.ErrTooLarge)
	switch {
	case isTooLarge && o.given("trace"):
		return fmt.Errorf("--trace: %w to trace: use a smaller job, or --plan alone", err)
	case isTooLarge && o.given("schedule"):
		return fmt.Errorf("--schedule: %w to list: use a smaller job, or --plan alone", err)
	case isTooLarge:
		return r.addClosedForm(job, err)
	case err != nil:
		return err
	}

	survey := planned.Survey()
	if o.given("trace") {
		survey, err = planned.WriteTrace(context.Background(), o.trace)
		if err != nil {
			return fmt.Errorf("--trace: %w", err)
		}
		r.Trace = quote.Path(o.trace)
	}
	r.addStrategy(planned.Strategy(survey))
	r.RanksRead = survey.Ranks
	r.Messages = &survey.Messages
	r.NetworkBytes = &survey.NetworkBytes
	if o.given("schedule") {
		r.addSchedule(o.schedule, planned.Schedule(o.schedule).String())
	}
	return nil
}

func (r *report) addMachine(job paper.Job) {
	r.Nodes = job.Nodes()
	r.RanksPerNode = job.Machine.RanksPerNode
	switch {
	case job.Machine.HasGPUs:
		r.Backend = "gpu"
		r.Device = "one for each rank, on paper"
	case job.Machine.OnGonum:
		r.Backend = "gonum"
	}
	switch {
	case job.Machine.Sharing:
		r.SharedMemory = "on"
	case r.RanksPerNode > 1:
		r.SharedMemory = "off: COSMA_SHARED_MEMORY is OFF"
	}
}

// addClosedForm reports on a job that has no schedules, and says why.
func (r *report) addClosedForm(job paper.Job, reason error) error {
	s, err := job.ClosedForm()
	if err != nil {
		return err
	}
	r.addStrategy(s)
	bytes := math.Round(s.NetworkWords * float64(s.RanksUsed()) * float64(job.Product.Kind.Size()))
	r.NetworkBytes = &bytes
	r.Notes = append(r.Notes, fmt.Sprintf("%v to read its schedules: the figures come from the planner's formulas, which count no messages", reason))
	if job.Cyclic != nil {
		r.Layout = nativeLayout
		r.Notes = append(r.Notes, "those formulas are for the native layout, not the block-cyclic one")
	}
	return nil
}

// addPaperLines adds the lines that only a machine on paper has.
func (r *report) addPaperLines(t *table) {
	if r.Messages != nil {
		t.addf("Messages", "%s sent by the busiest rank", humanize.Comma(int64(*r.Messages)))
	}
	t.addf("Network", "%s between nodes, from all ranks", humanize.SIWithDigits(*r.NetworkBytes, 2, "B"))
	if r.RanksRead > 0 && r.RanksRead < r.Ranks {
		t.addf("Sample", "the memory, messages and network bytes come from the schedules of %s ranks", humanize.Comma(int64(r.RanksRead)))
	}
	if r.Predicted > 0 {
		t.addf("Predicted time", "%.3f ms, by the planner's model", r.Predicted)
	}
	t.add("Trace", r.Trace)
}
