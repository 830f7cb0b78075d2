package plan

import (
	"iter"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/plan/partition"
	"github.com/gocosma/gocosma/internal/plan/tiling"
)

// An edge is an operand's rows, or its columns: a dimension of the product, and
// which of that dimension's two operands this is.
type edge struct {
	dim  dense.Dim
	side partition.Side
}

// A shape is the edges of an operand, after its Op.
type shape struct{ rows, cols edge }

var shapes = [dist.Names]shape{
	dist.A: {rows: edge{dim: dense.DimM, side: partition.First}, cols: edge{dim: dense.DimK, side: partition.First}},
	dist.B: {rows: edge{dim: dense.DimK, side: partition.Second}, cols: edge{dim: dense.DimN, side: partition.First}},
	dist.C: {rows: edge{dim: dense.DimM, side: partition.Second}, cols: edge{dim: dense.DimN, side: partition.Second}},
}

// partitions holds a divided m, n and k.
type partitions [dense.Dims]*partition.Partition

func newPartitions(t *Task, a *Assignment, w tiling.Walk) (all partitions) {
	dimensions := t.dimensions()
	for d, cut := range newCuts(t, a, w) {
		all[d] = partition.New(dimensions[d], cut)
	}
	return all
}

func newCuts(t *Task, a *Assignment, w tiling.Walk) (all [dense.Dims]partition.Cut) {
	dimensions := t.dimensions()
	for d := range dense.Dims {
		cut := partition.Cut{Rule: a.rules[d], Parts: a.Grid.Of(d), Steps: w.Steps.Of(d)}
		switch {
		case w.WholeBlocks && d == dense.DimK:
			cut.Dealing = partition.InRuns
		case cut.Steps > 1:
			cut.Dealing = dealing(dimensions[d], t.operandsAlong(d))
		}
		all[d] = cut
	}
	all[dense.DimN].Ranges = w.Ranges
	all[dense.DimK].Joined = w.Joined
	return all
}

// operandsAlong returns the two operands that have a dimension of a product.
func (t *Task) operandsAlong(d dense.Dim) (operands [partition.Sides]dist.Operand) {
	for name, s := range shapes {
		for _, e := range []edge{s.rows, s.cols} {
			if e.dim == d {
				operands[e.side] = t.Operand(dist.Name(name))
			}
		}
	}
	return operands
}

// dealing returns how a dimension's indices go to the steps, given the operands that have it.
func dealing(d partition.Dimension, operands [partition.Sides]dist.Operand) partition.Dealing {
	const manyBlocks = 16
	for side, o := range operands {
		_, isCyclic := d[side].Axis.Cycle()
		if !isCyclic && d[side].Axis.Coords > manyBlocks && isFine(o.Dist) {
			return partition.Scattered
		}
	}
	return partition.InShares
}

// isFine reports whether the owners of a matrix have many cells each.
func isFine(d *dist.Distribution) bool {
	const manyCells = 8
	owners := map[int]bool{}
	for _, owner := range d.All() {
		owners[owner] = true
		if len(owners)*manyCells >= d.Cells() {
			return false
		}
	}
	return true
}

// Faces divides an operand among the bricks and their steps.
//
// A face is the part of the operand that a brick uses. It goes by the name of any
// such brick. In each step the brick uses a panel of it or, for C, a tile. Bricks
// and steps are both named by their place along m, n and k.
//
// Rows and columns are here those of the operand as it is stored, before its Op.
type Faces struct {
	Operand    dist.Operand
	rows, cols edge
	partitions partitions
}

// FirstStep has the largest tile of a face and, unless the last is a deep one, the largest panel.
var FirstStep dense.MNK

func newFaces(o dist.Operand, s shape, all partitions) Faces {
	f := Faces{Operand: o, partitions: all}
	f.rows, f.cols = dense.Orient(o.Op, s.rows, s.cols)
	return f
}

// sets returns a face's index sets along an edge, one for each step.
func (f *Faces) sets(e edge, face dense.MNK) []partition.IndexSet {
	return f.partitions[e.dim].Sets[face.Of(e.dim)]
}

// indices returns the rows and columns of a face in a step.
func (f *Faces) indices(face, step dense.MNK) (rows, cols *partition.IndexSet) {
	rows = &f.sets(f.rows, face)[step.Of(f.rows.dim)]
	cols = &f.sets(f.cols, face)[step.Of(f.cols.dim)]
	return rows, cols
}

// Dims returns the size of a face's panel or tile in a step.
func (f *Faces) Dims(face, step dense.MNK) (rows, cols int) {
	rowSet, colSet := f.indices(face, step)
	return rowSet.Size, colSet.Size
}

