package matrix

import (
	"sync"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
)

// onThreads divides host columns among the rank's threads. A column is never cut, so
// no result depends on their number.
func (r *Registry) onThreads(c dense.Columns, do func(from, to int)) {
	const leastBytes = 1 << 20 // for a thread
	_, cols := c.Dims()
	most := cols
	if c.Op.Transposes() {
		most /= 64 // fewer columns than that would share their cache lines with the next thread's
	}
	threads := max(1, min(r.rank.Threads, c.Array.Bytes()/leastBytes, most))
	share := func(thread int) { do(dist.EvenSplit(cols, threads, thread), dist.EvenSplit(cols, threads, thread+1)) }
	var others sync.WaitGroup
	for thread := 1; thread < threads; thread++ {
		others.Go(func() { share(thread) })
	}
	share(0)
	others.Wait()
}
