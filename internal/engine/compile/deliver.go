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
	// ranges, if the plan has any, take the place of the last tile's exchange.
	ranges []exchange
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
		if tile == len(d.tiles)-1 && o.plan.Ranges > 1 {
			d.workOutRanges(tile, senders)
			break
		}
		d.tiles[tile] = d.workOutTile(tile, senders)
		if o.schedule.isFull() {
			break
		}
	}
	return d
}

// A selector returns the columns of a brick's tile that move together.
type selector func(brick dense.MNK) dist.Span

// allColumns is the nil selector, which cuts nothing.
var allColumns selector

// workOutTile returns the exchange of a whole tile, given who sends each held face.
func (d *deliverer) workOutTile(tile int, senders []plan.Line) exchange {
	if d.plan.Strips <= 1 {
		return d.workOut(tile, senders, allColumns)
	}
	strips := make([]selector, d.plan.Strips)
	for turn := range strips {
		strips[turn] = func(brick dense.MNK) dist.Span { return d.columnsOf(brick, turn) }
	}
	return d.workOut(tile, senders, strips...)
}

// workOutRanges gives each range of the last tile an exchange of its own. One ends
// before the next begins, so they all use the same staging area and the same tags.
func (d *deliverer) workOutRanges(tile int, senders []plan.Line) {
	d.ranges = make([]exchange, d.plan.Ranges)
	for i := range d.ranges {
		d.ranges[i] = d.workOut(tile, senders, func(brick dense.MNK) dist.Span { return d.rangeOf(brick, i) })
		for _, unpack := range d.ranges[i].unpacks {
			// The pieces are small, but the tile is large. Only a further partial sum reads them soon.
			unpack.(*schedule.Copy).Cold = d.plan.Assignment.Grid.K == 1
		}
	}
}

// workOut returns the exchange of some columns of a tile, which are posted in turns.
func (d *deliverer) workOut(tile int, senders []plan.Line, turns ...selector) exchange {
	e := exchange{schedule: d.schedule, operand: dist.C, turn: tile, batch: schedule.TileMessages, what: "the tiles of C"}
	step := d.plan.Steps.Position(tile * d.plan.Steps.K)
	sums := make([][]schedule.Instruction, d.plan.Assignment.Grid.K) // by the sender's place along k
	for _, columns := range turns {
		for i, h := range d.held {
			pieces := d.route.HeldPieces(h, step)
			for place, team := range senders[i] {
				e.unpacks = sums[place]
				d.asOwner(&e, columns.cut(pieces, h.Face.With(dense.DimK, place)), team, d.scalingAt(place))
				sums[place] = e.unpacks
			}
		}
		if d.me.works && d.isBuffered(d.team) {
			d.asWorker(&e, columns.cut(d.route.Pieces(d.me.brick, step), d.me.brick))
		}
		if d.plan.Strips > 1 {
			d.stripEnds = append(d.stripEnds, e.mark())
		}
	}
	e.unpacks = slices.Concat(sums...)
	e.settlePeers(d.me.rank)
	d.schedule.account(&e)
	return e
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

// rangeOf returns the columns of the i-th range of a brick's last tile. There may be none.
func (d *deliverer) rangeOf(brick dense.MNK, i int) dist.Span {
	_, cols := d.route.Dims(brick, d.plan.LastStep())
	start := dist.EvenSplit(cols, d.plan.Ranges, i)
	return dist.Span{Start: start, Len: dist.EvenSplit(cols, d.plan.Ranges, i+1) - start}
}

// cut returns what is selected of some pieces of a brick's tile.
func (s selector) cut(pieces []plan.Piece, brick dense.MNK) (selected []plan.Piece) {
	if s == nil {
		return pieces
	}
	columns := s(brick)
	within := map[*partition.Subset]*partition.Subset{} // so that pieces go on sharing their columns
	for _, p := range pieces {
		if within[p.Cols] == nil {
			within[p.Cols] = p.Cols.Within(columns)
		}
		p.Cols = within[p.Cols]
		if p.Cols.Size > 0 {
			selected = append(selected, p)
		}
	}
	return selected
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
func (d *deliverer) start(tile int) { d.handOver(&d.tiles[tile]) }

// finish emits the rest, after which the rank's part of the tile is in C.
func (d *deliverer) finish(tile int) {
	e := &d.tiles[tile]
	d.takeOver(e)
	if tile+d.depth < len(d.tiles) {
		e.sendTokens(schedule.Free, e.writers)
	}
}

// deliverRange emits the whole delivery of a finished range of the last tile.
func (d *deliverer) deliverRange(i int) {
	d.handOver(&d.ranges[i])
	d.takeOver(&d.ranges[i])
}

// handOver emits the messages of an exchange, and tells the near owners that they may read.
func (d *deliverer) handOver(e *exchange) {
	e.post()
	e.sendTokens(schedule.Filled, e.readers)
}

// takeOver emits the waits for the workers of an exchange, and the sums into C.
func (d *deliverer) takeOver(e *exchange) {
	e.awaitMessages()
	e.awaitTokens(schedule.Filled, e.writers)
	d.schedule.Add(e.unpacks...)
}
