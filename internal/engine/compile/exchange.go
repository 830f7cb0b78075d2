package compile

import (
	"maps"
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
	schedule *schedule.Schedule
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
func asParcel(pieces []schedule.Region) (p parcel, ok bool) {
	if len(pieces) != 1 || !pieces[0].IsPacked() {
		return parcel{}, false
	}
	only := pieces[0]
	return parcel{area: only.Array.Area, offset: only.Start(), count: only.Elements()}, true
}

// stage returns a new array in the staging area, shaped like op(r).
func (e *exchange) stage(r schedule.Region, op dense.Op) schedule.Region {
	area := schedule.Staging(e.operand)
	rows, cols := dense.Orient(op, r.Rows.Count, r.Cols.Count)
	packed := schedule.Packed(area, e.staged, rows, cols)
	e.staged += r.Elements()
	extent := e.schedule.Extent(area)
	extent.Elements = max(extent.Elements, e.staged)
	return packed
}

// stagedSince returns what has been staged from an offset on.
func (e *exchange) stagedSince(offset int) parcel {
	return parcel{area: schedule.Staging(e.operand), offset: offset, count: e.staged - offset}
}

// pack returns a parcel that holds op applied to the pieces.
func (e *exchange) pack(pieces []schedule.Region, op dense.Op) parcel {
	direct, isDirect := asParcel(pieces)
	if isDirect && op == dense.NoTrans {
		return direct
	}
	start := e.staged
	for _, piece := range pieces {
		e.packs = append(e.packs, &schedule.Copy{To: e.stage(piece, op), From: piece, Op: op})
	}
	return e.stagedSince(start)
}

func (e *exchange) message(peer int, p parcel) schedule.Message {
	return schedule.Message{Peer: peer, Topic: schedule.Data, Batch: e.batch, Turn: e.turn, Area: p.area, Offset: p.offset, Count: p.count}
}

func (e *exchange) send(peer int, p parcel) {
	send := schedule.Send(e.message(peer, p))
	e.messages = append(e.messages, &send)
}

// receive takes one message from a peer, and applies op on the way into the pieces.
func (e *exchange) receive(peer int, pieces []schedule.Region, op dense.Op, scaling schedule.Scaling) {
	p, isDirect := asParcel(pieces)
	if !isDirect || op != dense.NoTrans || scaling != schedule.Plain {
		start := e.staged
		for _, piece := range pieces {
			e.unpacks = append(e.unpacks, &schedule.Copy{To: piece, From: e.stage(piece, op), Op: op, Scaling: scaling})
		}
		p = e.stagedSince(start)
	}
	receive := schedule.Receive(e.message(peer, p))
	e.messages = append(e.messages, &receive)
}

// byPeer collects the regions that go to each peer, or come from it.
type byPeer map[int][]schedule.Region

func (b byPeer) add(peer int, r schedule.Region) { b[peer] = append(b[peer], r) }

func (b byPeer) peers() []int { return slices.Sorted(maps.Keys(b)) }

// settlePeers leaves each reader and writer once, in order, and leaves out this rank.
func (e *exchange) settlePeers(me int) {
	others := func(ranks []int) []int {
		slices.Sort(ranks)
		return slices.DeleteFunc(slices.Compact(ranks), func(rank int) bool { return rank == me })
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
