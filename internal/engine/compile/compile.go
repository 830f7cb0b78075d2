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

// Schedule returns what a rank does to carry out a plan.
func Schedule(p *plan.Plan, rank int) *schedule.Schedule {
	s := &schedule.Schedule{Kind: p.Task.Kind, Transposed: p.Task.Transposed}
	for _, name := range p.Task.Operation.Operands() {
		if p.Task.Operand(name).OnDevice {
			s.Extent(schedule.Cells(name)).Space = machine.Device
		}
	}
	switch p.Task.Operation {
	case plan.Multiply:
		multiply(s, p, rank)
	case plan.Redistribute:
		redistribute(s, p, rank)
	case plan.Scale:
		scale(s, p.Task.C, rank)
	}
	s.Seal()
	return s
}

// scale emits C = beta·C, for which each rank has all that it needs.
func scale(s *schedule.Schedule, c dist.Operand, rank int) {
	for _, cell := range c.Dist.OwnedBy(rank) {
		rows, cols := c.Local(cell)
		if rows.Len == 0 || cols.Len == 0 {
			continue
		}
		part := schedule.Region{Array: cellArray(dist.C, c.Dist, cell), Rows: schedule.Consecutive(rows), Cols: schedule.Consecutive(cols)}
		s.Add(&schedule.Copy{To: part, From: part, Scaling: schedule.BetaOnly})
	}
}

func cellArray(name dist.Name, d *dist.Distribution, cell dist.Cell) schedule.Array {
	return schedule.Array{Area: schedule.Cells(name), Cell: int32(d.Index(cell))}
}

// inCell returns where a piece lies in its operand.
func inCell(name dist.Name, d *dist.Distribution, p plan.Piece) schedule.Region {
	return schedule.Region{
		Array: cellArray(name, d, p.Cell),
		Rows:  schedule.Selection{Spans: p.Rows.Local, Count: p.Rows.Size},
		Cols:  schedule.Selection{Spans: p.Cols.Local, Count: p.Cols.Size},
	}
}
