package plan

import (
	"iter"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/plan/partition"
	"github.com/gocosma/gocosma/internal/plan/tiling"
)

// worthARound is the most bytes that a rank moves in one round of a
// redistribution. Larger rounds are no faster.
const worthARound = 64 << 20

// movedDimensions returns the rows and columns of a redistribution, with A as the
// first side and C as the second.
func (t *Task) movedDimensions() (rows, cols partition.Dimension) {
	rows[partition.First], cols[partition.First] = t.A.Ranges()
	rows[partition.Second], cols[partition.Second] = t.C.Ranges()
	return rows, cols
}

// movingDealing returns how the rows or the columns of a redistribution go to its rounds.
func (t *Task) movingDealing(d partition.Dimension) partition.Dealing {
	return dealing(d, [partition.Sides]dist.Operand{partition.First: t.A, partition.Second: t.C})
}

// movingSteps returns the rounds of a redistribution in which every rank's
// messages fit in about the given bytes.
func (t *Task) movingSteps(bytes int) dense.MNK {
	load := map[int]int{} // the bytes that a rank sends and receives
	for cell, owner := range t.A.Dist.All() {
		load[owner] += t.A.Elements(cell) * t.C.Dist.Copies() * t.Kind.Size()
	}
	for cell, owner := range t.C.Dist.All() {
		load[owner] += t.C.Elements(cell) * t.Kind.Size()
	}
	most := 0
	for _, bytes := range load {
		most = max(most, bytes)
	}
	rounds := max(1, min(tiling.MaxRounds, dense.Ceil(most, max(bytes, 1))))

	// Cut the columns first, while each pair of cells still has one for each round.
	// Scattered blocks stay whole, and need no such care.
	_, cols := t.movedDimensions()
	pairs := cols[partition.First].Axis.Coords * cols[partition.Second].Axis.Coords
	along := max(1, min(rounds, t.C.Cols/pairs))
	if rounds > along && t.movingDealing(cols) == partition.Scattered {
		const fewestPerRound = 16 // blocks, so that a round has several owners
		blocks := max(cols[partition.First].Axis.Coords, cols[partition.Second].Axis.Coords)
		along = max(along, min(rounds, t.C.Cols, blocks/fewestPerRound))
	}
	return dense.MNK{M: min(t.C.Rows, dense.Ceil(rounds, along)), N: along, K: 1}
}

// Redistribution divides A into pieces, each of which lies in one cell of A and goes
// into one cell of C. A piece's OtherLocal indices are its place there.
type Redistribution struct {
	a, c       dist.Operand
	rows, cols [][]partition.Subset // of C, by step
}

// Redistribution returns the pieces of a plan to redistribute.
func (p *Plan) Redistribution() *Redistribution {
	t := &p.Task
	rows, cols := t.movedDimensions()
	return &Redistribution{
		a:    t.A,
		c:    t.C,
		rows: partition.Overlaps(rows, p.Steps.M, t.movingDealing(rows)),
		cols: partition.Overlaps(cols, p.Steps.N, t.movingDealing(cols)),
	}
}

// countAllPieces returns how many pieces the first step has.
func (r *Redistribution) countAllPieces() int { return len(r.rows[0]) * len(r.cols[0]) }

// movedWords counts the elements that ranks get from others in a redistribution.
// It takes time in proportion to the pairs of cells that have the same owner.
func movedWords(t Task) (words float64) {
	type pair struct{ source, target int }
	overlaps := func(d partition.Dimension) map[pair]float64 {
		sizes := map[pair]float64{}
		for _, s := range partition.Overlaps(d, 1, partition.InRuns)[0] {
			sizes[pair{source: s.Coord, target: s.OtherCoord}] = float64(s.Size)
		}
		return sizes
	}
	rows, cols := t.movedDimensions()
	down, along := overlaps(rows), overlaps(cols)
	cellsOf := map[int][]dist.Cell{}
	for cell, owner := range t.A.Dist.All() {
		cellsOf[owner] = append(cellsOf[owner], cell)
	}
	for target, owner := range t.C.Dist.All() {
		words += float64(t.C.Elements(target))
		for _, own := range cellsOf[owner] {
			row, col := dense.Orient(t.A.Op, own.Row, own.Col)
			words -= down[pair{source: row, target: target.Row}] * along[pair{source: col, target: target.Col}]
		}
	}
	return words
}

// Target returns the cell of C into which a piece goes.
func (r *Redistribution) Target(p Piece) dist.Cell {
	row, col := dense.Orient(r.a.Op, p.Rows.OtherCoord, p.Cols.OtherCoord)
	return dist.Cell{Row: row, Col: col}
}

// Holding is the cells that a rank has of A, or those that it has of C.
type Holding struct {
	side       partition.Side
	rows, cols map[int]bool // their coordinates, after any Op
}

// Holdings returns what a rank has of A and of C.
func (r *Redistribution) Holdings(rank int) (sources, targets Holding) {
	return newHolding(r.a, partition.First, rank), newHolding(r.c, partition.Second, rank)
}

func newHolding(o dist.Operand, side partition.Side, rank int) Holding {
	h := Holding{side: side, rows: map[int]bool{}, cols: map[int]bool{}}
	for _, cell := range o.Dist.OwnedBy(rank) {
		row, col := dense.Orient(o.Op, cell.Row, cell.Col)
		h.rows[row] = true
		h.cols[col] = true
	}
	return h
}

// among returns the subsets that have one of some coordinates on the holding's side.
func (h Holding) among(subsets []partition.Subset, coords map[int]bool) (found []*partition.Subset) {
	for i := range subsets {
		coord := subsets[i].Coord
		if h.side == partition.Second {
			coord = subsets[i].OtherCoord
		}
		if coords[coord] {
			found = append(found, &subsets[i])
		}
	}
	return found
}

// Pieces yields those pieces of a step that lie in the rows and in the columns of a
// holding's cells, and so perhaps in one of them. All ranks get them in the same order.
func (r *Redistribution) Pieces(h Holding, step dense.MNK) iter.Seq[Piece] {
	down := h.among(r.rows[step.M], h.rows)
	along := h.among(r.cols[step.N], h.cols)
	return func(yield func(Piece) bool) {
		for _, cols := range along {
			for _, rows := range down {
				storedRows, storedCols := dense.Orient(r.a.Op, rows, cols)
				if !yield(newPiece(storedRows, storedCols, 0, 0)) {
					return
				}
			}
		}
	}
}
