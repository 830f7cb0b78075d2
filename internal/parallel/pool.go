// Package parallel spreads a loop over a rank's threads, without allocating.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// Task is work that can be done in independent parts.
type Task interface {
	// Part does the i-th of n parts.
	Part(i, n int)
}

// Pool runs one task at a time. The nil Pool runs tasks on the caller.
//
// Waking a sleeping core can take longer than a task does. So threads claim
// parts as they arrive, none is waited for, and they linger for the next task.
type Pool struct {
	turn  sync.Mutex
	wake  chan struct{}
	task  Task
	count int
	// unclaimed counts down as parts are taken, and unfinished as they end.
	unclaimed, unfinished atomic.Int64
}

const (
	bytesPerPart = 256 << 10
	linger       = 500 * time.Microsecond
)

// NewPool returns a pool of the given number of threads, the caller's included.
func NewPool(threads int) *Pool {
	if threads <= 1 {
		return nil
	}
	p := &Pool{wake: make(chan struct{}, threads-1)}
	for range threads - 1 {
		go func() {
			for range p.wake {
				for last := time.Now(); time.Since(last) < linger; runtime.Gosched() {
					if p.work() {
						last = time.Now()
					}
				}
			}
		}()
	}
	return p
}

// work does parts until none is left, and reports whether it did any.
func (p *Pool) work() (worked bool) {
	for p.unclaimed.Load() > 0 {
		if i := p.unclaimed.Add(-1); i >= 0 {
			p.task.Part(p.count-1-int(i), p.count)
			p.unfinished.Add(-1)
			worked = true
		}
	}
	return worked
}

// Run does a task that touches the given number of bytes.
func (p *Pool) Run(task Task, bytes int) {
	if p == nil || bytes < 2*bytesPerPart {
		task.Part(0, 1)
		return
	}
	p.turn.Lock()
	defer p.turn.Unlock()
	p.task, p.count = task, bytes/bytesPerPart
	p.unfinished.Store(int64(p.count))
	p.unclaimed.Store(int64(p.count))
	for range min(p.count-1, cap(p.wake)-len(p.wake)) {
		p.wake <- struct{}{}
	}
	for p.work(); p.unfinished.Load() > 0; {
		runtime.Gosched()
	}
}

// Close ends the pool's goroutines.
func (p *Pool) Close() {
	if p != nil {
		close(p.wake)
	}
}
