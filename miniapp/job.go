package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/quote"
	"github.com/gocosma/gocosma/internal/settings"
	"github.com/gocosma/gocosma/internal/verify"
)

// job is one rank's part in a run. Every error that it returns is on all ranks,
// unless a rank is stuck. After an error it releases nothing, since releasing is
// collective and the process is about to end.
type job struct {
	options *options
	world   comm.Comm
	// cancellable has the same ranks, for the contexts and the waits that cancel stops.
	cancellable comm.Comm
	cancel      context.CancelFunc

	env      settings.Settings
	envErr   error
	mpiErr   error // why the doctor could not start MPI without a launcher
	progress *progress
}

func newJob(world comm.Comm, o *options) (j *job, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	j = &job{options: o, world: world, cancel: cancel}
	j.env, j.envErr = settings.FromEnv()
	j.cancellable, err = comm.WithContext(ctx, world)
	return j, err
}

func (j *job) root() bool { return j.world.Rank() == 0 }

// run does what the command line asks for, once all ranks have the same valid one.
func (j *job) run(flagErr error) error {
	if err := j.agree("the command line", flagErr, j.options.arguments); err != nil {
		return err
	}
	switch {
	case j.options.help:
		return j.onRoot(printUsage)
	case j.options.doctor:
		return j.diagnose()
	}
	return j.solve()
}

// agree fails on all ranks if one has an error, or if their facts about a subject differ.
func (j *job) agree(subject string, failure error, facts []string) error {
	if err := comm.Agree(j.world, failure); err != nil {
		return err
	}
	rootFacts, err := comm.Broadcast(j.world, 0, facts)
	if err != nil {
		return err
	}
	var difference string
	if !slices.Equal(facts, rootFacts) {
		difference = fmt.Sprintf("rank %d has %s, but rank 0 has %s", j.world.Rank(), without(facts, rootFacts), without(rootFacts, facts))
	}
	first, err := comm.AllReduce(j.world, difference, func(a, b string) string { return cmp.Or(a, b) })
	if first != "" {
		return fmt.Errorf("ranks disagree in %s: %s", subject, quote.Path(first))
	}
	return err
}

// without joins the entries of list that others lacks.
func without(list, others []string) string {
	inOthers := func(s string) bool { return slices.Contains(others, s) }
	return strings.Join(slices.DeleteFunc(slices.Clone(list), inOthers), ", ")
}

// solve computes the product that the command line describes, and prints its report.
func (j *job) solve() error {
	ranks := cmp.Or(j.options.ranks, j.world.Size())
	var facts []string
	p, err := newProblem(j.options, ranks)
	if err == nil {
		facts = p.facts()
	}
	if err := j.agree("the input files", cmp.Or(j.envErr, err), facts); err != nil {
		return err
	}
	if j.options.schedule >= ranks {
		return usagef("--schedule %d: there is no such rank among %d, which count from 0", j.options.schedule, ranks)
	}
	r := j.newReport(p)
	if j.options.isOnPaper() {
		return j.planOnPaper(p, r)
	}
	ctx, err := j.newContext()
	if err != nil {
		return err
	}
	r.addContext(ctx.Info())
	j.progress = startProgress(j.root())
	err = j.multiply(ctx, p, r)
	j.progress.stop()
	if err == nil || isMismatch(err) { // a wrong product has a report too
		printErr := j.printResults(r)
		err = cmp.Or(err, printErr)
	}
	if err != nil {
		return err
	}
	return ctx.Close()
}

// isMismatch reports whether an error says that a check found the product wrong.
func isMismatch(err error) bool {
	var mismatch *verify.Mismatch
	return errors.As(err, &mismatch)
}

func (j *job) newContext(overrides ...cosma.Option) (*cosma.Context, error) {
	var options []cosma.Option
	if j.options.backend != "" {
		options = append(options, cosma.WithBackend(cosma.Backend(j.options.backend)))
	}
	if j.options.memory > 0 {
		options = append(options, cosma.WithMemory(j.options.memory))
	}
	if j.options.flopRate > 0 {
		options = append(options, cosma.WithFlopRate(j.options.flopRate))
	}
	if j.options.linkRate > 0 {
		options = append(options, cosma.WithLinkRate(j.options.linkRate))
	}
	if j.options.given("3m") {
		options = append(options, cosma.With3M(j.options.threeM))
	}
	if j.options.given("emulation") {
		options = append(options, cosma.WithEmulation(j.options.emulation))
	}
	return cosma.New(j.cancellable, append(options, overrides...)...)
}

func (j *job) unknownSettings() (notes []string) {
	for _, name := range j.env.Unknown {
		notes = append(notes, name+" is not a setting of gocosma, and is ignored: check its spelling")
	}
	return notes
}

func (j *job) multiply(ctx *cosma.Context, p *problem, r *report) error {
	switch p.kind {
	case dense.Float32:
		return multiply[float32](j, ctx, p, r)
	case dense.Float64:
		return multiply[float64](j, ctx, p, r)
	case dense.Complex64:
		return multiply[complex64](j, ctx, p, r)
	}
	return multiply[complex128](j, ctx, p, r)
}
