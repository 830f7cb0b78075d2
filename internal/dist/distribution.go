package dist

import (
	"iter"

	"github.com/gocosma/gocosma/internal/digest"
)

// Cell is the elements with one row coordinate and one column coordinate. It is
// stored as one column-major array.
type Cell struct{ Row, Col int }

// Transposed returns the same cell of the transposed matrix.
func (c Cell) Transposed() Cell { return Cell{Row: c.Col, Col: c.Row} }

// Distribution says who holds each cell of a matrix. It never changes.
type Distribution struct {
	Rows, Cols Axis
	// IsShared is set if the cells lie in memory that is shared on their owners'
	// node. Adjacent cells may then be parts of one larger array.
	IsShared bool
	// Key digests the whole distribution.
	Key digest.Hash

	owners []int
	arrays []int // by Index, if IsShared
}

// New returns a distribution whose cells are private to their owners. Owners is a
// row-major table of ranks, with a row for every copy of every row coordinate,
// and likewise for the columns.
func New(rows, cols Axis, owners []int) *Distribution {
	var key digest.Hash
	for _, a := range []Axis{rows, cols} {
		key = key.Ints(int(a.rule.key()), a.Copies)
	}
	return &Distribution{Rows: rows, Cols: cols, Key: key.Ints(owners...), owners: owners}
}

// NewShared returns a distribution in shared memory. Cells with the same number in
// arrays lie in one array, side by side as in the matrix, which takes contiguous axes.
func NewShared(rows, cols Axis, owners, arrays []int) *Distribution {
	d := New(rows, cols, owners)
	d.IsShared = true
	d.arrays = arrays
	d.Key = d.Key.Ints(arrays...)
	return d
}

// tableWidth is the length of a row of the owners' table.
func (d *Distribution) tableWidth() int { return d.Cols.Coords * d.Cols.Copies }

// Transposed returns the distribution of the transpose of a private matrix.
func (d *Distribution) Transposed() *Distribution {
	width := d.tableWidth()
	height := len(d.owners) / width
	owners := make([]int, len(d.owners))
	for i, rank := range d.owners {
		row, col := i/width, i%width
		owners[col*height+row] = rank
	}
	return New(d.Cols, d.Rows, owners)
}

// Cells returns the number of cells.
func (d *Distribution) Cells() int { return d.Rows.Coords * d.Cols.Coords }

// Index returns the position of a cell in row-major order.
func (d *Distribution) Index(c Cell) int { return c.Row*d.Cols.Coords + c.Col }

// Dims returns the size of a cell.
func (d *Distribution) Dims(c Cell) (rows, cols int) { return d.Rows.Size(c.Row), d.Cols.Size(c.Col) }

// ArrayOf returns the number of the array that holds a cell of a shared distribution.
func (d *Distribution) ArrayOf(c Cell) int { return d.arrays[d.Index(c)] }

// Copies returns how many ranks hold each cell.
func (d *Distribution) Copies() int { return d.Rows.Copies * d.Cols.Copies }

// Owner returns the rank that holds one copy of a cell.
func (d *Distribution) Owner(c Cell, copy int) int {
	row := c.Row*d.Rows.Copies + copy/d.Cols.Copies
	col := c.Col*d.Cols.Copies + copy%d.Cols.Copies
	return d.owners[row*d.tableWidth()+col]
}

// NearestOwner returns the owner from which a rank gets a cell: itself, or else
// one on its node. Ranks that are near no copy are spread over all of them.
func (d *Distribution) NearestOwner(c Cell, rank int, nodeOf []int) int {
	node := nodeOf[rank]
	best := d.Owner(c, rank%d.Copies())
	for copy := range d.Copies() {
		owner := d.Owner(c, copy)
		isNearer := nodeOf[owner] == node && nodeOf[best] != node
		if owner == rank || isNearer {
			best = owner
		}
	}
	return best
}

// All yields every copy of every cell with its owner, in row-major order.
func (d *Distribution) All() iter.Seq2[Cell, int] {
	return func(yield func(Cell, int) bool) {
		width := d.tableWidth()
		for i, rank := range d.owners {
			cell := Cell{Row: i / width / d.Rows.Copies, Col: i % width / d.Cols.Copies}
			if !yield(cell, rank) {
				return
			}
		}
	}
}

// OwnedBy returns a rank's cells, in row-major order.
func (d *Distribution) OwnedBy(rank int) (cells []Cell) {
	for cell, owner := range d.All() {
		if owner == rank {
			cells = append(cells, cell)
		}
	}
	return cells
}
