package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/bench/internal/report"
)

// runner measures cases one after the other, and keeps its ranks between them.
type runner struct {
	*options
	team *team // nil when no ranks are running
}

// measure runs the sweep. Each case is printed and saved as soon as it ends.
func (o *options) measure(ctx context.Context, results *report.Results, out io.Writer) (err error) {
	r := runner{options: o}
	for i, c := range o.cases {
		fmt.Fprintf(o.log, "[%d/%d, %.0f s] %v\n", i+1, len(o.cases), time.Since(o.started).Seconds(), c.Product)
		reply := r.measureCase(ctx, c)
		if ctx.Err() != nil {
			err = fmt.Errorf("interrupted after %d of %d cases", i, len(o.cases))
			break
		}
		for _, line := range results.Describe(reply.Machine) {
			fmt.Fprintln(out, line)
		}
		report.PrintCase(out, results.Add(c.Product, reply.Series))
		if err = o.saveData(results); err != nil {
			break
		}
	}
	r.dismiss()
	results.PrintSummary(out)
	if faults := results.Faults(); faults > 0 {
		err = errors.Join(err, fmt.Errorf("%d rows failed or are wrong", faults))
	}
	return err
}

// measureCase runs the peers that are programs between the two halves of the
// other entries' calls, so that a drift in the machine's speed cancels.
func (r *runner) measureCase(ctx context.Context, c job.Case) job.Reply {
	own := c
	own.Entries = slices.DeleteFunc(slices.Clone(c.Entries), func(e job.Entry) bool { return isProgram(e.Name) })
	var reply job.Reply
	err := r.enlist(ctx, r.teamFor(c))
	if err == nil {
		reply, err = r.team.ask(job.Request{Start: &own, Block: r.block, ScaLAPACK: []byte(r.scalapack)}, r.timeout)
	}
	var programs []job.Series
	for _, e := range c.Entries {
		if isProgram(e.Name) && err == nil && ctx.Err() == nil {
			programs = append(programs, r.runProgram(ctx, c, e, reply))
		}
	}
	if err == nil {
		reply, err = r.team.ask(job.Request{}, r.timeout)
	}
	if err != nil {
		r.team = nil
		for _, e := range own.Entries {
			reply.Series = append(reply.Series, job.Series{Entry: e, Status: job.Failed, Note: err.Error()})
		}
	}
	reply.Series = append(reply.Series, programs...)
	return reply
}

// teamFor fixes the threads of CPU cases from outside, since that is the only
// way to give ScaLAPACK the same. Others are left to the library.
func (o *options) teamFor(c job.Case) teamSize {
	if c.Backend == "cpu" {
		return teamSize{c.Ranks, max(1, o.threads)}
	}
	return teamSize{c.Ranks, o.threads}
}

// enlist makes sure that a team of the given size is running.
func (r *runner) enlist(ctx context.Context, size teamSize) (err error) {
	if r.team == nil || r.team.teamSize != size {
		r.dismiss()
		r.team, err = startTeam(ctx, r.launcher, size, r.log)
	}
	return err
}

// dismiss ends the team. Its rows are complete, so a failure is only logged.
func (r *runner) dismiss() {
	if r.team != nil {
		if err := r.team.close(r.timeout); err != nil {
			fmt.Fprintln(r.log, "bench:", err)
		}
		r.team = nil
	}
}
