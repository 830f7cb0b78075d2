package compile

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/plan"
)

// A move is a redistribution from one area to another.
type move struct {
	plan     *plan.Plan
	pieces   *plan.Redistribution
	from, to schedule.Area
	scaling  schedule.Scaling
}

// A redistributor sends each piece of a move's A straight to the owners of its cell of C.
// Within a node, a piece of a shared matrix needs no message: the rank at its other end
// reads or writes it in place. The reductions that open and close a call make that safe.
type redistributor struct {
	move
	a, c   dist.Operand
	nodeOf []int
	rank   int
	// The rank's cells of A and of C.
	sources, targets plan.Holding
	// A's Op is applied in one of these. A copy between host and device cannot apply one.
	packOp, unpackOp dense.Op
	// One of these is set if the ranks of a node reach each other's cells of A, or of C.
	readsShared, writesShared bool
}

// emit emits a rank's part in the move.
func (m move) emit(s *builder, rank int) {
	p := m.plan
	r := redistributor{move: m, a: p.Task.A, c: p.Task.C, nodeOf: p.Topology.NodeOf, rank: rank}
	if r.a.OnDevice && !r.c.OnDevice {
		r.unpackOp = r.a.Op
	} else {
		r.packOp = r.a.Op
	}
	if r.a.OnDevice && r.c.OnDevice {
		s.Extent(schedule.Staging(m.from.Operand)).Space = machine.Device
	}
	if p.Topology.Sharing && !r.a.OnDevice && !r.c.OnDevice {
		r.readsShared = r.a.Dist.IsShared
		r.writesShared = r.c.Dist.IsShared && !r.readsShared
	}
	r.sources, r.targets = r.pieces.Holdings(rank)
	for round := 0; round < p.Steps.Volume() && !s.isFull(); round++ {
		step := p.Steps.Position(round)
		e := &exchange{schedule: s, operand: m.from.Operand, turn: round, batch: schedule.PanelMessages, what: "a redistribution"}
		localCopies := r.asReceiver(e, step)
		localCopies = append(localCopies, r.asSender(e, step)...)
		s.account(e)
		e.post()
		s.Add(localCopies...) // while the messages travel
		e.awaitMessages()
		s.Add(e.unpacks...)
	}
}

// inTargets returns where pieces go in C, given one of the rank's cells of it.
func (r *redistributor) inTargets(one dist.Cell) schedule.Place {
	at := inCells(r.to, r.c.Dist, one)
	at.Form = schedule.InTargets
	at.Transposed = r.a.Op.Transposes()
	return at
}

// owns reports whether this rank has a copy of a cell of C.
func (r *redistributor) owns(target dist.Cell) bool {
	return r.c.Dist.NearestOwner(target, r.rank, r.nodeOf) == r.rank
}

func (r *redistributor) isNear(rank int) bool { return r.nodeOf[rank] == r.nodeOf[r.rank] }

// asReceiver adds what this rank receives as the owner of some cells of C, and returns
// the copies of the pieces that it can read itself.
func (r *redistributor) asReceiver(e *exchange, step dense.MNK) (localCopies []schedule.Instruction) {
	from := byPeer{}
	var source, target dist.Cell // one of the rank's own of each, if it needs one
	for p := range r.pieces.Pieces(r.targets, step) {
		if !r.owns(r.pieces.Target(p)) {
			continue
		}
		target = r.pieces.Target(p)
		owner := r.a.Dist.NearestOwner(p.Cell, r.rank, r.nodeOf)
		switch {
		case owner == r.rank || r.readsShared && r.isNear(owner):
			source = p.Cell
			owner = r.rank
		case r.writesShared && r.isNear(owner):
			continue
		}
		from.add(owner, e.schedule.piece(p))
	}
	for _, owner := range from.peers() {
		into := bundle{pieces: e.schedule.list(from[owner]), at: r.inTargets(target)}
		if owner == r.rank {
			own := bundle{pieces: into.pieces, at: inCells(r.from, r.a.Dist, source)}
			localCopies = r.copyLocally(e, own, into.at)
		} else {
			e.receive(owner, into, r.unpackOp, r.scaling)
		}
	}
	return localCopies
}

// copyLocally is one copy, or two if it must both cross the bus and apply an Op.
func (r *redistributor) copyLocally(e *exchange, own bundle, to schedule.Place) []schedule.Instruction {
	if r.a.OnDevice == r.c.OnDevice || r.a.Op == dense.NoTrans {
		return []schedule.Instruction{own.copyTo(to, r.a.Op, r.scaling)}
	}
	staged, _ := e.stage(own, r.packOp)
	return []schedule.Instruction{
		own.copyTo(staged.at, r.packOp, schedule.Plain),
		staged.copyTo(to, r.unpackOp, r.scaling),
	}
}

// asSender adds what this rank sends as the owner of some cells of A, and returns the
// copies of the pieces that it writes into others' cells.
func (r *redistributor) asSender(e *exchange, step dense.MNK) (localCopies []schedule.Instruction) {
	to := byPeer{}
	var source dist.Cell // one of the rank's own
	for p := range r.pieces.Pieces(r.sources, step) {
		for copy := range r.c.Dist.Copies() {
			receiver := r.c.Dist.Owner(r.pieces.Target(p), copy)
			helpsItself := receiver == r.rank || r.readsShared && r.isNear(receiver)
			if !helpsItself && r.a.Dist.NearestOwner(p.Cell, receiver, r.nodeOf) == r.rank {
				source = p.Cell
				to.add(receiver, e.schedule.piece(p))
			}
		}
	}
	for _, receiver := range to.peers() {
		own := bundle{pieces: e.schedule.list(to[receiver]), at: inCells(r.from, r.a.Dist, source)}
		if r.writesShared && r.isNear(receiver) {
			localCopies = append(localCopies, own.copyTo(r.inTargets(dist.Cell{}), r.a.Op, r.scaling))
		} else {
			e.send(receiver, e.pack(own, r.packOp))
		}
	}
	return localCopies
}
