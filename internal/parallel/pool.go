// Package parallel spreads a loop over a rank's threads, without allocating.
package parallel

import "sync"

// Task is work that can be done in independent parts.
type Task interface {
	// Part does the i-th of n parts.
	Part(i, n int)
}

// Pool runs one task at a time. The nil Pool runs tasks on the caller.
type Pool struct {
	parts   chan int
	task    Task
	count   int
	running sync.WaitGroup
}

// NewPool returns a pool of the given number of threads, the caller's included.
func NewPool(threads int) *Pool {
	if threads <= 1 {
		return nil
	}
	p := &Pool{parts: make(chan int, threads)}
	for range threads - 1 {
		go func() {
			for i := range p.parts {
				p.task.Part(i, p.count)
				p.running.Done()
			}
		}()
	}
	return p
}

// bytesPerPart is the least memory traffic that pays for waking a thread.
const bytesPerPart = 256 << 10

// Run does a task that touches the given number of bytes.
func (p *Pool) Run(task Task, bytes int) {
	if p == nil || bytes < 2*bytesPerPart {
		task.Part(0, 1)
		return
	}
	p.task, p.count = task, min(cap(p.parts), bytes/bytesPerPart)
	p.running.Add(p.count - 1)
	for i := 1; i < p.count; i++ {
		p.parts <- i
	}
	task.Part(0, p.count)
	p.running.Wait()
}

// Close ends the pool's goroutines.
func (p *Pool) Close() {
	if p != nil {
		close(p.parts)
	}
}
