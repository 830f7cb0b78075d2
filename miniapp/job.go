package main

import (
	"cmp"
	"errors"
	"strings"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/quote"
	"github.com/gocosma/gocosma/internal/settings"
	"github.com/gocosma/gocosma/internal/verify"
	"github.com/gocosma/gocosma/internal/wire"
)

// job is one rank's part in a run. Every error that it returns is on all ranks,
// unless a rank is stuck. After an error it releases nothing, since releasing is
// collective and the process is about to end.
type job struct {
	options  *options
	world    comm.Comm
	conn     *wire.Conn
	env      settings.Settings
	envErr   error
	mpiErr   error // why the doctor could not start MPI without a launcher
	progress *progress
}

func newJob(world comm.Comm, o *options) (*job, error) {
	link, err := wire.Open(world)
	if err != nil {
		return nil, err
	}
	j := &job{options: o, world: world}
	j.env, j.envErr = settings.FromEnv()
	j.conn, err = wire.NewConn(link, j.env.Logger(world.Rank()), j.env.Timeout)
	return j, err
}

func (j *job) root() bool { return j.world.Rank() == 0 }

// run does what the command line asks for, once all ranks have the same valid one.
func (j *job) run(flagErr error) error {
	if err := j.agree("the command line", flagErr, j.options.arguments); err != nil {
		return err
	}
	var err error
	switch {
	case j.options.help:
		err = j.onRoot(printUsage)
	case j.options.doctor:
		err = j.diagnose()
	default:
		err = j.solve()
	}
	if err != nil {
		return err
	}
	return j.conn.Close()
}

// agree fails on all ranks if one has an error, or if their facts differ.
func (j *job) agree(activity string, err error, facts []string) error {
	describe := func() (shown []string) {
		for _, fact := range facts {
			shown = append(shown, quote.Path(fact))
		}
		return shown
	}
	args := digest.Hash(0).Text(strings.Join(facts, "\n"))
	return j.conn.Agree(wire.Ballot{Activity: activity, Err: err, Args: args, Describe: describe})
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
	return cosma.New(j.world, append(options, overrides...)...)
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
