package compile

import (
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/plan"
	"github.com/gocosma/gocosma/internal/plan/partition"
)

// A deliverer takes finished tiles to the owners of C. An owner reads a tile in
// place if it is near, and otherwise gets its pieces by message. It applies beta
// with the first partial sum and adds the others in order, so the bits of the
// result do not depend on which arrives first.
type deliverer struct {
	*operand
	tiles []exchange
	// stripEnds marks where the messages of each strip end, in the exchange of the only tile.
	stripEnds []mark
}

// workOutDeliveries finds the copies and messages of all tiles. It emits none of them yet.
func workOutDeliveries(o *operand) *deliverer {
	steps := o.plan.Steps
	d := &deliverer{operand: o, tiles: make([]exchange, steps.M*steps.N)}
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
		d.workOutTile(e, steps.Position(tile*steps.K), senders)
		e.settlePeers(o.me.rank)
		o.schedule.account(e)
		if o.schedule.isFull() {
			break
		}
	}
	return d
}

// workOutTile fills in the exchange of a tile, given who sends each held face.
func (d *deliverer) workOutTile(e *exchange, step dense.MNK, senders []plan.Line) {
	sums := make([][]schedule.Instruction, d.plan.Assignment.Grid.K) // by the sender's place along k
	for turn := range max(1, d.plan.Strips) {
		for i, h := range d.held {
			pieces := d.route.HeldPieces(h, step)
			for place, team := range senders[i] {
				e.unpacks = sums[place]
				d.asOwner(e, d.inStrip(pieces, h.Face.With(dense.DimK, place), turn), team, d.scalingAt(place))
				sums[place] = e.unpacks
			}
		}
		if d.me.works && d.isBuffered(d.team) {
			d.asWorker(e, d.inStrip(d.route.Pieces(d.me.brick, step), d.me.brick, turn))
		}
		if d.plan.Strips > 1 {
			d.stripEnds = append(d.stripEnds, e.mark())
		}
	}
	e.unpacks = slices.Concat(sums...)
}

// scalingAt returns how the partial sum from a place along k goes into C.
func (d *deliverer) scalingAt(place int) schedule.Scaling {
	switch {
	case place > 0:
		return schedule.LaterSum
	case d.home.IsCells():
		return schedule.FirstSum
	}
	return schedule.Plain // beta is applied on the way out of the copy
}

// columnsOf returns the columns of its tile that a brick finishes in a turn of strips.
func (d *deliverer) columnsOf(brick dense.MNK, turn int) dist.Span {
	_, cols := d.route.Dims(brick, plan.FirstStep)
	strip := d.plan.StripOf(brick, turn)
	start := dist.EvenSplit(cols, d.plan.Strips, strip)
	return dist.Span{Start: start, Len: dist.EvenSplit(cols, d.plan.Strips, strip+1) - start}
}

// inStrip returns what a brick finishes of some pieces in a turn: all, if there are no strips.
func (d *deliverer) inStrip(pieces []plan.Piece, brick dense.MNK, turn int) (finished []plan.Piece) {
	if d.plan.Strips <= 1 {
		return pieces
	}
	columns := d.columnsOf(brick, turn)
	within := map[*partition.Subset]*partition.Subset{} // so that pieces go on sharing their columns
	for _, p := range pieces {
		if within[p.Cols] == nil {
			within[p.Cols] = p.Cols.Within(columns)
		}
		p.Cols = within[p.Cols]
		if p.Cols.Size > 0 {
			finished = append(finished, p)
		}
	}
	return finished
}

// asOwner adds what this rank does as the owner of some pieces of one worker's tile.
func (d *deliverer) asOwner(e *exchange, pieces []plan.Piece, team plan.Team, scaling schedule.Scaling) {
	worker := team.Leader() // and only member
	switch {
	case len(pieces) == 0:
	case d.isNear(worker):
		own := d.own(pieces)
		sum := bundle{pieces: own.pieces, at: d.inBuffer(pieces[0], team, e.turn)}
		e.unpacks = append(e.unpacks, sum.copyTo(own.at, dense.NoTrans, scaling))
		e.writers = append(e.writers, worker)
	default:
		e.receive(worker, d.own(pieces), dense.NoTrans, scaling)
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
				to.add(owner, d.schedule.piece(p))
			}
		}
	}
	for _, owner := range to.peers() {
		sum := bundle{pieces: d.schedule.list(to[owner]), at: d.inBuffer(pieces[0], d.team, e.turn)}
		e.send(owner, e.pack(sum, dense.NoTrans))
	}
}

// postStrip emits the messages of the strips that all bricks have finished in a turn.
func (d *deliverer) postStrip(turn int) { d.tiles[0].postUpTo(d.stripEnds[turn]) }

// open emits the wait until the buffer of a tile may be overwritten.
func (d *deliverer) open(tile int) {
	if tile >= d.depth {
		before := &d.tiles[tile-d.depth]
		before.awaitTokens(schedule.Free, before.readers)
	}
}

// start emits the beginning of the delivery of a finished tile, or of its last strip.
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
