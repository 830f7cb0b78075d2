package compile

import (
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/machine"
)

// An exchange is one rank's share of moving one panel or tile. It is put
// together first, and emitted later in two halves, so that a multiply can come
// between them. All that goes to one peer is one message.
type exchange struct {
	schedule *builder
	operand  dist.Name
	turn     int // the round of a panel, or the number of a tile
	batch    schedule.Batch
	what     string // for the message about a long wait
	posted   mark
	staged   int // elements of the staging area in use

	packs, messages, unpacks []schedule.Instruction
	// readers are the ranks of this node that read what this one writes, and
	// writers those that write what it reads.
	readers, writers []int
}

// A parcel is adjacent elements of the workspace, ready to be a message.
type parcel struct {
	area          schedule.Area
	offset, count int
}

// asParcel returns pieces as they lie, if they are one array with no gaps. An
// operand's own cells never qualify, so a caller's memory is never in flight.
func (e *exchange) asParcel(b bundle) (p parcel, ok bool) {
	pieces := e.schedule.Lists[b.pieces]
	only := e.schedule.Select(pieces[0], b.at, 0)
	if len(pieces) > 1 || !only.IsPacked() {
		return parcel{}, false
	}
	return parcel{area: only.Array.Area, offset: only.Start(), count: only.Elements()}, true
}

// stage returns new room in the staging area for op applied to a bundle, both as
// its pieces and as a whole.
func (e *exchange) stage(b bundle, op dense.Op) (bundle, parcel) {
	room := parcel{area: schedule.Staging(e.operand), offset: e.staged, count: e.schedule.Elements(b.pieces)}
	e.staged += room.count
	extent := e.schedule.Extent(room.area)
	extent.Elements = max(extent.Elements, e.staged)
	b.at = schedule.Place{Area: room.area, Form: schedule.EndToEnd, Transposed: b.at.Transposed != op.Transposes(), Offset: room.offset}
	return b, room
}

// pack returns a parcel that holds op applied to a bundle.
func (e *exchange) pack(b bundle, op dense.Op) parcel {
	direct, isDirect := e.asParcel(b)
	if isDirect && op == dense.NoTrans {
		return direct
	}
	staged, packed := e.stage(b, op)
	e.packs = append(e.packs, b.copyTo(staged.at, op, schedule.Plain))
	return packed
}

func (e *exchange) message(peer int, p parcel) schedule.Message {
	return schedule.Message{Peer: peer, Topic: schedule.Data, Batch: e.batch, Turn: e.turn, Area: p.area, Offset: p.offset, Count: p.count}
}

func (e *exchange) send(peer int, p parcel) {
	send := schedule.Send(e.message(peer, p))
	e.messages = append(e.messages, &send)
}

// receive takes one message from a peer, and applies op on the way into a bundle.
func (e *exchange) receive(peer int, b bundle, op dense.Op, scaling schedule.Scaling) {
	p, isDirect := e.asParcel(b)
	if !isDirect || op != dense.NoTrans || scaling != schedule.Plain {
		var staged bundle
		staged, p = e.stage(b, op)
		e.unpacks = append(e.unpacks, staged.copyTo(b.at, op, scaling))
	}
	e.receiveParcel(peer, p)
}

func (e *exchange) receiveParcel(peer int, p parcel) {
	receive := schedule.Receive(e.message(peer, p))
	e.messages = append(e.messages, &receive)
}

// settlePeers leaves each reader and writer once, in order, and leaves out this rank.
func (e *exchange) settlePeers(me int) {
	others := func(ranks []int) []int {
		slices.Sort(ranks)
		ranks = slices.DeleteFunc(slices.Compact(ranks), func(rank int) bool { return rank == me })
		return slices.Clone(ranks) // it had room for a rank for every piece
	}
	e.readers = others(e.readers)
	e.writers = others(e.writers)
}

// A mark counts an exchange's packing and messages up to some point.
type mark struct{ packs, messages int }

func (e *exchange) mark() mark { return mark{packs: len(e.packs), messages: len(e.messages)} }

// post emits the packing and the messages that it has not emitted yet.
func (e *exchange) post() { e.postUpTo(e.mark()) }

// postUpTo is post for those before a mark.
func (e *exchange) postUpTo(end mark) {
	messages := e.messages[e.posted.messages:end.messages]
	e.schedule.Add(e.packs[e.posted.packs:end.packs]...)
	e.schedule.Add(messages...)
	e.posted = end
	onDevice := e.schedule.Extent(schedule.Staging(e.operand)).Space == machine.Device
	if len(messages) > 0 && onDevice {
		e.schedule.Add(&schedule.Flush{})
	}
}

func (e *exchange) waitFor(batch schedule.Batch) {
	e.schedule.Add(&schedule.Wait{Batch: batch, For: e.what, Operand: e.operand, Turn: e.turn})
}

// awaitMessages emits the wait for the messages.
func (e *exchange) awaitMessages() {
	if len(e.messages) > 0 {
		e.waitFor(e.batch)
	}
}

// sendTokens emits a token about this turn's buffer to each of the peers.
func (e *exchange) sendTokens(topic schedule.Topic, peers []int) {
	for _, peer := range peers {
		e.schedule.Add(&schedule.Send{Peer: peer, Topic: topic, Batch: schedule.TokensOut, Area: schedule.Buffers(e.operand), Turn: e.turn})
	}
}

// awaitTokens emits a wait for a token about this turn's buffer from each of the peers.
func (e *exchange) awaitTokens(topic schedule.Topic, peers []int) {
	for _, peer := range peers {
		e.schedule.Add(&schedule.Receive{Peer: peer, Topic: topic, Batch: schedule.TokensIn, Area: schedule.Buffers(e.operand), Turn: e.turn})
	}
	if len(peers) > 0 {
		e.waitFor(schedule.TokensIn)
	}
}
