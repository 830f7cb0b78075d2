package engine

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/wire"
)

// An exchange is one rank's share of moving one operand in one round. It starts
// before a multiply and finishes after it. All that goes to one peer in it is
// one message.
type exchange struct {
	s       *Schedule
	operand int
	round   int
	batch   batch
	staged  int // elements of the staging area in use

	packs, messages, locals, unpacks []op
	// Ranks of this node that read what this one writes, and that write what it reads.
	readers, writers []int
}

// stage returns a packed array in the staging area, shaped like op(r).
func (e *exchange) stage(r region, op dense.Op) region {
	a := stagingOf + area(e.operand)
	m, n := dense.Orient(op, r.m, r.n)
	packed := whole(a, e.staged, m, n)
	e.staged += r.m * r.n
	e.s.size[a] = max(e.s.size[a], e.staged)
	return packed
}

// message returns a message of the staging area from the given element on.
func (e *exchange) message(from int) messageOp {
	return messageOp{
		tag: tagOf(data, e.operand, e.round), batch: e.batch,
		area: stagingOf + area(e.operand), at: from, count: e.staged - from,
	}
}

// direct returns a message of the pieces where they lie, if they have no gaps.
// An operand's own cells never qualify, so a caller's memory is never in flight.
func (e *exchange) direct(pieces []region) (messageOp, bool) {
	m, ok := e.message(0), false
	m.area, m.count = pieces[0].area, pieces[0].m*pieces[0].n
	m.at, ok = pieces[0].extent()
	return m, ok && len(pieces) == 1
}

// pack returns a message that holds op applied to the pieces.
func (e *exchange) pack(pieces []region, op dense.Op) messageOp {
	if m, ok := e.direct(pieces); ok && op == dense.NoTrans {
		return m
	}
	from := e.staged
	for _, piece := range pieces {
		e.packs = append(e.packs, &copyOp{to: e.stage(piece, op), from: piece, op: op})
	}
	return e.message(from)
}

func (e *exchange) send(peer int, m messageOp) {
	m.send, m.peer = true, peer
	e.messages = append(e.messages, &m)
}

// receive takes one message from a peer, and applies op on the way into the pieces.
func (e *exchange) receive(peer int, pieces []region, op dense.Op, how scaling) {
	m, ok := e.direct(pieces)
	if !ok {
		from := e.staged
		for _, piece := range pieces {
			e.unpacks = append(e.unpacks, &copyOp{piece, e.stage(piece, op), op, how})
		}
		m = e.message(from)
	}
	m.peer = peer
	e.messages = append(e.messages, &m)
}

// post emits the packing and the messages.
func (e *exchange) post() {
	e.s.ops = append(append(e.s.ops, e.packs...), e.messages...)
	if len(e.messages) > 0 && e.s.space[stagingOf+area(e.operand)] == Device {
		e.s.add(flushOp{})
	}
}

// await emits the wait for the messages.
func (e *exchange) await(step string) {
	if len(e.messages) > 0 {
		e.s.add(&waitOp{e.batch, wire.Step{Name: step, Round: e.round + 1}})
	}
}

// signal emits a signal about this round to each of the peers.
func (e *exchange) signal(purpose int, peers []int) {
	for _, peer := range peers {
		e.s.add(&messageOp{send: true, peer: peer, tag: tagOf(purpose, e.operand, e.round), batch: signalsOut})
	}
}

// awaitSignal emits a wait for a signal about this round from each of the peers.
func (e *exchange) awaitSignal(purpose int, peers []int, step string) {
	for _, peer := range peers {
		e.s.add(&messageOp{peer: peer, tag: tagOf(purpose, e.operand, e.round), batch: signalsIn})
	}
	if len(peers) > 0 {
		e.s.add(&waitOp{signalsIn, wire.Step{Name: step, Round: e.round + 1}})
	}
}
