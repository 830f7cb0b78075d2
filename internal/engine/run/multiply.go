package run

import (
	"time"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/engine/schedule"
)

// Messages are advanced during a multiply, since over TCP nothing arrives otherwise.
// These bound the pause between two polls.
const (
	shortestPause = time.Millisecond
	longestPause  = 4 * time.Millisecond
)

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
		r.background.waitFor(shortestPause)
		r.finishInBackground(longestPause)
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
	r.finishInBackground(shortestPause) // beside a GPU, polls cost nothing
	r.stats.Compute += time.Since(start)
}

// awaitColumns advances the messages until the background's multiply has handed back
// the columns before an end, or is over.
func (r *Runner) awaitColumns(end int) {
	start := time.Now()
	for r.background.isWorkingOn(end) {
		pause := signalsEvery
		if r.advance() {
			pause = shortestPause
		}
		r.background.waitFor(pause)
	}
	if !r.background.isRunning {
		r.fail(r.background.wait()) // so that this rank copies no unfinished columns
	}
	r.stats.Compute += time.Since(start)
}

// finishInBackground advances the messages until the background's multiply is done.
func (r *Runner) finishInBackground(longest time.Duration) {
	pause := shortestPause
	for r.background.isRunning {
		start := time.Now()
		if !r.advance() {
			break
		}
		pause = min(nextPause(pause, time.Since(start)), longest)
		r.background.waitFor(pause)
	}
	r.fail(r.background.wait())
}

// nextPause takes the time of the poll after a pause. Each poll interrupts the BLAS, so
// they grow rarer while they find little to do.
func nextPause(pause, poll time.Duration) time.Duration {
	const busyShare = 8 // a poll that takes one part in so many of its pause has moved much
	if poll > pause/busyShare {
		return max(pause/2, shortestPause)
	}
	return pause + shortestPause/4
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
	r.currentTerm = backend.Term{Gemm: gemm, First: p.First, Last: p.Last, Depth: r.schedule.Depth, DeepestTerm: r.schedule.DeepestTerm}
	if p.HandsBack {
		r.currentTerm.Receiver = r.background
	}
	return &r.currentTerm
}

func (r *Runner) rectangle(region *schedule.Region) dense.View {
	return r.address(region.Array).Sub(region.Rows.Start, region.Cols.Start, region.Rows.Len, region.Cols.Len)
}
