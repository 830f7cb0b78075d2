package engine

import (
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/plan"
)

// The bounds of the cache. The latest task stays, whatever its size.
const (
	cachedTasks = 1024
	cachedBytes = 32 << 20
)

// A cache holds the tasks that were last prepared. All ranks see the same calls and
// have agreed on each footprint, so their caches agree without being compared.
type cache struct {
	entries *simplelru.LRU[digest.Hash, *Prepared]
}

// A footprint is what a prepared task means for the cache, on the neediest rank.
type footprint struct {
	bytes int64 // that it keeps alive
	room  int64 // that the limit leaves the whole cache while it runs
}

func newCache() cache {
	entries, _ := simplelru.NewLRU[digest.Hash, *Prepared](cachedTasks, nil) // fails only for a size below 1
	return cache{entries: entries}
}

func (c cache) get(key digest.Hash) (_ *Prepared, isCached bool) { return c.entries.Get(key) }

func (c cache) len() int { return c.entries.Len() }

func (c cache) purge() { c.entries.Purge() }

// add enters a task, and forgets the oldest until any of the rest can run beside them all.
func (c cache) add(key digest.Hash, p *Prepared) {
	c.entries.Add(key, p)
	for c.len() > 1 && c.isOverfull() {
		c.entries.RemoveOldest()
	}
}

func (c cache) isOverfull() bool {
	all := footprint{room: cachedBytes}
	for _, p := range c.entries.Values() {
		all.bytes += p.footprint.bytes
		all.room = min(all.room, p.footprint.room)
	}
	return all.bytes > all.room
}

// planBytes estimates the lists of ranks that a plan keeps alive, even once its
// matrices are gone.
func planBytes(p *plan.Plan) int64 {
	const perRank = 8
	ranks := len(p.Assignment.Ranks)
	for _, name := range p.Task.Operation.Operands() {
		d := p.Task.Operand(name).Dist
		ranks += d.Cells() * d.Copies()
	}
	return perRank * int64(ranks)
}
