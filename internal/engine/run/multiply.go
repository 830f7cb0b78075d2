package run

import (
	"time"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/engine/schedule"
)

// pollEvery is how often messages are advanced during a multiply. Over TCP,
// nothing arrives otherwise.
const pollEvery = time.Millisecond

// multiply calls the back end. If messages are in flight it does so on another
// goroutine, since this one must keep them moving.
func (r *Runner) multiply(p *schedule.Term) {
	if r.err != nil {
		return
	}
	r.hurry()
	start := time.Now()
	if r.advance() {
		r.background.start(r.args.Backend, r.term(p))
		r.background.waitFor(pollEvery)
		r.finishInBackground()
	} else {
		r.fail(r.args.Backend.Accumulate(r.term(p)))
	}
	took := time.Since(start)
	r.stats.Compute += took
	r.credit.add(took / arithmeticPerCredit)
}

func (r *Runner) startMultiply(p *schedule.Term) {
	if r.err == nil {
		r.background.start(r.args.Backend, r.term(p))
	}
}

func (r *Runner) awaitMultiply() {
	start := time.Now()
	r.finishInBackground()
	r.stats.Compute += time.Since(start)
}

// finishInBackground advances the messages until the background's multiply is done.
func (r *Runner) finishInBackground() {
	for r.background.isRunning && r.advance() {
		r.background.waitFor(pollEvery)
	}
	r.fail(r.background.wait())
}

// term gives a term its addresses and its scalars.
func (r *Runner) term(p *schedule.Term) *backend.Term {
	var beta complex128
	switch {
	case p.Adds:
		beta = 1
	case p.C.Array.Area.IsCells():
		beta = r.args.Beta
	default:
		beta = 0 // the tile is in a buffer, and its owners apply beta
	}
	gemm := dense.Gemm{Alpha: r.args.Alpha, Beta: beta, OpA: p.OpA, OpB: p.OpB, A: r.rectangle(&p.A), B: r.rectangle(&p.B), C: r.rectangle(&p.C)}
	r.currentTerm = backend.Term{Gemm: gemm, First: p.First, Last: p.Last}
	return &r.currentTerm
}

func (r *Runner) rectangle(region *schedule.Region) dense.View {
	return r.address(region.Array).Sub(region.Rows.Start, region.Cols.Start, region.Rows.Len, region.Cols.Len)
}
