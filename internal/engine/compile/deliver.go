package compile

import (
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/plan"
)

// A deliverer takes finished tiles to the owners of C. An owner reads a tile in
// place if it is near, and otherwise gets its pieces by message. It applies beta
// with the first partial sum and adds the others in order, so the bits of the
// result do not depend on which arrives first.
type deliverer struct {
	*operand
	tiles []exchange
}

// workOutDeliveries finds the copies and messages of all tiles. It emits none of them yet.
func workOutDeliveries(o *operand) *deliverer {
	d := &deliverer{operand: o, tiles: make([]exchange, o.steps.M*o.steps.N)}
	// A worker that computes in place delivers nothing. If this rank owns a part of
	// a face, no distant worker can be computing that face in place.
	computesInPlace := func(t plan.Team) bool { return o.isNear(t.Leader()) && !o.isBuffered(t) }
	senders := make([]plan.Line, len(o.held))
	for i, h := range o.held {
		senders[i] = slices.DeleteFunc(o.route.Line(h.Face), computesInPlace)
	}
	for tile := range d.tiles {
		e := &d.tiles[tile]
		*e = exchange{schedule: o.schedule, operand: dist.C, turn: tile, batch: schedule.TileMessages, what: "the tiles of C"}
		step := o.steps.Position(tile * o.steps.K)
		for i, h := range o.held {
			d.asOwner(e, o.route.HeldPieces(h, step), senders[i])
		}
		if o.me.works && o.isBuffered(o.team) {
			d.asWorker(e, o.route.Pieces(o.me.brick, step))
		}
		e.settlePeers(o.me.rank)
	}
	return d
}

// asOwner adds what this rank does as the owner of some pieces of a tile.
func (d *deliverer) asOwner(e *exchange, pieces []plan.Piece, senders plan.Line) {
	if len(pieces) == 0 {
		return
	}
	scaling := schedule.FirstSum
	for _, team := range senders {
		worker := team.Leader() // and only member
		if d.isNear(worker) {
			for _, p := range pieces {
				e.unpacks = append(e.unpacks, &schedule.Copy{To: d.inCell(p), From: d.inBuffer(p, team, e.turn), Scaling: scaling})
			}
			e.writers = append(e.writers, worker)
		} else {
			e.receive(worker, regions(pieces, d.inCell), dense.NoTrans, scaling)
		}
		scaling = schedule.LaterSum
	}
}

// asWorker adds what this rank does, as a worker, with the pieces of its own tile.
func (d *deliverer) asWorker(e *exchange, pieces []plan.Piece) {
	c := d.route.Operand.Dist
	to := byPeer{}
	for _, p := range pieces {
		for copy := range c.Copies() {
			owner := c.Owner(p.Cell, copy)
			if d.isNear(owner) {
				e.readers = append(e.readers, owner)
			} else {
				to.add(owner, d.inBuffer(p, d.team, e.turn))
			}
		}
	}
	for _, owner := range to.peers() {
		e.send(owner, e.pack(to[owner], dense.NoTrans))
	}
}

// open emits the wait until the buffer of a tile may be overwritten.
func (d *deliverer) open(tile int) {
	if tile >= d.depth {
		before := &d.tiles[tile-d.depth]
		before.awaitTokens(schedule.Free, before.readers)
	}
}

// start emits the beginning of the delivery of a finished tile.
func (d *deliverer) start(tile int) {
	e := &d.tiles[tile]
	e.post()
	e.sendTokens(schedule.Filled, e.readers)
}

// finish emits the rest, after which the rank's part of the tile is in C.
func (d *deliverer) finish(tile int) {
	e := &d.tiles[tile]
	e.awaitMessages()
	e.awaitTokens(schedule.Filled, e.writers)
	d.schedule.Add(e.unpacks...)
	if tile+d.depth < len(d.tiles) {
		e.sendTokens(schedule.Free, e.writers)
	}
}
