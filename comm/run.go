package comm

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/gocosma/gocosma/internal/wire"
)

// maxRanks bounds the goroutine ranks, whose bookkeeping grows with its square.
const maxRanks = 4096

// Run calls f on n ranks, each a goroutine, and waits for all of them. It
// returns the first error that f returned. A rank that waits for one that has
// returned gets an error. Up to 4096 ranks are supported.
func Run(n int, f func(Comm) error) error { return RunContext(context.Background(), n, f) }

// RunContext is like [Run]. Once ctx is done, the ranks' multiplies fail with
// its error, at their next wait or at the end of the call.
func RunContext(ctx context.Context, n int, f func(Comm) error) error {
	if n < 1 || n > maxRanks {
		return fmt.Errorf("cannot run %d goroutine ranks: want 1 to %d", n, maxRanks)
	}
	w := &world{ctx: ctx, ranks: make([]rank, n)}
	for i := range w.ranks {
		r := &w.ranks[i]
		*r = rank{Opener: r.openLink, world: w, id: i, links: map[int]*link{}}
	}
	var running sync.WaitGroup
	for i := range w.ranks {
		running.Go(func() {
			var err error
			defer func() { w.leave(i, err) }()
			err = f(&w.ranks[i])
		})
	}
	running.Wait()
	return w.err
}

// world is the state that the ranks of one Run share.
type world struct {
	ctx   context.Context
	ranks []rank

	copying sync.RWMutex // read-locked while a message is matched and copied

	mu  sync.Mutex // guards err, and the links, mail and left of every rank
	err error      // the first that a rank has returned
}

// leave notes that a rank has returned, and wakes the ranks that wait for it.
func (w *world) leave(id int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ranks[id].left = true
	w.err = cmp.Or(w.err, err)
	for to := range w.ranks {
		for _, m := range w.ranks[to].mail {
			if m.to == id || m.from == id {
				m.owner.rouse()
			}
		}
	}
}

// rank is the Comm of one goroutine.
type rank struct {
	wire.Opener // openLink

	world  *world
	id     int
	links  map[int]*link // those that are open, by channel
	opened int           // links so far: the n-th links of all ranks form channel n
	mail   []*message    // unmatched sends to this rank and receives by it, oldest first
	left   bool          // its function has returned
}

func (r *rank) Rank() int { return r.id }
func (r *rank) Size() int { return len(r.world.ranks) }

func (r *rank) openLink() (wire.Link, error) {
	r.world.mu.Lock()
	defer r.world.mu.Unlock()
	r.opened++
	channel := r.opened
	r.links[channel] = newLink(r, channel)
	return r.links[channel], nil
}
