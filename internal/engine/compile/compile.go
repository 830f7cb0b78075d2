// Package compile turns a plan into the schedule of one rank. It needs no
// communicator, so any rank's schedule can be made and printed anywhere.
//
// Every rank walks the same rounds in the same order, and waits only for what
// others post in that round or an earlier one. That is why bounded buffers
// cannot deadlock.
package compile

import (
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/plan"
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
func (c *Compiler) Schedule(rank int) *schedule.Schedule {
	t := &c.plan.Task
	s := &schedule.Schedule{Kind: t.Kind, Transposed: t.Transposed}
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
	s.Seal()
	return s
}

// detour emits a product on native copies of the matrices.
func (c *Compiler) detour(s *schedule.Schedule, rank int) {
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
func scale(s *schedule.Schedule, c dist.Operand, rank int) {
	for _, cell := range c.Dist.OwnedBy(rank) {
		rows, cols := c.Local(cell)
		if rows.Len == 0 || cols.Len == 0 {
			continue
		}
		array := cellArray(schedule.Cells(dist.C), c.Dist, cell)
		part := schedule.Region{Array: array, Rows: schedule.Consecutive(rows), Cols: schedule.Consecutive(cols)}
		s.Add(&schedule.Copy{To: part, From: part, Scaling: schedule.BetaOnly})
	}
}

// cellArray returns the array of a cell, in the area that holds its matrix.
func cellArray(home schedule.Area, d *dist.Distribution, cell dist.Cell) schedule.Array {
	if home.IsCells() {
		return schedule.Array{Area: home, Cell: int32(d.Index(cell))}
	}
	rows, _ := d.Dims(cell)
	return schedule.Array{Area: home, Stride: rows}
}

// inCell returns where a piece lies in its matrix.
func inCell(home schedule.Area, d *dist.Distribution, p plan.Piece) schedule.Region {
	return schedule.Region{
		Array: cellArray(home, d, p.Cell),
		Rows:  schedule.Selection{Spans: p.Rows.Local, Count: p.Rows.Size},
		Cols:  schedule.Selection{Spans: p.Cols.Local, Count: p.Cols.Size},
	}
}
