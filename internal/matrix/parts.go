package matrix

import (
	"iter"
	"math"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
)

// A part is what one array of this rank holds of a view. Whatever the layout, it is one
// rectangle of that array. Its cell and its columns are in the terms of the view.
type part struct {
	dense.Columns
	cell dist.Cell
}

// partAt returns this rank's part in a cell of the view.
func (v View) partAt(cell dist.Cell) part {
	stored := v.AsStored()
	asStored := orient(stored.Op, cell)
	array := stored.Part(asStored, v.Storage.array(asStored))
	return part{Columns: dense.Columns{Array: array, Op: stored.Op}, cell: cell}
}

func orient(op dense.Op, c dist.Cell) dist.Cell {
	c.Row, c.Col = dense.Orient(op, c.Row, c.Col)
	return c
}

// Copies says which copies of a replicated element are visited.
type Copies uint8

// The choices.
const (
	AllCopies Copies = iota
	FirstCopy        // so that each element is visited on one rank
)

// parts returns this rank's parts of the view that have elements.
func (v View) parts(copies Copies) (parts []part) {
	op := v.AsStored().Op
	for _, asStored := range v.Storage.own {
		p := v.partAt(orient(op, asStored))
		isWanted := copies == AllCopies || v.firstOwner(p.cell) == v.Storage.registry.rank.Number
		if isWanted && !p.Array.Empty() {
			parts = append(parts, p)
		}
	}
	return parts
}

// firstOwner returns the rank that has the first copy of a cell of the view.
func (v View) firstOwner(cell dist.Cell) int {
	return v.Operand.Dist.Owner(orient(v.Operand.Op, cell), 0)
}

// A batch is consecutive rows, or columns, of a part. Its runs pair their numbers in
// the batch, as Dst, with those in the view, as Src.
type batch struct {
	dist.Span
	runs []dense.Run
}

// batches yields the indices that a coordinate has in a range, up to the longest number at
// a time. A batch also has only a few thousand runs, since a list of them all could be
// larger than a thin matrix itself. It is valid until the next.
func batches(r dist.Range, coord, longest int) iter.Seq[batch] {
	const mostRuns = 4096
	return func(yield func(batch) bool) {
		var b batch
		for inView, block := range r.Blocks(coord) {
			for done := 0; done < block.Len; {
				if b.Len == longest || len(b.runs) == mostRuns {
					if !yield(b) {
						return
					}
					b = batch{Span: dist.Span{Start: b.Start + b.Len}, runs: b.runs[:0]}
				}
				run := dense.Run{Dst: b.Len, Src: inView + done, Len: min(block.Len-done, longest-b.Len)}
				b.runs = append(b.runs, run)
				b.Len += run.Len
				done += run.Len
			}
		}
		if b.Len > 0 {
			yield(b)
		}
	}
}

// Position is the place of an element in a view, as stored.
type Position struct{ Row, Col int }

// A tile is a rectangle of a part, as stored.
type tile struct {
	array      dense.View
	rows, cols []dense.Run // as in a batch
}

// tiles cuts this rank's parts into tiles of up to a number of elements.
func (v View) tiles(copies Copies, elements int) iter.Seq[tile] {
	return func(yield func(tile) bool) {
		stored := v.AsStored()
		rows, cols := stored.Stored()
		side := int(math.Sqrt(float64(elements)))
		for _, p := range v.parts(copies) {
			cell := orient(stored.Op, p.cell)
			height := min(p.Array.Rows, max(side, elements/p.Array.Cols))
			for down := range batches(rows, cell.Row, height) {
				for along := range batches(cols, cell.Col, elements/height) {
					array := p.Array.Sub(down.Start, along.Start, down.Len, along.Len)
					if !yield(tile{array: array, rows: down.runs, cols: along.runs}) {
						return
					}
				}
			}
		}
	}
}

// rectangles yields the pieces of a tile that are rectangles of the view too.
func (t tile) rectangles() iter.Seq2[Position, dense.View] {
	return func(yield func(Position, dense.View) bool) {
		for _, cols := range t.cols {
			for _, rows := range t.rows {
				if !yield(Position{Row: rows.Src, Col: cols.Src}, t.array.Sub(rows.Dst, cols.Dst, rows.Len, cols.Len)) {
					return
				}
			}
		}
	}
}

// Rectangles yields this rank's part of the view, as stored.
func (v View) Rectangles() iter.Seq2[Position, dense.View] {
	return func(yield func(Position, dense.View) bool) {
		for t := range v.tiles(AllCopies, math.MaxInt) {
			for at, rectangle := range t.rectangles() {
				if !yield(at, rectangle) {
					return
				}
			}
		}
	}
}
