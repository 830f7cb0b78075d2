package parallel

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// patience only turns a hang into a failure.
const patience = time.Minute

type taskFunc func(i, n int)

func (f taskFunc) Part(i, n int) { f(i, n) }

func newPool(t *testing.T, threads int) *Pool {
	p := NewPool(threads)
	t.Cleanup(p.Close)
	return p
}

// assertParts requires that a task is cut into so many parts, and that each has
// been done once when Run returns. The counts are plain, for the race detector.
func assertParts(t *testing.T, p *Pool, bytes, parts int) {
	t.Helper()
	done := make([]int, parts)
	p.Run(taskFunc(func(i, n int) {
		runtime.Gosched() // so that other threads get parts, even on one core
		if assert.Equal(t, parts, n) {
			done[i]++
		}
	}), bytes)
	assert.Equal(t, slices.Repeat([]int{1}, parts), done, "%d bytes", bytes)
}

func TestOneThreadNeedsNoPool(t *testing.T) {
	for _, threads := range []int{-1, 0, 1} {
		p := newPool(t, threads)
		assert.Nil(t, p)
		assertParts(t, p, 100*bytesPerPart, 1)
	}
}

func TestATaskIsCutOnlyIntoFullParts(t *testing.T) {
	p := newPool(t, 4)
	assertParts(t, p, 0, 1)
	assertParts(t, p, 2*bytesPerPart-1, 1)
	assertParts(t, p, 2*bytesPerPart, 2)
	assertParts(t, p, 4*bytesPerPart-1, 3)
}

func TestEveryPartIsDoneOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, threads := range []int{2, 3, 16} {
		p := newPool(t, threads)
		for range 200 {
			parts := 1 + random.IntN(40)
			assertParts(t, p, parts*bytesPerPart+random.IntN(bytesPerPart), parts)
		}
	}
}

func TestCallersTakeTurns(t *testing.T) {
	p := newPool(t, 3)
	var callers sync.WaitGroup
	for caller := range 4 {
		parts := 2 + 5*caller
		callers.Go(func() {
			for range 50 {
				assertParts(t, p, parts*bytesPerPart, parts)
			}
		})
	}
	callers.Wait()
}

func TestAllThreadsWorkAtOnce(t *testing.T) {
	const threads = 5
	p := newPool(t, threads)
	for _, pause := range []time.Duration{0, 0, 10 * linger} { // the threads are new, lingering, and asleep
		time.Sleep(pause)
		var arrived, met atomic.Int64
		everyone := make(chan struct{})
		p.Run(taskFunc(func(_, _ int) {
			if arrived.Add(1) == threads {
				close(everyone)
			}
			select {
			case <-everyone:
				met.Add(1)
			case <-time.After(patience):
			}
		}), threads*bytesPerPart)
		require.Equal(t, int64(threads), met.Load())
	}
}

func TestNoThreadIsWaitedFor(t *testing.T) {
	absentThreads := &Pool{wake: make(chan struct{}, 3)}
	for range 3 { // from the second on, their calls are still unanswered
		assertParts(t, absentThreads, 8*bytesPerPart, 8)
	}
}

func TestRunAllocatesNothing(t *testing.T) {
	p := newPool(t, 4)
	task := taskFunc(func(_, _ int) {})
	assert.Zero(t, testing.AllocsPerRun(100, func() { p.Run(task, 8*bytesPerPart) }))
}

func TestCloseEndsTheThreads(t *testing.T) {
	const threads = 100 // far more than earlier tests may have left on their way out
	before := runtime.NumGoroutine()
	p := NewPool(threads)
	assertParts(t, p, threads*bytesPerPart, threads)
	require.Greater(t, runtime.NumGoroutine(), before+threads/2)
	p.Close()
	// Eventually asks in a goroutine of its own.
	assert.Eventually(t, func() bool { return runtime.NumGoroutine() <= before+1 }, patience, time.Millisecond)
}
