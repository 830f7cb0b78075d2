package blastest

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
)

// array is a matrix with padding below and a guard column on each side, all NaN.
type array[T dense.Scalar] struct {
	data []T
	view dense.View
}

func nan[T dense.Scalar]() T { return dense.Narrow[T](complex(math.NaN(), math.NaN())) }

func isNaN[T dense.Scalar](x T) bool { return cmplx.IsNaN(dense.Widen(x)) }

func newArray[T dense.Scalar](rows, cols, padding int, value func() T) array[T] {
	stride := rows + padding
	data := slices.Repeat([]T{nan[T]()}, (cols+2)*stride)
	a := array[T]{data: data, view: dense.ViewOf(data[stride:], rows, cols, stride)}
	for j := range cols {
		for i := range rows {
			a.data[a.index(i, j)] = value()
		}
	}
	return a
}

func (a array[T]) clone() array[T] {
	data := slices.Clone(a.data)
	return array[T]{data: data, view: dense.ViewOf(data[a.view.Stride:], a.view.Rows, a.view.Cols, a.view.Stride)}
}

func (a array[T]) index(i, j int) int { return i + (j+1)*a.view.Stride }

// at returns element (i, j) of op(a).
func (a array[T]) at(op dense.Op, i, j int) T {
	x := a.data[a.index(dense.Orient(op, i, j))]
	if op.Conjugates() {
		return dense.Narrow[T](cmplx.Conj(dense.Widen(x)))
	}
	return x
}

// differs reports where a's memory is not as wanted. NaN equals NaN.
func (a array[T]) differs(name string, want array[T]) error {
	for at, got := range a.data {
		if got != want.data[at] && !(isNaN(got) && isNaN(want.data[at])) {
			return fmt.Errorf("%s(%d, %d) is %v, want %v", name, at%a.view.Stride, at/a.view.Stride-1, got, want.data[at])
		}
	}
	return nil
}
