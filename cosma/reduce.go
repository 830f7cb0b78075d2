package cosma

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/lapack"

	"github.com/gocosma/gocosma/internal/call"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/layout"
)

// Trace returns the sum of the diagonal of a square view. It is a collective reduction.
func (m *Matrix[T]) Trace() (trace T, err error) {
	o := operation{name: "Trace"}
	rows, cols := m.Dims()
	if rows != cols {
		o.objection = fmt.Errorf("a %d×%d matrix has no trace: it is not square", rows, cols)
	}
	err = m.inspect(o, func() (err error) {
		trace, err = matrix.Trace[T](m.view, o.name)
		return err
	})
	return trace, err
}

// Norm returns a norm of the view, which is 0 if that is empty and NaN if it has one.
// It is a collective reduction.
//
//	lapack.Frobenius     √(Σᵢⱼ |aᵢⱼ|²)
//	lapack.MaxColumnSum  maxⱼ Σᵢ |aᵢⱼ|, the one-norm
//	lapack.MaxRowSum     maxᵢ Σⱼ |aᵢⱼ|, the infinity-norm
//	lapack.MaxAbs        maxᵢⱼ |aᵢⱼ|
func (m *Matrix[T]) Norm(which lapack.MatrixNorm) (norm float64, err error) {
	o := operation{name: "Norm", arguments: []string{fmt.Sprintf("norm=%q", byte(which))}}
	err = m.inspect(o, func() (err error) {
		var total dense.Total
		switch which {
		case lapack.Frobenius:
			total, err = m.view.Total(o.name, dense.Squares)
			norm = total.Real.Sqrt()
		case lapack.MaxColumnSum:
			norm, err = m.view.MaxColumnSum(o.name)
		case lapack.MaxRowSum:
			norm, err = m.view.Apply(dense.Trans).MaxColumnSum(o.name)
		case lapack.MaxAbs:
			total, err = m.view.Total(o.name, dense.Largest)
			norm = total.Largest
		default:
			err = fmt.Errorf("the norm is %q: it must be lapack.Frobenius, lapack.MaxColumnSum, lapack.MaxRowSum or lapack.MaxAbs", byte(which))
		}
		return err
	})
	return norm, err
}

// ColNorms returns the 2-norm of each column of the view. Those of the rows are
// m.T().ColNorms(). It is a collective reduction.
func (m *Matrix[T]) ColNorms() (norms []float64, err error) {
	o := operation{name: "ColNorms"}
	err = m.inspect(o, func() (err error) {
		norms, err = m.view.ColumnNorms(o.name)
		return err
	})
	return norms, err
}

// Dot returns Σᵢⱼ conj(aᵢⱼ)·bᵢⱼ, the trace of AᴴB, for views of one size. Unless they have the
// same layout and place, it takes a temporary copy of one. It is a collective reduction.
func Dot[T layout.Scalar](ctx *Context, a, b *Matrix[T]) (dot T, err error) {
	o := operation{name: "Dot"}
	var areAlike bool
	err = ctx.perform(o, call.Call{Routine: call.Dot, Kind: dense.KindOf[T](), A: a.untyped(), B: b.untyped()}, func() error {
		areAlike = a.view.LiesLike(b.view)
		if !areAlike {
			return nil
		}
		total, err := matrix.Dot(o.name, a.view, b.view)
		dot = dense.Narrow[T](total.Value())
		return err
	})
	if err != nil || areAlike {
		return dot, err
	}

	// The copy gets the layout that is spread more evenly.
	var copied *Matrix[T]
	if a.view.LargestShare() <= b.view.LargestShare() {
		copied, err = b.copyLike(a)
		b = copied
	} else {
		copied, err = a.copyLike(b)
		a = copied
	}
	if err != nil {
		return 0, err
	}
	dot, err = Dot(ctx, a, b)
	return dot, errors.Join(err, copied.Close())
}
