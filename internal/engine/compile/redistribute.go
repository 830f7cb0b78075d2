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
type redistributor struct {
	move
	a, c   dist.Operand
	nodeOf []int
	rank   int
	// A's Op is applied in one of these. A copy between host and device cannot apply one.
	packOp, unpackOp dense.Op
}

// emit emits a rank's part in the move.
func (m move) emit(s *schedule.Schedule, rank int) {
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
	held := r.pieces.HeldBy(rank)
	targets := r.c.Dist.OwnedBy(rank)
	for round := range p.Steps.Volume() {
		step := p.Steps.Position(round)
		e := &exchange{schedule: s, operand: m.from.Operand, turn: round, batch: schedule.PanelMessages, what: "a redistribution"}
		localCopies := r.asReceiver(e, step, targets)
		r.asSender(e, step, held)
		e.post()
		s.Add(localCopies...) // while the messages travel
		e.awaitMessages()
		s.Add(e.unpacks...)
	}
}

// inTarget returns where a piece goes in a cell of C.
func (r *redistributor) inTarget(p plan.Piece, target dist.Cell) schedule.Region {
	rows, cols := dense.Orient(r.a.Op, p.Rows, p.Cols)
	return schedule.Region{
		Array: cellArray(r.to, r.c.Dist, target),
		Rows:  schedule.Selection{Spans: rows.OtherLocal, Count: rows.Size},
		Cols:  schedule.Selection{Spans: cols.OtherLocal, Count: cols.Size},
	}
}

// asReceiver adds what this rank receives as the owner of some cells of C, and returns
// the copies of the pieces that it has itself.
func (r *redistributor) asReceiver(e *exchange, step dense.MNK, targets []dist.Cell) (localCopies []schedule.Instruction) {
	from := byPeer{}
	for _, target := range targets {
		face, found := r.pieces.FaceOf(target)
		if !found {
			continue
		}
		for _, p := range r.pieces.Pieces(face, step) {
			owner := r.a.Dist.NearestOwner(p.Cell, r.rank, r.nodeOf)
			if owner == r.rank {
				localCopies = append(localCopies, r.copyLocally(e, r.inTarget(p, target), inCell(r.from, r.a.Dist, p))...)
			} else {
				from.add(owner, r.inTarget(p, target))
			}
		}
	}
	for _, owner := range from.peers() {
		e.receive(owner, from[owner], r.unpackOp, r.scaling)
	}
	return localCopies
}

// copyLocally is one copy, or two if it must both cross the bus and apply an Op.
func (r *redistributor) copyLocally(e *exchange, to, from schedule.Region) []schedule.Instruction {
	if r.a.OnDevice == r.c.OnDevice || r.a.Op == dense.NoTrans {
		return []schedule.Instruction{&schedule.Copy{To: to, From: from, Op: r.a.Op, Scaling: r.scaling}}
	}
	staged := e.stage(from, r.packOp)
	return []schedule.Instruction{
		&schedule.Copy{To: staged, From: from, Op: r.packOp},
		&schedule.Copy{To: to, From: staged, Op: r.unpackOp, Scaling: r.scaling},
	}
}

// asSender adds what this rank sends as the owner of some cells of A.
func (r *redistributor) asSender(e *exchange, step dense.MNK, held []plan.HeldFace) {
	to := byPeer{}
	for _, h := range held {
		target := r.pieces.Target(h.Face)
		for _, p := range r.pieces.HeldPieces(h, step) {
			for copy := range r.c.Dist.Copies() {
				receiver := r.c.Dist.Owner(target, copy)
				if receiver != r.rank && r.a.Dist.NearestOwner(p.Cell, receiver, r.nodeOf) == r.rank {
					to.add(receiver, inCell(r.from, r.a.Dist, p))
				}
			}
		}
	}
	for _, receiver := range to.peers() {
		e.send(receiver, e.pack(to[receiver], r.packOp))
	}
}
