package cosma

import (
	"gonum.org/v1/gonum/blas"

	"github.com/gocosma/gocosma/internal/call"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/layout"
)

// Symm computes C = alpha·A·B + beta·C or, with A on the right, C = alpha·B·A + beta·C.
// A is symmetric, and only the triangle uplo of it is read. It is collective.
func Symm[T layout.Scalar](ctx *Context, side blas.Side, uplo blas.Uplo, alpha T, a, b *Matrix[T], beta T, c *Matrix[T]) error {
	asked := product(alpha, a, b, beta, c)
	asked.Routine = call.Symm
	asked.Flags = call.Flags{Side: side, Uplo: uplo}
	return ctx.execute(asked)
}

// Hemm is [Symm] for a Hermitian A. The imaginary parts of its diagonal count as zero,
// whatever they hold.
func Hemm[T layout.Scalar](ctx *Context, side blas.Side, uplo blas.Uplo, alpha T, a, b *Matrix[T], beta T, c *Matrix[T]) error {
	asked := product(alpha, a, b, beta, c)
	asked.Routine = call.Hemm
	asked.Flags = call.Flags{Side: side, Uplo: uplo}
	return ctx.execute(asked)
}

// Syrk computes C = alpha·A·Aᵀ + beta·C or, with blas.Trans, C = alpha·Aᵀ·A + beta·C.
// Only the triangle uplo of C is read and written. It is collective.
func Syrk[T layout.Scalar](ctx *Context, uplo blas.Uplo, trans blas.Transpose, alpha T, a *Matrix[T], beta T, c *Matrix[T]) error {
	return ctx.execute(call.Call{
		Routine: call.Syrk,
		Flags:   call.Flags{Uplo: uplo, Trans: trans},
		Kind:    dense.KindOf[T](),
		Alpha:   dense.Widen(alpha),
		Beta:    dense.Widen(beta),
		A:       a.untyped(),
		Result:  c.untyped(),
	})
}

// Herk computes C = alpha·A·Aᴴ + beta·C or, with blas.ConjTrans, C = alpha·Aᴴ·A + beta·C.
// Only the triangle uplo of C is read and written. Its diagonal becomes real, unless
// the call changes nothing. It is collective.
func Herk[T layout.Scalar](ctx *Context, uplo blas.Uplo, trans blas.Transpose, alpha float64, a *Matrix[T], beta float64, c *Matrix[T]) error {
	return ctx.execute(call.Call{
		Routine: call.Herk,
		Flags:   call.Flags{Uplo: uplo, Trans: trans},
		Kind:    dense.KindOf[T](),
		Alpha:   rounded[T](alpha),
		Beta:    rounded[T](beta),
		A:       a.untyped(),
		Result:  c.untyped(),
	})
}

// Syr2k computes C = alpha·A·Bᵀ + alpha·B·Aᵀ + beta·C or, with blas.Trans,
// C = alpha·Aᵀ·B + alpha·Bᵀ·A + beta·C. Only the triangle uplo of C is read and
// written. It is collective.
func Syr2k[T layout.Scalar](ctx *Context, uplo blas.Uplo, trans blas.Transpose, alpha T, a, b *Matrix[T], beta T, c *Matrix[T]) error {
	asked := product(alpha, a, b, beta, c)
	asked.Routine = call.Syr2k
	asked.Flags = call.Flags{Uplo: uplo, Trans: trans}
	return ctx.execute(asked)
}

// Her2k computes C = alpha·A·Bᴴ + conj(alpha)·B·Aᴴ + beta·C or, with blas.ConjTrans,
// C = alpha·Aᴴ·B + conj(alpha)·Bᴴ·A + beta·C. It treats C as [Herk] does. It is collective.
func Her2k[T layout.Scalar](ctx *Context, uplo blas.Uplo, trans blas.Transpose, alpha T, a, b *Matrix[T], beta float64, c *Matrix[T]) error {
	asked := product(alpha, a, b, 0, c)
	asked.Routine = call.Her2k
	asked.Flags = call.Flags{Uplo: uplo, Trans: trans}
	asked.Beta = rounded[T](beta)
	return ctx.execute(asked)
}

// rounded returns a real scalar in T's precision.
func rounded[T layout.Scalar](x float64) complex128 {
	return dense.Widen(dense.Narrow[T](complex(x, 0)))
}

// Trmm computes B = alpha·op(A)·B or, with A on the right, B = alpha·B·op(A), where
// trans gives op. A is triangular: only its triangle uplo is read, and with blas.Unit
// its diagonal counts as ones and is not read. It is collective.
func Trmm[T layout.Scalar](ctx *Context, side blas.Side, uplo blas.Uplo, trans blas.Transpose, diag blas.Diag, alpha T, a, b *Matrix[T]) error {
	return ctx.execute(triangular(call.Trmm, call.Flags{Side: side, Uplo: uplo, Trans: trans, Diag: diag}, alpha, a, b))
}

// Trsm solves op(A)·X = alpha·B or, with A on the right, X·op(A) = alpha·B, and
// overwrites B with X. It takes A as [Trmm] does. It solves by substitution, and as in
// BLAS a zero on the diagonal gives infinities and no error. It is collective.
func Trsm[T layout.Scalar](ctx *Context, side blas.Side, uplo blas.Uplo, trans blas.Transpose, diag blas.Diag, alpha T, a, b *Matrix[T]) error {
	return ctx.execute(triangular(call.Trsm, call.Flags{Side: side, Uplo: uplo, Trans: trans, Diag: diag}, alpha, a, b))
}

func triangular[T layout.Scalar](routine call.Routine, flags call.Flags, alpha T, a, b *Matrix[T]) call.Call {
	return call.Call{
		Routine: routine,
		Flags:   flags,
		Kind:    dense.KindOf[T](),
		Alpha:   dense.Widen(alpha),
		A:       a.untyped(),
		Result:  b.untyped(),
	}
}
