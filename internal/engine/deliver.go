package engine

import (
	"maps"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
)

// deliveries takes finished tiles to the owners of C. An owner reads a tile in
// place if it is near, and otherwise gets its pieces by message. It applies beta
// with the first part of k and adds the others in order, so the bits of the
// result do not depend on which part arrives first.
type deliveries struct {
	*flow
	tiles []exchange
}

const deliveryStep = "the tiles of C"

func (f *flow) deliveries() deliveries {
	all := deliveries{f, make([]exchange, f.Steps.M*f.Steps.N)}
	// A distant brick that holds its tile in place delivers nothing. That takes
	// owning all of it, so it cannot be so for a block that this rank has cells of.
	lines := make([][]team, len(f.held))
	for i, h := range f.held {
		lines[i] = slices.DeleteFunc(f.teams(h.block), func(t team) bool { return f.near(t[0], f.me) && !f.isBuffered(t) })
	}
	for t := range all.tiles {
		e, step := &all.tiles[t], f.round(t*f.Steps.K)
		*e = exchange{s: f.Schedule, operand: opC, round: t, batch: tileMessages}
		for i, h := range f.held {
			f.collect(e, f.heldPieces(h, step), lines[i])
		}
		if f.works && f.isBuffered(f.ownTeam) {
			f.distribute(e, f.pieces(f.own, step))
		}
		e.readers, e.writers = others(e.readers, f.me), others(e.writers, f.me)
	}
	return all
}

// collect adds what this rank does as the owner of some pieces of a tile.
func (f *flow) collect(e *exchange, pieces []piece, line []team) {
	if len(pieces) == 0 {
		return
	}
	how := firstPart
	for _, worker := range line {
		if f.near(worker[0], f.me) {
			for _, p := range pieces {
				e.unpacks = append(e.unpacks, &copyOp{to: f.inCell(p), from: f.inBuffer(p, worker, e.round), scaling: how})
			}
			e.writers = append(e.writers, worker[0])
		} else {
			e.receive(worker[0], regions(pieces, f.inCell), dense.NoTrans, how)
		}
		how = laterPart
	}
}

// distribute adds what this rank does with the pieces of its own tile.
func (f *flow) distribute(e *exchange, pieces []piece) {
	to := map[int][]region{}
	for _, p := range pieces {
		for copy := range f.Dist.copies() {
			if owner := f.Dist.Owner(p.cell, copy); f.near(owner, f.me) {
				e.readers = append(e.readers, owner)
			} else {
				to[owner] = append(to[owner], f.inBuffer(p, f.ownTeam, e.round))
			}
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(to)) {
		e.send(owner, e.pack(to[owner], f.packOp()))
	}
}

// open emits the wait until the buffer of a tile may be overwritten.
func (d deliveries) open(t int) {
	if t >= d.depth {
		before := &d.tiles[t-d.depth]
		before.awaitSignal(free, before.readers, deliveryStep)
	}
}

// start emits the beginning of the delivery of a finished tile.
func (d deliveries) start(t int) {
	e := &d.tiles[t]
	e.post()
	e.signal(filled, e.readers)
}

// finish emits the rest, after which the rank's part of the tile is in C.
func (d deliveries) finish(t int) {
	e := &d.tiles[t]
	e.await(deliveryStep)
	e.awaitSignal(filled, e.writers, deliveryStep)
	if d.ops = append(d.ops, e.unpacks...); t+d.depth < len(d.tiles) {
		e.signal(free, e.writers)
	}
}
