package worker

import (
	"errors"
	"runtime/debug"
	"slices"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/verify"
	"github.com/gocosma/gocosma/strategy"
)

// contender is an entry being measured. Its series is the same on all ranks.
type contender struct {
	series   job.Series
	run      func() error
	solo     bool         // only rank 0 calls run
	result   *result      // nil if there is nothing to check
	settle   func() error // if not nil, called untimed on rank 0 after each call
	warm     func()       // if not nil, called after each warm call
	conclude func() error // if not nil, called after the last
	scale    float64      // of its times
	spent    float64      // ms in all calls so far
}

// running reports whether c is still to be called: it has neither failed nor been checked.
func (c *contender) running() bool { return c.series.Status == job.Unchecked }

func (c *contender) isPeer() bool { return c.series.Name != job.Ours && c.series.Name != job.Floor }

// retire ends c's calls, and notes why.
func (c *contender) retire(status job.Status, cause error) {
	c.series.Status = status
	c.series.Note = cause.Error()
}

// ok reports whether err is nil, and otherwise retires c.
func (c *contender) ok(err error) bool {
	if err != nil {
		c.retire(job.Failed, err)
	}
	return err == nil
}

// trial is a case in progress.
type trial struct {
	*worker
	Case          job.Case
	block         int    // the block size of the block-cyclic layout
	scalapackPath string // empty to search for it

	contenders []*contender
	cleanUp    []func() error // run in reverse order
	releaseErr error
	idlePSS    int64     // before anything was set up
	rounds     int       // so far; a round is one warm call of each contender
	spent      float64   // ms in all warm calls
	resources  resources // of the first entry of ours that ran
}

// resources is what the library computed with, and so what the floor must use.
type resources struct {
	backend string // empty until an entry of ours has run
	threads int
	gpus    int
	grid    strategy.Split
	machine []string // the same, for people
	info    cosma.Info
}

// Portions of a case's time.
const (
	halfTheTime = 0.5
	allTheTime  = 1.0
)

// start sets up a case, and makes the first calls and half of the warm ones.
func (w *worker) start(request job.Request) *trial {
	t := &trial{
		worker:        w,
		Case:          *request.Start,
		block:         request.Block,
		scalapackPath: string(request.ScaLAPACK),
		idlePSS:       host.PSS() - max(0, w.foreign),
	}
	switch t.Case.Kind() {
	case dense.Float32:
		setUp[float32](t)
	case dense.Float64:
		setUp[float64](t)
	case dense.Complex64:
		setUp[complex64](t)
	default:
		setUp[complex128](t)
	}
	t.repeat(t.Case.Reps/2, halfTheTime)
	return t
}

// setUp begins with ours, which says what the floor runs on and lends its
// operands to the peers.
func setUp[T dense.Scalar](t *trial) {
	lent := map[string]*operands[T]{} // host operands, by layout
	for _, e := range t.Case.Entries {
		if e.Name != job.Ours {
			continue
		}
		earlier := len(t.cleanUp)
		o := addOurs[T](t, e)
		lends := o != nil && lent[e.Layout] == nil
		if lends {
			lent[e.Layout] = o
		}
		if !t.Case.Apart {
			continue
		}
		t.lastCalls()
		if lends {
			t.noteRelease(o.trim())
		} else {
			t.releaseSince(earlier)
		}
	}
	switch t.resources.backend {
	case "": // none of ours ran, so there is nothing to compare with
	case "gpu":
		addGPUEntries(t, lent[job.Native])
	default:
		t.addCPUFloor()
		peer := job.Entry{Name: job.ScaLAPACK, Layout: job.BlockCyclic}
		if slices.Contains(t.Case.Entries, peer) {
			addScaLAPACK(t, peer, lent[job.BlockCyclic])
		}
	}
}

// enter adds a contender.
func (t *trial) enter(e job.Entry) *contender {
	c := &contender{series: job.Series{Entry: e, Status: job.Unchecked}, scale: 1}
	t.contenders = append(t.contenders, c)
	return c
}

func (t *trial) atEnd(f func() error) { t.cleanUp = append(t.cleanUp, f) }

