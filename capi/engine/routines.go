package main

// #include "engine.h"
import "C"

import (
	"unsafe"

	"gonum.org/v1/gonum/blas"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
)

// PBLAS's letters, which the C libraries have checked, in gonum's terms.
var (
	sides      = map[C.char]blas.Side{'L': blas.Left, 'R': blas.Right}
	triangles  = map[C.char]blas.Uplo{'U': blas.Upper, 'L': blas.Lower}
	transposes = map[C.char]blas.Transpose{'N': blas.NoTrans, 'T': blas.Trans, 'C': blas.ConjTrans}
	diagonals  = map[C.char]blas.Diag{'U': blas.Unit, 'N': blas.NonUnit}
)

// perform computes a call of PBLAS. Until it has started, the result is as it was.
func perform[T dense.Scalar](comm communicator, call *C.pblas_call, policy slowPolicy) (started bool, err error) {
	switch call.routine {
	case C.GEMM:
		return gemm[T](comm, call, policy)
	case C.GEADD, C.TRADD, C.TRAN, C.TRANU, C.TRANC, C.GEMR2D:
		return redistribute[T](comm, call)
	}
	if comm.cached.lacksBLAS && !comm.cached.hasGPUs {
		if err := policy.apply(comm); err != nil {
			return false, err
		}
	}
	err = structured[T](comm, call)
	return comm.cached.ctx.Last().Started, err
}

func gemm[T dense.Scalar](comm communicator, call *C.pblas_call, policy slowPolicy) (started bool, err error) {
	p := product[T]{
		alpha: scalar[T](call.alpha),
		beta:  scalar[T](call.beta),
		a:     wrapOperand[T](comm, &call.a),
		b:     wrapOperand[T](comm, &call.b),
		c:     wrapOperand[T](comm, &call.c),
	}
	if err := p.orient(call.transa, call.transb); err != nil {
		return false, err
	}
	return p.compute(comm, policy)
}

// structured computes a product in which some matrix is symmetric, Hermitian or triangular.
func structured[T dense.Scalar](comm communicator, call *C.pblas_call) error {
	ctx := comm.cached.ctx
	side := sides[call.side]
	uplo := triangles[call.uplo]
	trans := transposes[call.transa]
	diag := diagonals[call.diag]
	wrap := func(x *C.operand) *cosma.Matrix[T] { return wrapOperand[T](comm, x) }
	a, b, c := &call.a, &call.b, &call.c
	alpha, beta := call.alpha, call.beta
	switch call.routine {
	case C.SYMM:
		return cosma.Symm(ctx, side, uplo, scalar[T](alpha), wrap(a), wrap(b), scalar[T](beta), wrap(c))
	case C.HEMM:
		return cosma.Hemm(ctx, side, uplo, scalar[T](alpha), wrap(a), wrap(b), scalar[T](beta), wrap(c))
	case C.SYRK:
		return cosma.Syrk(ctx, uplo, trans, scalar[T](alpha), wrap(a), scalar[T](beta), wrap(c))
	case C.HERK:
		return cosma.Herk(ctx, uplo, trans, realScalar(call.kind, alpha), wrap(a), realScalar(call.kind, beta), wrap(c))
	case C.SYR2K:
		return cosma.Syr2k(ctx, uplo, trans, scalar[T](alpha), wrap(a), wrap(b), scalar[T](beta), wrap(c))
	case C.HER2K:
		return cosma.Her2k(ctx, uplo, trans, scalar[T](alpha), wrap(a), wrap(b), realScalar(call.kind, beta), wrap(c))
	case C.TRMM:
		return cosma.Trmm(ctx, side, uplo, trans, diag, scalar[T](alpha), wrap(a), wrap(b))
	default:
		return cosma.Trsm(ctx, side, uplo, trans, diag, scalar[T](alpha), wrap(a), wrap(b))
	}
}

func scalar[T dense.Scalar](p unsafe.Pointer) T { return *(*T)(p) }

// realScalar reads a real number of a complex type's precision.
func realScalar(kind C.cosma_kind, p unsafe.Pointer) float64 {
	if kind == C.COSMA_ZFLOAT {
		return float64(scalar[float32](p))
	}
	return scalar[float64](p)
}