// MostElements returns the size of a face's largest panel or tile.
func (f *Faces) MostElements(face dense.MNK) int {
	largest := func(sets []partition.IndexSet) int { return max(sets[0].Size, sets[len(sets)-1].Size) }
	return largest(f.sets(f.rows, face)) * largest(f.sets(f.cols, face))
}

// IsEmpty reports whether a face has nothing in a step.
func (f *Faces) IsEmpty(face, step dense.MNK) bool {
	rows, cols := f.Dims(face, step)
	return rows == 0 || cols == 0
}

// A Piece is what one cell has of one panel or tile.
type Piece struct {
	Cell       dist.Cell
	Rows, Cols *partition.Subset
	// AllRows and AllCols are the size of the whole panel or tile, in a product.
	AllRows, AllCols int
}

func newPiece(rows, cols *partition.Subset, allRows, allCols int) Piece {
	return Piece{Cell: dist.Cell{Row: rows.Coord, Col: cols.Coord}, Rows: rows, Cols: cols, AllRows: allRows, AllCols: allCols}
}

// Pieces returns all the pieces of a face in a step, in row-major order.
func (f *Faces) Pieces(face, step dense.MNK) (pieces []Piece) {
	rows, cols := f.indices(face, step)
	down := rows.Subsets[f.rows.side]
	along := cols.Subsets[f.cols.side]
	pieces = make([]Piece, 0, len(down)*len(along))
	for i := range down {
		for j := range along {
			pieces = append(pieces, newPiece(&down[i], &along[j], rows.Size, cols.Size))
		}
	}
	return pieces
}

// FirstPiece returns the first of [Faces.Pieces], in a step that has any.
func (f *Faces) FirstPiece(face, step dense.MNK) Piece {
	rows, cols := f.indices(face, step)
	return newPiece(&rows.Subsets[f.rows.side][0], &cols.Subsets[f.cols.side][0], rows.Size, cols.Size)
}

// countPieces returns how many pieces a face has in its first step.
func (f *Faces) countPieces(face dense.MNK) int {
	rows, cols := f.indices(face, FirstStep)
	return len(rows.Subsets[f.rows.side]) * len(cols.Subsets[f.cols.side])
}

// countCoords returns the most coordinates that a face has along an edge, in its first step.
func (f *Faces) countCoords(e edge) (most int) {
	for _, sets := range f.partitions[e.dim].Sets {
		most = max(most, len(sets[0].Subsets[e.side]))
	}
	return most
}

// isMixed reports whether the first step of some face has several coordinates along an edge.
func (f *Faces) isMixed(e edge) bool { return f.countCoords(e) > 1 }

// facesOf yields the faces that have a part of a cell.
func (f *Faces) facesOf(cell dist.Cell) iter.Seq[dense.MNK] {
	return func(yield func(dense.MNK) bool) {
		for _, i := range f.partitions[f.rows.dim].PartsOf(f.rows.side, cell.Row) {
			for _, j := range f.partitions[f.cols.dim].PartsOf(f.cols.side, cell.Col) {
				if !yield(dense.MNK{}.With(f.rows.dim, i).With(f.cols.dim, j)) {
					return
				}
			}
		}
	}
}

// HeldFace is a face, and the cells of one rank that have a part of it.
type HeldFace struct {
	Face  dense.MNK
	Cells []dist.Cell
}

// HeldBy returns the faces of which a rank owns a part, in order.
func (f *Faces) HeldBy(rank int) (held []HeldFace) {
	cellsOf := map[dense.MNK][]dist.Cell{}
	for _, cell := range f.Operand.Dist.OwnedBy(rank) {
		for face := range f.facesOf(cell) {
			cellsOf[face] = append(cellsOf[face], cell)
		}
	}
	for face, cells := range cellsOf {
		held = append(held, HeldFace{Face: face, Cells: cells})
	}
	slices.SortFunc(held, func(a, b HeldFace) int { return a.Face.Compare(b.Face) })
	return held
}

// HeldPieces returns the pieces that a rank's cells have of a face in a step.
func (f *Faces) HeldPieces(h HeldFace, step dense.MNK) []Piece {
	return slices.Collect(f.heldPieces(h, step))
}

func (f *Faces) heldPieces(h HeldFace, step dense.MNK) iter.Seq[Piece] {
	return func(yield func(Piece) bool) {
		rows, cols := f.indices(h.Face, step)
		for _, cell := range h.Cells {
			down, hasRows := rows.Find(f.rows.side, cell.Row)
			if !hasRows {
				continue
			}
			along, hasCols := cols.Find(f.cols.side, cell.Col)
			if hasCols && !yield(newPiece(down, along, rows.Size, cols.Size)) {
				return
			}
		}
	}
}
