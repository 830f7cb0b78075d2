package dist

import (
	"maps"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
)

// Storage is where the cells that a rank can see lie in one allocation.
type Storage struct {
	// Elements is the size of the allocation.
	Elements int

	dist  *Distribution
	cells map[Cell]storedCell
}

type storedCell struct {
	offset, stride int
	array          Span // the elements of the array that the cell is part of
}

// Store lays out a rank's cells or, for a shared distribution, its node's.
func (d *Distribution) Store(rank int, nodeOf []int) Storage {
	const alignment = 64
	s := Storage{dist: d, cells: map[Cell]storedCell{}}
	for _, cells := range d.visibleArrays(rank, nodeOf) {
		first, last := cells[0], cells[len(cells)-1]
		above, left := d.distance(first, last)
		lastRows, lastCols := d.Dims(last)
		rows, cols := above+lastRows, left+lastCols
		stride := max(1, rows)
		array := Span{Start: s.Elements, Len: rows * cols}
		for _, cell := range cells {
			i, j := d.distance(first, cell)
			s.cells[cell] = storedCell{offset: array.Start + i + j*stride, stride: stride, array: array}
		}
		s.Elements += dense.Ceil(array.Len, alignment) * alignment
	}
	return s
}

// visibleArrays returns the cells of each array that a rank can see.
func (d *Distribution) visibleArrays(rank int, nodeOf []int) (arrays [][]Cell) {
	if !d.IsShared {
		for _, cell := range d.OwnedBy(rank) {
			arrays = append(arrays, []Cell{cell})
		}
		return arrays
	}
	placeOf := map[int]int{} // by the array's number
	for cell, owner := range d.All() {
		if nodeOf[owner] != nodeOf[rank] {
			continue
		}
		place, known := placeOf[d.ArrayOf(cell)]
		if !known {
			place = len(arrays)
			placeOf[d.ArrayOf(cell)] = place
			arrays = append(arrays, nil)
		}
		arrays[place] = append(arrays[place], cell)
	}
	return arrays
}

// distance returns the rows and columns from the start of one cell to that of
// another in the same array.
func (d *Distribution) distance(from, to Cell) (rows, cols int) {
	if from == to {
		return 0, 0
	}
	rowSplits := d.Rows.rule.(contiguous).splits
	colSplits := d.Cols.rule.(contiguous).splits
	return rowSplits[to.Row] - rowSplits[from.Row], colSplits[to.Col] - colSplits[from.Col]
}

// Views returns the cells, by Index, within an allocation that starts at base.
func (s Storage) Views(base dense.View) map[int]dense.View {
	views := make(map[int]dense.View, len(s.cells))
	for cell, stored := range s.cells {
		rows, cols := s.dist.Dims(cell)
		view := base.Sub(stored.offset, 0, rows, cols)
		view.Stride = stored.stride
		views[s.dist.Index(cell)] = view
	}
	return views
}

// ArraysOf returns the arrays in which some ranks own a cell, as elements of the allocation.
func (s Storage) ArraysOf(ranks []int) []Span {
	arrays := map[Span]bool{}
	for cell, stored := range s.cells {
		if slices.Contains(ranks, s.dist.Owner(cell, 0)) {
			arrays[stored.array] = true
		}
	}
	return slices.Collect(maps.Keys(arrays))
}
