package worker

import (
	"errors"
	"runtime/debug"
	"slices"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/verify"
	"github.com/gocosma/gocosma/strategy"
)

// contender is an entry being measured. Its series is the same on all ranks.
type contender struct {
	job.Series
	run      func() error
	solo     bool         // only rank 0 calls run
	result   *result      // nil if there is nothing to check
	settle   func() error // if not nil, called untimed on rank 0 after each call
	warm     func()       // if not nil, called after each warm call
	conclude func() error // if not nil, called after the last
	scale    float64      // of its times
	spent    float64      // ms in all calls so far
}

func (c *contender) running() bool { return c.Status == job.Unchecked }

// ok reports whether err is nil, and otherwise retires c.
func (c *contender) ok(err error) bool {
	if err != nil {
		c.Status, c.Note = job.Failed, err.Error()
	}
	return err == nil
}

// trial is a case in progress.
type trial struct {
	*worker
	job.Request
	job.Case
	contenders []*contender
	cleanUp    []func() error // run in reverse order
	idlePSS    int64          // before anything was set up
	rounds     int
	spent      float64 // ms in all warm calls
	engine     engine
}

// engine is what the library computed with, and so what the floor must use.
type engine struct {
	backend       string
	threads, gpus int
	grid          strategy.Split
	machine       []string
}

// start sets up a case, and makes the first calls and half of the warm ones.
func (w *worker) start(request job.Request) *trial {
	t := &trial{worker: w, Request: request, Case: *request.Start, idlePSS: host.PSS() - max(0, w.foreign)}
	switch t.Kind() {
	case dense.Float32:
		setUp[float32](t)
	case dense.Float64:
		setUp[float64](t)
	case dense.Complex64:
		setUp[complex64](t)
	default:
		setUp[complex128](t)
	}
	t.repeat(t.Reps/2, 0.5)
	return t
}

// setUp begins with ours, which says what the floor runs on and lends its
// operands to the peers.
func setUp[T dense.Scalar](t *trial) {
	lent := map[string]*operands[T]{} // host operands, by layout
	for _, e := range t.Entries {
		if e.Name == job.Ours {
			if o := addOurs[T](t, e); o != nil && lent[e.Layout] == nil {
				lent[e.Layout] = o
			}
		}
	}
	switch t.engine.backend {
	case "": // none of ours ran, so there is nothing to compare with
	case "gpu":
		addGPUEntries(t, lent[job.Native])
	default:
		t.addCPUFloor()
		if e := (job.Entry{Name: job.ScaLAPACK, Layout: job.BlockCyclic}); slices.Contains(t.Entries, e) {
			addScaLAPACK(t, e, lent[job.BlockCyclic])
		}
	}
}

// enter adds a contender.
func (t *trial) enter(e job.Entry) *contender {
	c := &contender{Series: job.Series{Entry: e, Status: job.Unchecked}, scale: 1}
	t.contenders = append(t.contenders, c)
	return c
}

func (t *trial) atEnd(f func() error) { t.cleanUp = append(t.cleanUp, f) }

// call times one call of c, and reports whether it succeeded.
func (t *trial) call(c *contender) bool {
	ms, err := t.time(c.run, c.solo)
	if err == nil && c.settle != nil {
		err = t.alone(c.settle)
	}
	if !c.ok(err) {
		return false
	}
	ms *= c.scale
	if c.spent += ms; c.First == 0 {
		c.First = ms
		return true
	}
	c.Times, t.spent = append(c.Times, ms), t.spent+ms
	if c.warm != nil {
		c.warm()
	}
	return true
}

// wantsMore reports whether a part of the case's time is still to be spent. A
// median of few calls is noisy, so a case that has had few gets longer.
func (t *trial) wantsMore(part float64) bool {
	const few, most, overtime = 8, 100, 3
	rounds, budget := float64(t.rounds)/part, 1000*t.Seconds*part
	return rounds < most && t.spent < budget || rounds < few && t.spent < overtime*budget
}

// repeat makes rounds of warm calls until the case has had that many, and that
// part of its time. A peer that has alone used up the time waits for the last round.
func (t *trial) repeat(rounds int, part float64) {
	for ; t.rounds < rounds || t.wantsMore(part); t.rounds++ {
		for _, c := range t.contenders {
			isPeer := c.Name != job.Ours && c.Name != job.Floor
			if c.running() && !(isPeer && c.spent > 1000*t.Seconds) {
				t.call(c)
			}
		}
	}
}

// finish makes the other warm calls, checks the last of each entry, and frees all.
func (t *trial) finish() (err error) {
	t.repeat(t.Reps-1, 1)
	for _, c := range t.contenders {
		if c.running() {
			t.callAndCheck(c)
		}
	}
	for _, f := range slices.Backward(t.cleanUp) {
		err = errors.Join(err, f())
	}
	for _, c := range t.contenders {
		*c = contender{Series: c.Series}
	}
	t.cleanUp = nil
	debug.FreeOSMemory()
	return err
}

func (t *trial) callAndCheck(c *contender) {
	if c.result == nil {
		t.call(c)
		return
	}
	if !c.ok(c.result.reset()) || !t.call(c) || c.conclude != nil && !c.ok(c.conclude()) {
		return
	}
	var mismatch *verify.Mismatch
	if err := c.result.check(); c.ok(err) {
		c.Status = job.Correct
	} else if errors.As(err, &mismatch) {
		c.Status = job.Wrong
	}
}

func (t *trial) reply() job.Reply {
	reply := job.Reply{Threads: t.engine.threads, Machine: t.engine.machine}
	for _, c := range t.contenders {
		reply.Series = append(reply.Series, c.Series)
	}
	return reply
}
