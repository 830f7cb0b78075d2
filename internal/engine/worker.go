package engine

import (
	"time"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/guest"
)

// A worker holds one panel, and multiplies it on another goroutine if the rank
// has something else to do meanwhile.
type worker struct {
	backend backend.Backend // nil if there is no panel
	panel   backend.Panel
	running bool

	wake  chan struct{}
	done  chan error
	timer *time.Timer
}

func (w *worker) start() {
	w.wake, w.done, w.timer = make(chan struct{}), make(chan error, 1), time.NewTimer(0)
	go func() {
		for range w.wake {
			w.done <- w.backend.Accumulate(&w.panel)
		}
	}()
}

func (w *worker) stop() { close(w.wake) }

func (w *worker) offer(b backend.Backend, panel *backend.Panel) { w.backend, w.panel = b, *panel }

func (w *worker) isBusy() bool { return w.backend != nil }

// begin starts the panel in the background, unless it has started.
func (w *worker) begin() {
	if !w.running {
		w.running = true
		w.wake <- struct{}{}
	}
}

// await waits for a running panel, for at most d.
func (w *worker) await(d time.Duration) error {
	w.timer.Reset(d)
	select {
	case err := <-w.done:
		return w.clear(err)
	case <-w.timer.C:
		guest.AdmitSignals()
		return nil
	}
}

// complete finishes the panel, if any, on this goroutine if it has not started.
func (w *worker) complete() error {
	if w.isBusy() && !w.running {
		return w.clear(w.backend.Accumulate(&w.panel))
	}
	return w.abandon()
}

// abandon waits for a panel that has started, and drops one that has not.
func (w *worker) abandon() error {
	const signalsEvery = 20 * time.Millisecond
	var err error
	for w.running {
		err = w.await(signalsEvery)
	}
	return w.clear(err)
}

func (w *worker) clear(err error) error {
	w.backend, w.panel, w.running = nil, backend.Panel{}, false
	return err
}
