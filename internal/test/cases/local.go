package cases

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/layout"
)

// A holding is one of a rank's arrays, with the global indices of its rows and columns.
type holding[T layout.Scalar] struct {
	layout.Array[T]
	rows, cols []int
}

func nan[T layout.Scalar]() T { return dense.Narrow[T](complex(math.NaN(), math.NaN())) }

// holdings returns a rank's arrays, full of NaN.
func holdings[T layout.Scalar](o Operand, rank int) (all []holding[T]) {
	add := func(rows, cols []int) {
		inner, outer := len(rows), len(cols)
		if o.RowMajor {
			inner, outer = outer, inner
		}
		stride := inner + o.Padding
		array := layout.Array[T]{
			Rows:     len(rows),
			Cols:     len(cols),
			Stride:   stride,
			RowMajor: o.RowMajor,
			Data:     slices.Repeat([]T{nan[T]()}, stride*outer),
		}
		all = append(all, holding[T]{Array: array, rows: rows, cols: cols})
	}
	switch l := o.Layout.(type) {
	case layout.Grid:
		blockCols := len(l.ColSplits) - 1
		for i, owner := range l.Owners {
			if owner == rank {
				r, c := i/blockCols, i%blockCols
				add(between(l.RowSplits[r], l.RowSplits[r+1]), between(l.ColSplits[c], l.ColSplits[c+1]))
			}
		}
	case layout.BlockCyclic:
		place := rank // in the grid, row by row
		if l.Ranks != nil {
			place = slices.Index(l.Ranks, rank)
		}
		if place >= 0 && place < l.GridRows*l.GridCols {
			rows := deal{n: l.Rows, first: l.FirstRows, block: l.BlockRows, source: l.SourceRow, places: l.GridRows}
			cols := deal{n: l.Cols, first: l.FirstCols, block: l.BlockCols, source: l.SourceCol, places: l.GridCols}
			add(rows.indicesOf(place/l.GridCols), cols.indicesOf(place%l.GridCols))
		}
	}
	return all
}

func between(from, to int) (indices []int) {
	for i := from; i < to; i++ {
		indices = append(indices, i)
	}
	return indices
}

// deal is one dimension of a block-cyclic layout. With n = 7, first = 1, block = 2,
// source = 1 and two places, the indices 0 to 6 go to the places 1, 0, 0, 1, 1, 0, 0.
type deal struct {
	n      int // indices
	first  int // the length of the first block; 0 if it is as long as the others
	block  int
	source int // the place that gets the first block
	places int
}

// indicesOf returns the indices that one place gets.
func (d deal) indicesOf(place int) (indices []int) {
	if d.source == layout.Replicated {
		return between(0, d.n)
	}
	turn := d.source
	leftInBlock := cmp.Or(d.first, d.block)
	for i := range d.n {
		if turn == place {
			indices = append(indices, i)
		}
		leftInBlock--
		if leftInBlock == 0 {
			leftInBlock = d.block
			turn = (turn + 1) % d.places
		}
	}
	return indices
}

// entries is a function that gives the elements of a view.
type entries func(i, j int) complex128

// at returns what the matrix stores at (i, j), if its view is rows×cols and has the given entries.
func (o Operand) at(i, j, rows, cols int, view entries) (z complex128, inside bool) {
	i, j = dense.Orient(o.Op, i-o.Row, j-o.Col)
	if i < 0 || j < 0 || i >= rows || j >= cols {
		return 0, false
	}
	z = view(i, j)
	if o.Op.Conjugates() {
		z = cmplx.Conj(z)
	}
	return z, true
}

// set writes a view's entries, and leaves the rest of the matrix as it is.
func (h holding[T]) set(o Operand, rows, cols int, view entries) {
	for j, col := range h.cols {
		for i, row := range h.rows {
			if z, inside := o.at(row, col, rows, cols, view); inside {
				h.Set(i, j, dense.Narrow[T](z))
			}
		}
	}
}

// compare reports the first difference between two arrays, padding included.
func compare[T layout.Scalar](name string, got, want []T) error {
	isNaN := func(x T) bool { return cmplx.IsNaN(dense.Widen(x)) }
	for i := range want {
		same := got[i] == want[i] || (isNaN(got[i]) && isNaN(want[i]))
		if !same {
			return fmt.Errorf("%w: local element %d of %s is %v, want %v", ErrWrong, i, name, got[i], want[i])
		}
	}
	return nil
}
