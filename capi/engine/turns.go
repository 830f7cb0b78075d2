//go:build cgo

package main

import (
	"slices"
	"sync"

	"github.com/gocosma/gocosma/internal/libmpi"
)

// queue runs the calls of a process one at a time.
//
// Threads with a communicator each may reach it in another order on every rank.
// So the ranks of a call agree on its ticket, and all run their calls by rising
// ticket. Each rank proposes one above all that it has seen, and the highest
// proposal wins. A call runs when no other has, or could still get, a lower one.
type queue struct {
	mu      sync.Mutex
	changed *sync.Cond
	running bool
	highest int    // of all tickets so far
	tickets []*int // of the calls in progress: the agreed one, or this rank's proposal
}

var turns = newQueue()

func newQueue() *queue {
	q := new(queue)
	q.changed = sync.NewCond(&q.mu)
	return q
}

// local runs a call whose order needs no agreement.
func (q *queue) local(call func() error) error {
	const rank, ranks = 0, 1 // as if this process were the only one
	ticket := q.propose(rank, ranks)
	return q.run(ticket, call)
}

// collective runs a call that all ranks of a communicator make.
func (q *queue) collective(comm libmpi.Comm, call func() error) error {
	threaded, err := comm.IsThreaded()
	if err != nil {
		return err
	}
	if !threaded || comm.Size == 1 {
		return q.local(call)
	}
	world, err := theWorld()
	if err != nil {
		return err
	}
	// Propose only once all ranks have reached this call. A proposal holds up this
	// process's later calls, and a rank that is not here yet may be waiting in one of them.
	if err := comm.Barrier(); err != nil {
		return err
	}
	ticket := q.propose(world.Rank, world.Size)
	agreed, err := comm.Max(*ticket)
	if err != nil {
		return err // which ends the job
	}
	q.raise(ticket, agreed)
	return q.run(ticket, call)
}

var theWorld = sync.OnceValues(func() (libmpi.Comm, error) {
	lib, err := libmpi.Join()
	if err != nil {
		return libmpi.Comm{}, err
	}
	return lib.World()
})

// propose enters a call with a new highest ticket. It leaves a remainder of rank
// when divided by ranks, so that no two processes propose the same: of 4 ranks
// that have seen ticket 9, rank 0 proposes 12 and rank 3 proposes 15.
func (q *queue) propose(rank, ranks int) *int {
	q.mu.Lock()
	defer q.mu.Unlock()
	nextMultiple := (q.highest/ranks + 1) * ranks
	q.highest = nextMultiple + rank
	ticket := q.highest
	q.tickets = append(q.tickets, &ticket)
	return &ticket
}

// raise replaces a proposal by the agreed ticket, which may let other calls run first.
func (q *queue) raise(ticket *int, to int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	*ticket = to
	q.highest = max(q.highest, to)
	q.changed.Broadcast()
}

// run waits until a ticket is the lowest, makes its call and gives it up.
func (q *queue) run(ticket *int, call func() error) error {
	isLower := func(other *int) bool { return *other < *ticket }
	q.mu.Lock()
	for q.running || slices.ContainsFunc(q.tickets, isLower) {
		q.changed.Wait()
	}
	q.running = true
	q.mu.Unlock()

	err := call()

	q.mu.Lock()
	defer q.mu.Unlock()
	q.running = false
	q.tickets = slices.DeleteFunc(q.tickets, func(other *int) bool { return other == ticket })
	q.changed.Broadcast()
	return err
}
