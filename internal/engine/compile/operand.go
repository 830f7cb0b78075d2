package compile

import (
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/plan"
)

// An operand is one rank's end of a route: what it owns, and where its node keeps
// the panels or tiles. Rows and columns are as stored; BLAS does the transposing.
type operand struct {
	schedule *builder
	route    *plan.Route
	plan     *plan.Plan
	home     schedule.Area // of its cells
	me       self
	held     []plan.HeldFace
	team     plan.Team // the rank's own, if it works
	flips    bool      // see [plan.Route.Flips]

	// A team that cannot use its face in place has depth buffers, which it uses in
	// turn, of bufferSize elements each. groupOf numbers those teams, by their leaders.
	groupOf           map[int]int
	depth, bufferSize int
}

// placeOperand finds what a rank owns of an operand, and makes room in the schedule's
// workspace for the buffers.
func placeOperand(s *builder, p *plan.Plan, route *plan.Route, home schedule.Area, me self) *operand {
	o := &operand{schedule: s, route: route, plan: p, home: home, me: me, held: route.HeldBy(me.rank), flips: route.Flips()}
	o.placeBuffers(&p.Assignment)
	switch {
	case route.Name == dist.C:
		o.depth = min(2, p.Steps.M*p.Steps.N)
	case route.Shares:
		o.depth = min(3, p.Steps.Volume()) // lets a rank run a round ahead of the slowest in its team
	default:
		o.depth = min(2, p.Steps.Volume())
	}

	buffers := s.Extent(schedule.Buffers(route.Name))
	buffers.Elements = len(o.groupOf) * o.depth * o.bufferSize
	switch {
	case route.Operand.OnDevice:
		buffers.Space = machine.Device
		s.Extent(schedule.Staging(route.Name)).Space = machine.Device
	case route.Shares:
		buffers.Space = machine.Shared
	}
	return o
}

// placeBuffers gives buffers to the teams near this rank that need them. Every rank
// of a node comes to the same result.
func (o *operand) placeBuffers(a *plan.Assignment) {
	o.groupOf = map[int]int{}
	seen := map[int]bool{}
	for i, worker := range a.Ranks {
		if !o.route.Near(worker, o.me.rank) || seen[worker] {
			continue
		}
		// A team's leader is the first of its members to come up.
		brick := a.Grid.Position(i)
		line := o.route.Line(brick)
		team := line[line.Find(worker)]
		for _, member := range team {
			seen[member] = true
		}
		if slices.Contains(team, o.me.rank) {
			o.team = team
		}
		if o.route.IsRelayed(brick, len(line)) || !o.route.IsInPlace(brick, team) {
			o.groupOf[worker] = len(o.groupOf)
			o.bufferSize = max(o.bufferSize, o.route.MostElements(brick))
		}
	}
}

// isNear reports whether this rank sees another's buffers.
func (o *operand) isNear(rank int) bool { return o.route.Near(rank, o.me.rank) }

// isBuffered reports whether a team near this rank has buffers.
func (o *operand) isBuffered(team plan.Team) bool {
	_, hasBuffers := o.groupOf[team.Leader()]
	return hasBuffers
}

// own returns some of this rank's pieces as they lie in the operand.
func (o *operand) own(pieces []plan.Piece) bundle {
	return bundle{pieces: o.schedule.listAll(pieces), at: inCells(o.home, o.route.Operand.Dist, pieces[0].Cell)}
}

// bufferOffset returns where a team's buffer for a turn starts. The turn is the
// round of a panel, or the number of a tile.
func (o *operand) bufferOffset(team plan.Team, turn int) int {
	return (o.groupOf[team.Leader()]*o.depth + turn%o.depth) * o.bufferSize
}

// inBuffer returns where the pieces of a panel or tile lie in a team's buffer, given one of them.
func (o *operand) inBuffer(one plan.Piece, team plan.Team, turn int) schedule.Place {
	at := schedule.Place{Area: schedule.Buffers(o.route.Name), Form: schedule.InPanel, Offset: o.bufferOffset(team, turn), Stride: one.AllRows}
	if o.flips {
		at.Stride = one.AllCols
		at.Transposed = true
	}
	return at
}

// forBackend returns the rank's own whole panel or tile, and what is left for the
// back end to apply to it.
func (o *operand) forBackend(step dense.MNK, turn int) (schedule.Region, dense.Op) {
	corner := o.route.FirstPiece(o.me.brick, step)
	if o.isBuffered(o.team) && !o.route.IsAtHome(o.me.brick, step) {
		rows, cols := dense.Orient(o.packOp(), corner.AllRows, corner.AllCols)
		buffer := schedule.Packed(schedule.Buffers(o.route.Name), o.bufferOffset(o.team, turn), rows, cols)
		return buffer, o.route.Operand.Op ^ o.packOp()
	}
	// In place, the other pieces follow the first in its array.
	r := schedule.Region{
		Array: cellArray(o.home, o.route.Operand.Dist, corner.Cell),
		Rows:  dist.Span{Start: corner.Rows.Local[0].Start, Len: corner.AllRows},
		Cols:  dist.Span{Start: corner.Cols.Local[0].Start, Len: corner.AllCols},
	}
	return r, o.route.Operand.Op
}

// packOp is applied on the way from the cells to a buffer. It includes any plain
// conjugation that would otherwise be left, since BLAS has none.
func (o *operand) packOp() (op dense.Op) {
	if o.flips {
		op = dense.Trans
	}
	if o.route.Operand.Op^op == dense.Conj {
		op |= dense.Conj
	}
	return op
}
