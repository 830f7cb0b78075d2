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
	"github.com/gocosma/gocosma/strategy"
)

// job is one rank's part in a run. Every error that it returns is on all ranks,
// unless a rank is stuck. After an error it releases nothing, since releasing is
// collective and the process is about to end.
type job struct {
	*options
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

func (j *job) run(flagErr error) error {
	if err := j.agree("the command line", flagErr, j.arguments); err != nil {
		return err
	}
	task := j.solve
	if j.help {
		task = func() error { return j.onRoot(printUsage) }
	} else if j.doctor {
		task = j.diagnose
	}
	if err := task(); err != nil {
		return err
	}
	return j.conn.Close()
}

// agree fails on all ranks if one has an error, or if their facts differ.
func (j *job) agree(step string, err error, facts []string) error {
	describe := func() (shown []string) {
		for _, fact := range facts {
			shown = append(shown, quote.Path(fact))
		}
		return shown
	}
	args := digest.Hash(0).Text(strings.Join(facts, "\n"))
	return j.conn.Agree(wire.Ballot{Step: step, Err: err, Args: args, Describe: describe})
}

func (j *job) solve() error {
	var facts []string
	p, err := newProblem(j.options, cmp.Or(j.ranks, j.world.Size()))
	if err == nil {
		facts = p.facts()
	}
	if err := j.agree("the input files", cmp.Or(j.envErr, err), facts); err != nil {
		return err
	}
	r := j.newReport(p)
	if j.plan && j.ranks > 0 {
		return j.planOnPaper(p, r)
	}
	ctx, err := j.newContext()
	if err != nil {
		return err
	}
	r.addContext(ctx.Info())
	j.progress = startProgress(j.root())
	err = j.multiply(ctx, p, r)
	if j.progress.stop(); err == nil || errors.As(err, new(*verify.Mismatch)) {
		err = cmp.Or(err, j.printResults(r))
	}
	if err != nil {
		return err
	}
	return ctx.Close()
}

func (j *job) newContext(overrides ...cosma.Option) (*cosma.Context, error) {
	var options []cosma.Option
	if j.backend != "" {
		options = append(options, cosma.WithBackend(cosma.Backend(j.backend)))
	}
	if j.memory > 0 {
		options = append(options, cosma.WithMemory(j.memory))
	}
	if j.given("3m") {
		options = append(options, cosma.With3M(j.threeM))
	}
	return cosma.New(j.world, append(options, overrides...)...)
}

// planOnPaper plans for a machine that need not exist, with a node for each rank.
func (j *job) planOnPaper(p *problem, r *report) error {
	s, err := strategy.New(strategy.Problem{
		M: p.m, N: p.n, K: p.k, Ranks: j.ranks, ElementSize: p.kind.Size(), Memory: cmp.Or(j.memory, j.env.Memory), Steps: j.steps,
	})
	if err != nil {
		return err
	}
	if r.Notes = append(r.Notes, j.unknownSettings()...); p.blockCyclic() {
		r.Layout, r.Notes = nativeLayout, append(r.Notes, "--plan with --ranks plans for the native layout, not the block-cyclic one")
	}
	r.Nodes = j.ranks
	r.addStrategy(s)
	j.printPlan(r)
	return j.printResults(r)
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
