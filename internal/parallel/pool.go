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
		go p.help()
	}
	return p
}

// help is the life of a thread: once woken, it works until it has found nothing for a while.
func (p *Pool) help() {
	for range p.wake {
		lastWork := time.Now()
		for time.Since(lastWork) < linger {
			if p.work() {
				lastWork = time.Now()
			}
			runtime.Gosched()
		}
	}
}

// work does parts until none is left, and reports whether it did any.
func (p *Pool) work() (worked bool) {
	for p.unclaimed.Load() > 0 {
		left := int(p.unclaimed.Add(-1))
		if left < 0 {
			continue // another thread took the last part first
		}
		p.task.Part(p.count-1-left, p.count)
		p.unfinished.Add(-1)
		worked = true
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
	p.task = task
	p.count = bytes / bytesPerPart
	p.unfinished.Store(int64(p.count))
	p.unclaimed.Store(int64(p.count))
	for range min(p.count-1, cap(p.wake)-len(p.wake)) {
		p.wake <- struct{}{}
	}
	p.work()
	for p.unfinished.Load() > 0 {
		runtime.Gosched()
	}
}

// Close ends the pool's goroutines.
func (p *Pool) Close() {
	if p != nil {
		close(p.wake)
	}
}