// call times one call of c, and reports whether it succeeded.
func (t *trial) call(c *contender) bool {
	// Calls on each other's results would end in overflow or underflow.
	overwritesInput := c.result != nil && t.Case.IsRoutine() && t.Case.Call().IsInPlace()
	if overwritesInput && !c.ok(c.result.reset()) {
		return false
	}
	ms, err := t.time(c.run, c.solo)
	if err == nil && c.settle != nil {
		err = comm.OnRoot(t.world, c.settle)
	}
	if !c.ok(err) {
		return false
	}
	ms *= c.scale
	c.spent += ms
	if c.series.First == 0 {
		c.series.First = ms
		return true
	}
	c.series.Times = append(c.series.Times, ms)
	t.spent += ms
	if c.warm != nil {
		c.warm()
	}
	return true
}

// budget returns the case's time in ms.
func (t *trial) budget() float64 { return 1000 * t.Case.Seconds }

// wantsMore reports whether another round is due, to use a portion of the case's
// time. A whole case stops at 100 rounds. A median of few calls is noisy, so until
// it has had 8 it may take three times its time. For half a case, all is halved.
func (t *trial) wantsMore(portion float64) bool {
	const few, most, overtime = 8, 100, 3
	rounds := float64(t.rounds) / portion
	budget := t.budget() * portion
	if rounds < few {
		return t.spent < overtime*budget
	}
	return rounds < most && t.spent < budget
}

// repeat makes rounds of warm calls until the case has had that many, and that
// portion of its time. A peer whose own calls have taken longer than the whole
// case should is left out, until finish makes the last call of all.
func (t *trial) repeat(rounds int, portion float64) {
	for t.rounds < rounds || t.wantsMore(portion) {
		for _, c := range t.contenders {
			tooSlow := c.isPeer() && c.spent > t.budget()
			if c.running() && !tooSlow {
				t.call(c)
			}
		}
		t.rounds++
	}
}

// finish makes the other warm calls, checks the last of each entry, and frees all.
func (t *trial) finish() error {
	t.lastCalls()
	t.releaseSince(0)
	// The functions of contenders and of cleanUp keep the operands from being collected.
	for _, c := range t.contenders {
		*c = contender{series: c.series}
	}
	t.cleanUp = nil
	debug.FreeOSMemory()
	return t.releaseErr
}

// lastCalls makes the remaining calls of the contenders so far, and checks the last
// of each. Any that are entered later get the case's whole time again.
func (t *trial) lastCalls() {
	t.repeat(t.Case.Reps-1, allTheTime) // the checked call is one more
	for _, c := range t.contenders {
		if c.running() {
			t.callAndCheck(c)
		}
	}
	t.rounds = 0
	t.spent = 0
}

// releaseSince runs all but the first so many functions of cleanUp.
func (t *trial) releaseSince(earlier int) {
	for _, f := range slices.Backward(t.cleanUp[earlier:]) {
		t.noteRelease(f())
	}
	t.cleanUp = t.cleanUp[:earlier]
}

// noteRelease keeps for finish any error in releasing something.
func (t *trial) noteRelease(err error) { t.releaseErr = errors.Join(t.releaseErr, err) }

// callAndCheck makes c's last call, and checks its result if it has one.
func (t *trial) callAndCheck(c *contender) {
	if c.result == nil {
		t.call(c)
		return
	}
	if !c.ok(c.result.reset()) {
		return
	}
	if !t.call(c) {
		return
	}
	if c.conclude != nil && !c.ok(c.conclude()) {
		return
	}
	err := c.result.check(verify.ArithmeticOf(c.series.Emulation.Tally()))
	var mismatch *verify.Mismatch
	switch {
	case err == nil:
		c.series.Status = job.Correct
	case errors.As(err, &mismatch):
		c.retire(job.Wrong, err)
	default:
		c.retire(job.Failed, err)
	}
}

func (t *trial) reply() job.Reply {
	reply := job.Reply{
		Threads:  t.resources.threads,
		Machine:  t.resources.machine,
		Platform: withLibrary(t.platform, t.resources.info),
		BatchID:  job.BatchID(),
	}
	for _, c := range t.contenders {
		reply.Series = append(reply.Series, c.series)
	}
	return reply
}
