package run

import (
	"sync/atomic"
	"time"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/guest"
)

// background is a goroutine that multiplies one term at a time, while the rank's
// own goroutine does something else.
type background struct {
	isRunning bool
	err       error // of the last term, until wait returns it

	orders chan order
	done   chan error
	timer  *time.Timer

	// finished counts the columns that the term has handed back, and progress wakes
	// whoever waits for them.
	finished atomic.Int64
	progress chan struct{}
}

// signalsEvery is the longest that a wait keeps a host program's signals out.
const signalsEvery = 20 * time.Millisecond

type order struct {
	backend backend.Backend
	term    *backend.Term
}

func newBackground() *background {
	b := &background{
		orders:   make(chan order),
		done:     make(chan error, 1),
		timer:    time.NewTimer(0),
		progress: make(chan struct{}, 1),
	}
	go func() {
		for o := range b.orders {
			b.done <- o.backend.Accumulate(o.term)
		}
	}()
	return b
}

func (b *background) close() { close(b.orders) }

// start begins a term, which must not change until it is done.
func (b *background) start(on backend.Backend, term *backend.Term) {
	b.isRunning = true
	b.finished.Store(0)
	b.orders <- order{backend: on, term: term}
}

// Finished implements [backend.Receiver]. It never blocks the back end.
func (b *background) Finished(_, to int) {
	b.finished.Store(int64(to))
	select {
	case b.progress <- struct{}{}:
	default: // an earlier wake-up is still to be taken
	}
}

// isWorkingOn reports whether a term is running, and has yet to hand back some of its first columns.
func (b *background) isWorkingOn(columns int) bool {
	return b.isRunning && b.finished.Load() < int64(columns)
}

// waitFor waits until a running term ends or hands back columns, for at most the given time.
func (b *background) waitFor(longest time.Duration) {
	b.timer.Reset(longest)
	select {
	case b.err = <-b.done:
		b.isRunning = false
	case <-b.progress:
	case <-b.timer.C:
		guest.AdmitSignals()
	}
}

// wait returns the outcome of the last term, once.
func (b *background) wait() error {
	for b.isRunning {
		b.waitFor(signalsEvery)
	}
	err := b.err
	b.err = nil
	return err
}
