package run

import (
	"iter"
	"sort"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/schedule"
)

// A staircase is a schedule's triangle as one cell has it. In a block-cyclic cell
// its edge is no straight line, but within one block it is:
//
//	x . . . . .    Each strip of columns is copied in two parts: the rows that lie
//	x x . . . .    wholly inside the triangle, and under a mask those that the
//	x x . . . .    diagonal crosses. Rows and columns are the copy's: those of
//	x x . . . .    its destination.
//	x x x x x .
//	x x x x x x
type staircase struct {
	triangle   dense.Triangle
	rows, cols cellAxis
}

// A cellAxis relates the runs of a copy to the indices of an operand.
type cellAxis struct {
	dist.Range
	coord int
	// isSource is set if the cell is read by the copy, and not written.
	isSource bool
}

// staircaseOf returns the triangle of the cell that a copy writes or, if it only packs, reads.
func staircaseOf(s *schedule.Triangle, op dense.Op, to, from *schedule.Selection) staircase {
	if to.Array.Area.IsCells() {
		rows, cols := s.C.Stored()
		return staircase{
			triangle: s.Triangle,
			rows:     cellAxis{Range: rows, coord: to.Rows.Coord},
			cols:     cellAxis{Range: cols, coord: to.Cols.Coord},
		}
	}
	rows, cols := s.A.Stored()
	stairs := staircase{triangle: s.Triangle}
	stairs.rows, stairs.cols = dense.Orient(op,
		cellAxis{Range: rows, coord: from.Rows.Coord, isSource: true},
		cellAxis{Range: cols, coord: from.Cols.Coord, isSource: true},
	)
	if op.Transposes() != s.A.Op.Transposes() {
		stairs.triangle = s.Triangle.Transposed()
	}
	return stairs
}

// start returns a run's first index in the cell.
func (a *cellAxis) start(r dense.Run) int {
	if a.isSource {
		return r.Src
	}
	return r.Dst
}

// inOrder yields the stretches of some runs that ascend in the cell. There is one,
// unless the planner has folded a dimension.
func (a *cellAxis) inOrder(runs []dense.Run) iter.Seq[[]dense.Run] {
	return func(yield func([]dense.Run) bool) {
		first := 0
		for end := 1; end <= len(runs); end++ {
			if end < len(runs) && a.start(runs[end]) > a.start(runs[end-1]) {
				continue
			}
			if !yield(runs[first:end]) {
				return
			}
			first = end
		}
	}
}

// appendWithin appends what some ascending runs have of a span of the cell.
func (a *cellAxis) appendWithin(found, runs []dense.Run, span dist.Span) []dense.Run {
	first := sort.Search(len(runs), func(i int) bool { return a.start(runs[i])+runs[i].Len > span.Start })
	for _, r := range runs[first:] {
		skipped := max(0, span.Start-a.start(r))
		kept := min(r.Len, span.End()-a.start(r)) - skipped
		if kept <= 0 {
			break
		}
		found = append(found, dense.Run{Dst: r.Dst + skipped, Src: r.Src + skipped, Len: kept})
	}
	return found
}

// clipped is room for the runs of the parts of a copy.
type clipped struct {
	part               dense.Copy
	strips, rows, band []dense.Run
}

// copyTriangle carries out what a copy has inside a triangle.
func (r *Runner) copyTriangle(c *dense.Copy, stairs *staircase) {
	r.clipped.part = *c
	for cols := range stairs.cols.inOrder(c.Cols) {
		for rows := range stairs.rows.inOrder(c.Rows) {
			r.copyStrips(rows, cols, stairs)
		}
	}
	r.clipped.part = dense.Copy{} // let go of the caller's memory
}

// copyStrips cuts some runs of columns at the ends of the cell's blocks.
func (r *Runner) copyStrips(rows, cols []dense.Run, stairs *staircase) {
	room := &r.clipped
	for j, block := range stairs.cols.Blocks(stairs.cols.coord) {
		room.strips = stairs.cols.appendWithin(room.strips[:0], cols, block)
		for i, strip := range room.strips {
			room.part.Cols = room.strips[i : i+1]
			r.copyStrip(rows, stairs, dist.Span{Start: j + stairs.cols.start(strip) - block.Start, Len: strip.Len})
		}
	}
}

// copyStrip copies the current part's one run of columns, which are consecutive in the operand.
func (r *Runner) copyStrip(runs []dense.Run, stairs *staircase, columns dist.Span) {
	room := &r.clipped
	part := &room.part
	rows := &stairs.rows
	bandStart := min(columns.Start, rows.Len)
	bandEnd := min(columns.End(), rows.Len)

	inside := rows.Sub(0, bandStart)
	if stairs.triangle == dense.Lower {
		inside = rows.Sub(bandEnd, rows.Len)
	}
	room.rows = rows.appendWithin(room.rows[:0], runs, inside.Local(rows.coord))
	if len(room.rows) > 0 && r.err == nil {
		part.Rows = room.rows
		part.Mask = dense.Mask{}
		r.carryOut(part)
	}

	for below, block := range rows.Sub(bandStart, bandEnd).Blocks(rows.coord) {
		room.band = rows.appendWithin(room.band[:0], runs, block)
		for i := 0; i < len(room.band) && r.err == nil; i++ {
			run := room.band[i]
			// The diagonal meets the run's first row this far into the strip.
			crossing := below + rows.start(run) - block.Start
			part.Rows = room.band[i : i+1]
			part.Mask = dense.Mask{Triangle: stairs.triangle, Diagonal: part.Cols[0].Dst + crossing - run.Dst}
			r.carryOut(part)
		}
	}
}
