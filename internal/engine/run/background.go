package run

import (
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
}

type order struct {
	backend backend.Backend
	term    *backend.Term
}

func newBackground() *background {
	b := &background{orders: make(chan order), done: make(chan error, 1), timer: time.NewTimer(0)}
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
	b.orders <- order{backend: on, term: term}
}

// waitFor waits for a running term, for at most the given time.
func (b *background) waitFor(longest time.Duration) {
	b.timer.Reset(longest)
	select {
	case b.err = <-b.done:
		b.isRunning = false
	case <-b.timer.C:
		guest.AdmitSignals()
	}
}

// wait returns the outcome of the last term, once.
func (b *background) wait() error {
	const signalsEvery = 20 * time.Millisecond
	for b.isRunning {
		b.waitFor(signalsEvery)
	}
	err := b.err
	b.err = nil
	return err
}
