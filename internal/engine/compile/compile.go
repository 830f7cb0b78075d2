// Package compile turns a plan into the schedule of one rank. It needs no
// communicator, so any rank's schedule can be made and printed anywhere.
//
// Every rank walks the same rounds in the same order, and waits only for what
// others post in that round or an earlier one. That is why bounded buffers
// cannot deadlock.
package compile

import (
	"math"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/plan"
	"github.com/gocosma/gocosma/internal/plan/partition"
)

// Compiler holds what the schedules of all ranks have in common.
type Compiler struct {
	plan   *plan.Plan
	routes [dist.Names]*plan.Route // of a product
	// moves has the pieces of each redistribution, by the operand that moves.
	moves [dist.Names]*plan.Redistribution
}

// New returns the compiler of a plan.
func New(p *plan.Plan) *Compiler {
	c := &Compiler{plan: p}
	switch {
	case p.Detour != nil:
		c.routes = p.Detour.Product.Routes()
		for name, move := range p.Detour.Moves {
			c.moves[name] = move.Redistribution()
		}
	case p.Task.Operation == plan.Multiply:
		c.routes = p.Routes()
	case p.Task.Operation == plan.Redistribute:
		c.moves[dist.A] = p.Redistribution()
	}
	return c
}

// Schedule returns what one rank does to carry out a plan.
func Schedule(p *plan.Plan, rank int) *schedule.Schedule { return New(p).Schedule(rank) }

// Schedule returns what a rank does.
func (c *Compiler) Schedule(rank int) *schedule.Schedule { return c.Within(rank, math.MaxInt64) }

// Within is Schedule, but gives up and returns nil as soon as it finds that the schedule
// itself takes more than some bytes. One that it completes may still take more.
func (c *Compiler) Within(rank int, bytes int64) *schedule.Schedule {
	t := &c.plan.Task
	s := newBuilder(t, bytes)
	if t.Triangle != dense.Full {
		s.Triangle = &schedule.Triangle{Triangle: t.Triangle, A: t.A, C: t.C}
	}
	for _, name := range t.Operation.Operands() {
		if t.Operand(name).OnDevice {
			s.Extent(schedule.Cells(name)).Space = machine.Device
		}
	}
	switch {
	case c.plan.Detour != nil:
		c.detour(s, rank)
	case t.Operation == plan.Multiply:
		multiply(s, c.plan, c.routes, schedule.Cells, rank)
	case t.Operation == plan.Redistribute:
		m := move{plan: c.plan, pieces: c.moves[dist.A], from: schedule.Cells(dist.A), to: schedule.Cells(dist.C), scaling: schedule.AlphaBeta}
		m.emit(s, rank)
	case t.Operation == plan.Scale:
		scale(s, t.C, rank)
	}
	if s.isFull() {
		return nil
	}
	s.Seal()
	return s.Schedule
}

// detour emits a product on native copies of the matrices.
func (c *Compiler) detour(s *builder, rank int) {
	d := c.plan.Detour
	for name := range dist.Names {
		native := d.Product.Task.Operand(name)
		extent := s.Extent(schedule.Copies(name))
		for _, cell := range native.Dist.OwnedBy(rank) { // one at most
			extent.Elements = native.Elements(cell)
		}
		if native.OnDevice {
			extent.Space = machine.Device
		}
	}
	for _, name := range []dist.Name{dist.A, dist.B} {
		in := move{plan: d.Moves[name], pieces: c.moves[name], from: schedule.Cells(name), to: schedule.Copies(name), scaling: schedule.Plain}
		in.emit(s, rank)
	}
	multiply(s, d.Product, c.routes, schedule.Copies, rank)
	out := move{plan: d.Moves[dist.C], pieces: c.moves[dist.C], from: schedule.Copies(dist.C), to: schedule.Cells(dist.C), scaling: schedule.FirstSum}
	out.emit(s, rank)
}

// scale emits C = beta·C, for which each rank has all that it needs.
func scale(s *builder, c dist.Operand, rank int) {
	allRows, allCols := c.Stored()
	rows := wholeCoords{of: allRows, made: map[int]*partition.Subset{}}
	cols := wholeCoords{of: allCols, made: map[int]*partition.Subset{}}
	var pieces []schedule.Piece
	for _, cell := range c.Dist.OwnedBy(rank) {
		if c.Elements(cell) > 0 {
			pieces = append(pieces, s.piece(plan.Piece{Rows: rows.subset(cell.Row), Cols: cols.subset(cell.Col)}))
		}
	}
	if len(pieces) > 0 {
		own := bundle{pieces: s.list(pieces), at: inCells(schedule.Cells(dist.C), c.Dist, dist.Cell{})}
		s.Add(own.copyTo(own.at, dense.NoTrans, schedule.BetaOnly))
	}
}

// wholeCoords makes one subset of all that a coordinate has in a range.
type wholeCoords struct {
	of   dist.Range
	made map[int]*partition.Subset
}

func (w wholeCoords) subset(coord int) *partition.Subset {
	if w.made[coord] == nil {
		local := w.of.Local(coord)
		w.made[coord] = &partition.Subset{Coord: coord, Size: local.Len, Local: dist.Spans{{Start: local.Start, Len: local.Len}}}
	}
	return w.made[coord]
}

// cellArray returns the array of a cell, in the area that holds its matrix.
func cellArray(home schedule.Area, d *dist.Distribution, cell dist.Cell) schedule.Array {
	if home.IsCells() {
		return schedule.Array{Area: home, Cell: int32(d.Index(cell))}
	}
	rows, _ := d.Dims(cell)
	return schedule.Array{Area: home, Stride: rows}
}

// inCells returns where a rank's pieces lie in their matrix, given one of its cells.
// In the workspace it has no other.
func inCells(home schedule.Area, d *dist.Distribution, one dist.Cell) schedule.Place {
	stride := cellArray(home, d, one).Stride
	return schedule.Place{Area: home, Form: schedule.InCells, CellsAcross: int32(d.Cols.Coords), Stride: stride}
}
