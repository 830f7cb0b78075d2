package cases

import (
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
		all = append(all, holding[T]{layout.Array[T]{
			Rows: len(rows), Cols: len(cols), Stride: stride, RowMajor: o.RowMajor, Data: slices.Repeat([]T{nan[T]()}, stride*outer),
		}, rows, cols})
	}
	switch l := o.Layout.(type) {
	case layout.Grid:
		for i, owner := range l.Owners {
			if r, c := i/(len(l.ColSplits)-1), i%(len(l.ColSplits)-1); owner == rank {
				add(between(l.RowSplits[r], l.RowSplits[r+1]), between(l.ColSplits[c], l.ColSplits[c+1]))
			}
		}
	case layout.BlockCyclic:
		if l.Ranks != nil {
			rank = slices.Index(l.Ranks, rank)
		}
		if rank >= 0 && rank < l.GridRows*l.GridCols {
			add(dealt(l.Rows, l.FirstRows, l.BlockRows, l.SourceRow, l.GridRows, rank/l.GridCols),
				dealt(l.Cols, l.FirstCols, l.BlockCols, l.SourceCol, l.GridCols, rank%l.GridCols))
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

// dealt returns the indices that one place in a grid gets.
func dealt(n, first, block, source, places, place int) (indices []int) {
	if source == layout.Replicated {
		return between(0, n)
	}
	if first == 0 {
		first = block
	}
	for i, left, turn := 0, first, source; i < n; i++ {
		if turn == place {
			indices = append(indices, i)
		}
		if left--; left == 0 {
			left, turn = block, (turn+1)%places
		}
	}
	return indices
}

// An entries gives the elements of a view.
type entries func(i, j int) complex128

// at returns what the matrix stores at (i, j), if its view is rows×cols and has the given entries.
func (o Operand) at(i, j, rows, cols int, view entries) (z complex128, inside bool) {
	if i, j = dense.Orient(o.Op, i-o.Row, j-o.Col); i < 0 || j < 0 || i >= rows || j >= cols {
		return 0, false
	}
	if z = view(i, j); o.Op.Conjugates() {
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
	for i := range want {
		if got[i] != want[i] && !(cmplx.IsNaN(dense.Widen(got[i])) && cmplx.IsNaN(dense.Widen(want[i]))) {
			return fmt.Errorf("%w: local element %d of %s is %v, want %v", ErrWrong, i, name, got[i], want[i])
		}
	}
	return nil
}
