package plan

import (
	"slices"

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
	_, cols := t.A.Ranges()
	pairs := cols.Axis.Coords * t.C.Dist.Cols.Coords
	along := max(1, min(rounds, t.C.Cols/pairs))
	return dense.MNK{M: min(t.C.Rows, dense.Ceil(rounds, along)), N: along, K: 1}
}

// Redistribution divides A by the cells of C: each face is what goes into one cell.
// A piece's OtherLocal indices are its place there.
type Redistribution struct {
	Faces
	rowCoords, colCoords []int // of C
}

// Redistribution returns the pieces of a plan to redistribute.
func (p *Plan) Redistribution() *Redistribution {
	rows, cols := p.Task.movedDimensions()
	r := &Redistribution{rowCoords: rows[partition.Second].Coords(), colCoords: cols[partition.Second].Coords()}
	byTarget := partition.Following(partition.Second)
	divided := partitions{
		dense.DimM: partition.New(rows, partition.Cut{Rule: byTarget, Parts: len(r.rowCoords), Steps: p.Steps.M}),
		dense.DimN: partition.New(cols, partition.Cut{Rule: byTarget, Parts: len(r.colCoords), Steps: p.Steps.N}),
	}
	source := shape{rows: edge{dim: dense.DimM, side: partition.First}, cols: edge{dim: dense.DimN, side: partition.First}}
	r.Faces = newFaces(p.Task.A, source, divided)
	return r
}

// Target returns the cell of C into which a face goes.
func (r *Redistribution) Target(face dense.MNK) dist.Cell {
	return dist.Cell{Row: r.rowCoords[face.M], Col: r.colCoords[face.N]}
}

// FaceOf returns the face that goes into a cell of C, if any does.
func (r *Redistribution) FaceOf(target dist.Cell) (face dense.MNK, found bool) {
	i, hasRows := slices.BinarySearch(r.rowCoords, target.Row)
	j, hasCols := slices.BinarySearch(r.colCoords, target.Col)
	return dense.MNK{M: i, N: j}, hasRows && hasCols
}
