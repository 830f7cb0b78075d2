package main

// #include "engine.h"
import "C"

import (
	"errors"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/layout"
)

// redistribute computes one of the routines that only copy and add.
func redistribute[T dense.Scalar](comm communicator, call *C.pblas_call) (started bool, err error) {
	ctx := comm.cached.ctx
	a, err := oriented(wrapOperand[T](comm, &call.a), call.transa)
	if err != nil {
		return false, err
	}
	started, err = addToResult(comm, call, a)
	if err == nil || started || errors.Is(err, cosma.ErrBroken) || errors.Is(err, cosma.ErrMemory) {
		return started, err
	}

	// The arguments are legal, so A overlaps the result. That is how a program
	// mirrors a triangle in place.
	rows, cols := a.Dims()
	const block = 64
	byColumns := layout.BlockCyclic{Rows: rows, Cols: cols, BlockRows: block, BlockCols: block, GridRows: 1, GridCols: ctx.Size()}
	apart, err := cosma.NewMatrix[T](ctx, byColumns)
	if err != nil {
		return false, err
	}
	err = cosma.Redistribute(ctx, 1, a, 0, apart)
	if err == nil {
		started, err = addToResult(comm, call, apart)
	}
	return started, errors.Join(err, apart.Close())
}

// addToResult computes the call with a in place of op(A).
func addToResult[T dense.Scalar](comm communicator, call *C.pblas_call, a *cosma.Matrix[T]) (started bool, err error) {
	ctx := comm.cached.ctx
	switch call.routine {
	case C.GEMR2D:
		err = cosma.Redistribute(ctx, 1, a, 0, wrapOperand[T](comm, &call.b))
	case C.TRADD:
		err = cosma.RedistributeTriangle(ctx, triangles[call.uplo], scalar[T](call.alpha), a, scalar[T](call.beta), wrapOperand[T](comm, &call.c))
	default:
		err = cosma.Redistribute(ctx, scalar[T](call.alpha), a, scalar[T](call.beta), wrapOperand[T](comm, &call.c))
	}
	return ctx.Last().Started, err
}
