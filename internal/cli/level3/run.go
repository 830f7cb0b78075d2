package level3

import (
	"errors"
	"fmt"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
)

// Matrices holds those of a call, by role. A routine without a B has nil there.
type Matrices[T dense.Scalar] [Roles]*cosma.Matrix[T]

// Run makes the call. It is collective.
func Run[T dense.Scalar](ctx *cosma.Context, c Call, m Matrices[T]) error {
	side, uplo, trans, diag := sides[c.Side], uplos[c.Uplo], c.transpose(), diags[c.Diag]
	alpha, beta := dense.Narrow[T](c.Alpha), dense.Narrow[T](c.Beta)
	switch c.Routine {
	case Symm:
		return cosma.Symm(ctx, side, uplo, alpha, m[A], m[B], beta, m[Result])
	case Hemm:
		return cosma.Hemm(ctx, side, uplo, alpha, m[A], m[B], beta, m[Result])
	case Syrk:
		return cosma.Syrk(ctx, uplo, trans, alpha, m[A], beta, m[Result])
	case Herk:
		return cosma.Herk(ctx, uplo, trans, real(c.Alpha), m[A], real(c.Beta), m[Result])
	case Syr2k:
		return cosma.Syr2k(ctx, uplo, trans, alpha, m[A], m[B], beta, m[Result])
	case Her2k:
		return cosma.Her2k(ctx, uplo, trans, alpha, m[A], m[B], real(c.Beta), m[Result])
	case Trmm:
		return cosma.Trmm(ctx, side, uplo, trans, diag, alpha, m[A], m[Result])
	case Trsm:
		return cosma.Trsm(ctx, side, uplo, trans, diag, alpha, m[A], m[Result])
	}
	return fmt.Errorf("%q is not a symmetric or triangular routine", c.Routine)
}

// NewNative makes the matrices of a call in the native layout of its full product,
// whose plan it is given. It is collective. After an error, the context releases them.
func NewNative[T dense.Scalar](ctx *cosma.Context, c Call, full *cosma.Plan[T]) (m Matrices[T], err error) {
	left, right, result, err := full.NewMatrices()
	if err != nil {
		return m, err
	}
	s := c.Routine.Signature()
	// A stored A that is transposed in an update is k×n, like the right factor.
	isOnTheRight := c.Side == Right || s.Family == Update && c.Op.Transposes()
	order := func(left, right *cosma.Matrix[T]) (a, other *cosma.Matrix[T]) {
		if isOnTheRight {
			return right, left
		}
		return left, right
	}
	a, other := order(left, right)
	m = Matrices[T]{A: a, Result: result}
	if s.Family == Symmetric {
		m[B] = other
	} else {
		err = other.Close()
	}
	if s.Family == Update && s.HasB && err == nil { // its B has the shape of its A
		left, right, result, err = full.NewMatrices()
		m[B], other = order(left, right)
		err = errors.Join(err, other.Close(), result.Close())
	}
	if err != nil {
		return m, err
	}
	return m, ctx.Trim() // the plan's buffers have no more use
}

// Probe returns the report of a product that has the back end that a call will have.
// It is collective.
func Probe[T dense.Scalar](ctx *cosma.Context, c Call, options ...cosma.PlanOption) (cosma.Report, error) {
	// The full product needs more memory than most routines, and only the choice
	// between CPUs and GPUs depends on its size.
	size := dense.MNK{M: 1, N: 1, K: 1}
	if len(ctx.Info().GPUs) > 0 && ctx.Info().BLAS != "" {
		size = c.Size
	}
	plan, err := cosma.NewPlan[T](ctx, size.M, size.N, size.K, options...)
	if err != nil {
		return cosma.Report{}, err
	}
	return plan.Report(), ctx.Trim()
}
