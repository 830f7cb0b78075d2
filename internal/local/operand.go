package local

import (
	"cmp"
	"fmt"

	"gonum.org/v1/gonum/blas"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/layout"
)

// An operand is the matrix op(stored), where stored is column-major. So a
// row-major 2×3 array is a stored 3×2 one, transposed.
type operand struct {
	stored dense.View
	op     dense.Op
}

func (x operand) dims() (rows, cols int) { return dense.Orient(x.op, x.stored.Rows, x.stored.Cols) }

func (x operand) transposed() operand {
	x.op ^= dense.Trans
	return x
}

// operandOf checks an array, and applies t to it.
func operandOf[T layout.Scalar](a layout.Array[T], t blas.Transpose) (operand, error) {
	op, err := opOf(t, dense.KindOf[T]())
	if err != nil {
		return operand{}, err
	}
	stored, err := viewOf(a)
	if err != nil {
		return operand{}, err
	}
	if a.RowMajor {
		op ^= dense.Trans
	}
	return operand{stored: stored, op: op}, nil
}

func opOf(t blas.Transpose, kind dense.Kind) (dense.Op, error) {
	switch {
	case t == blas.NoTrans:
		return dense.NoTrans, nil
	case t == blas.ConjTrans && kind.IsComplex():
		return dense.ConjTrans, nil
	case t == blas.ConjTrans || t == blas.Trans:
		return dense.Trans, nil
	}
	return dense.NoTrans, fmt.Errorf("there is no Transpose %q: want NoTrans, Trans or ConjTrans", rune(t))
}

// viewOf returns the memory of an array as a column-major view.
func viewOf[T layout.Scalar](a layout.Array[T]) (dense.View, error) {
	if err := mem.CheckSize(a.Rows, a.Cols); err != nil {
		return dense.View{}, err
	}
	rows, cols := a.Rows, a.Cols
	if a.RowMajor {
		rows, cols = cols, rows
	}
	v := dense.ViewOf(a.Data, rows, cols, cmp.Or(a.Stride, rows))
	switch {
	case v.Empty():
	case v.Stride < rows:
		return v, fmt.Errorf("its stride is %d, but a %d×%d array needs at least %d", v.Stride, a.Rows, a.Cols, rows)
	case len(a.Data) < rows || cols-1 > (len(a.Data)-rows)/v.Stride: // divided, as the product could overflow
		return v, fmt.Errorf("its %d elements are too few for a %d×%d array with stride %d", len(a.Data), a.Rows, a.Cols, v.Stride)
	case cols == 1:
		v.Stride = rows // whatever the caller's was, it is never used
	}
	return v, nil
}
