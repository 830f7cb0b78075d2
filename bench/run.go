package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/bench/internal/report"
)

// runner measures cases one after the other, and keeps its ranks between them.
type runner struct {
	options *options
	launch  *launch // nil when no ranks are running
	// survey is what the latest launch said of itself. It is empty if that failed.
	survey job.Reply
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
		o.noteBlock(reply.Series)
		run := report.Run{Platform: reply.Platform, Origin: o.origin()}
		run.JobID = cmp.Or(reply.BatchID, run.JobID)
		rows := results.Add(c.Product, reply.Series, run)
		report.PrintCase(out, rows)
		err = o.saveData(results)
		if err != nil {
			break
		}
	}
	r.endLaunch()
	results.PrintSummary(out)
	if faults := results.Faults(); faults > 0 {
		err = errors.Join(err, fmt.Errorf("%d rows failed or are wrong", faults))
	}
	return err
}

// noteBlock records the block size in the series that depend on it.
func (o *options) noteBlock(series []job.Series) {
	for i := range series {
		if series[i].Layout == job.BlockCyclic {
			series[i].Block = o.block
		}
	}
}

// measureCase returns a series for every entry of a case, even if the ranks fail.
//
// The ranks make half of their calls, then the peers that are programs run, and
// then the ranks make the other half. So a drift in the machine's speed cancels.
func (r *runner) measureCase(ctx context.Context, c job.Case) job.Reply {
	onRanks, programs := withoutPrograms(c)
	reply, err := r.firstHalf(ctx, onRanks)
	if err != nil {
		return r.giveUp(onRanks, reply, err)
	}
	var programSeries []job.Series
	for _, e := range programs {
		if ctx.Err() == nil {
			programSeries = append(programSeries, r.options.runProgram(ctx, c, e, reply))
		}
	}
	reply, err = r.launch.ask(job.FinishRequest(), r.options.timeout)
	if err != nil {
		reply = r.giveUp(onRanks, reply, err)
	}
	reply.Series = append(reply.Series, programSeries...)
	return reply
}

// withoutPrograms divides a case into what bench's own ranks time, and the peers that are programs.
func withoutPrograms(c job.Case) (onRanks job.Case, programs []job.Entry) {
	onRanks = job.Case{Product: c.Product, Effort: c.Effort, Apart: c.Apart}
	for _, e := range c.Entries {
		if isProgram(e.Name) {
			programs = append(programs, e)
		} else {
			onRanks.Entries = append(onRanks.Entries, e)
		}
	}
	return onRanks, programs
}

// firstHalf has the ranks set up a case and make half of its calls.
func (r *runner) firstHalf(ctx context.Context, c job.Case) (job.Reply, error) {
	if err := r.ensureLaunch(ctx, r.options.launchSizeFor(c)); err != nil {
		return job.Reply{}, err
	}
	request := job.Request{Start: &c, Block: r.options.block, ScaLAPACK: []byte(r.options.scalapack)}
	return r.launch.ask(request, r.options.timeout)
}

// giveUp forgets a launch that has failed, and adds a failed series to the reply for each entry.
func (r *runner) giveUp(c job.Case, reply job.Reply, cause error) job.Reply {
	r.launch = nil
	reply.Platform = r.survey.Platform
	reply.BatchID = r.survey.BatchID
	for _, e := range c.Entries {
		reply.Series = append(reply.Series, job.Series{Entry: e, Status: job.Failed, Note: cause.Error()})
	}
	return reply
}

// launchSizeFor returns the ranks and BLAS threads of a case. On the cpu back end
// it always sets the threads, since only the environment can give ScaLAPACK as
// many as ours. On the others the library chooses, unless --threads is given.
func (o *options) launchSizeFor(c job.Case) launchSize {
	if c.Backend == "cpu" {
		return launchSize{ranks: c.Ranks, threads: max(1, o.threads)}
	}
	return launchSize{ranks: c.Ranks, threads: o.threads}
}

// ensureLaunch makes sure that a launch of the given size is running. A new one is
// surveyed at once, so that a warning comes before the time is spent.
func (r *runner) ensureLaunch(ctx context.Context, size launchSize) (err error) {
	if r.launch != nil && r.launch.size == size {
		return nil
	}
	r.endLaunch()
	r.survey = job.Reply{}
	r.launch, err = startLaunch(ctx, r.options.launcher, size, r.options.log)
	if err != nil {
		return err
	}
	r.survey, err = r.launch.ask(job.Request{Survey: true}, r.options.timeout)
	if r.survey.Platform.IsOversubscribed() {
		r.options.warn(report.Oversubscription(size.ranks, r.survey.Platform))
	}
	return err
}

// endLaunch ends the launch, if any. Its rows are complete, so a failure is only logged.
func (r *runner) endLaunch() {
	if r.launch == nil {
		return
	}
	if err := r.launch.close(r.options.timeout); err != nil {
		fmt.Fprintln(r.options.log, "bench:", err)
	}
	r.launch = nil
}
