package comm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/wire"
)

// maxRanks bounds the goroutine ranks, whose bookkeeping grows with its square.
const maxRanks = 4096

// Run calls f on n ranks, each a goroutine, and waits for all of them. It
// returns the first error that f returned. A rank that waits for one that has
// returned gets an error. Up to 4096 ranks are supported.
func Run(n int, f func(Comm) error) error { return RunContext(context.Background(), n, f) }

// RunContext is like [Run], with ranks that are cancelled by ctx, as in [WithContext].
func RunContext(ctx context.Context, n int, f func(Comm) error) error {
	if n < 1 || n > maxRanks {
		return fmt.Errorf("cannot run %d goroutine ranks: want 1 to %d", n, maxRanks)
	}
	w := &world{ranks: make([]rank, n)}
	everyone := make([]int, n)
	for i := range w.ranks {
		w.ranks[i] = rank{world: w, id: i, links: map[digest.Hash]*link{}}
		everyone[i] = i
	}
	var running sync.WaitGroup
	for i := range w.ranks {
		running.Go(func() {
			var err error
			defer func() { w.leave(i, err) }()
			ranks := wire.NewCancellableGroup(ctx, &group{rank: &w.ranks[i], number: i, members: everyone})
			err = f(ranks)
			err = cmp.Or(err, ranks.Free())
		})
	}
	running.Wait()
	return w.err
}

// world is the state that the ranks of one Run share.
type world struct {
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

// rank is one goroutine of a world.
type rank struct {
	world *world
	id    int
	links map[digest.Hash]*link // those that are open, by channel
	mail  []*message            // unmatched sends to this rank and receives by it, oldest first
	left  bool                  // its function has returned
}

// group is a wire.Transport: one rank's way to all ranks of its world, or to some.
type group struct {
	rank    *rank
	number  int   // this rank's, in the group
	members []int // for each rank of the group, its id in the world
	// key tells the group from all others that a member is in.
	key digest.Hash
	// opened counts the links and subsets so far. The n-th of all members belong together.
	opened int
}

func (g *group) Rank() int   { return g.number }
func (g *group) Size() int   { return len(g.members) }
func (g *group) Free() error { return nil }

func (g *group) Open(watch wire.Watch) (wire.Link, error) {
	g.rank.world.mu.Lock()
	defer g.rank.world.mu.Unlock()
	l := newLink(g, g.nextKey(), watch.Cancelled)
	g.rank.links[l.channel] = l
	return l, nil
}

func (g *group) Subset(ranks []int) (wire.Transport, error) {
	g.rank.world.mu.Lock()
	defer g.rank.world.mu.Unlock()
	subset := &group{rank: g.rank, number: slices.Index(ranks, g.number), key: g.nextKey()}
	for _, r := range ranks {
		subset.members = append(subset.members, g.members[r])
	}
	return subset, nil
}

func (g *group) nextKey() digest.Hash {
	g.opened++
	return g.key.Int(g.opened)
}
