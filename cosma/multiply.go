package cosma

import (
	"gonum.org/v1/gonum/blas"

	"github.com/gocosma/gocosma/internal/call"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/layout"
)

// Gemm computes C = alpha·A·B + beta·C, where A is m×k, B is k×n and C is m×n.
// Each may have any layout, and be a transpose or a block of a larger matrix.
// The plan is made on the first call and cached. It is collective.
func Gemm[T layout.Scalar](ctx *Context, alpha T, a, b *Matrix[T], beta T, c *Matrix[T]) error {
	return ctx.execute(product(alpha, a, b, beta, c))
}

func product[T layout.Scalar](alpha T, a, b *Matrix[T], beta T, c *Matrix[T]) call.Call {
	return call.Call{
		Routine: call.Gemm,
		Kind:    dense.KindOf[T](),
		Alpha:   dense.Widen(alpha),
		Beta:    dense.Widen(beta),
		A:       a.untyped(),
		B:       b.untyped(),
		Result:  c.untyped(),
	}
}

// Redistribute computes B = alpha·A + beta·B, for matrices of one size in any
// two layouts. It also uploads to a GPU and downloads from one, with alpha = 1
// and beta = 0. It is collective.
func Redistribute[T layout.Scalar](ctx *Context, alpha T, a *Matrix[T], beta T, b *Matrix[T]) error {
	return ctx.execute(call.Call{
		Routine: call.Redistribute,
		Kind:    dense.KindOf[T](),
		Alpha:   dense.Widen(alpha),
		Beta:    dense.Widen(beta),
		A:       a.untyped(),
		Result:  b.untyped(),
	})
}

// RedistributeTriangle is [Redistribute] for the upper or lower triangle of B, with
// the diagonal that starts at its first element. The matrices need not be square, and
// the rest of both is neither read nor written. Both lie on the host, or both on GPUs.
func RedistributeTriangle[T layout.Scalar](ctx *Context, uplo blas.Uplo, alpha T, a *Matrix[T], beta T, b *Matrix[T]) error {
	return ctx.execute(call.Call{
		Routine: call.RedistributeTriangle,
		Flags:   call.Flags{Uplo: uplo},
		Kind:    dense.KindOf[T](),
		Alpha:   dense.Widen(alpha),
		Beta:    dense.Widen(beta),
		A:       a.untyped(),
		Result:  b.untyped(),
	})
}
