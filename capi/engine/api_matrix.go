package main

// #include "engine.h"
import "C"

import (
	"errors"
	"fmt"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/layout"
)

// apiMatrix is a gocosma_matrix.
type apiMatrix struct {
	context *apiContext
	typed   typedMatrix
}

// typedMatrix is a [matrixOf] one of the four types.
type typedMatrix interface {
	typeName() string
	introduce(*cosma.Context) (started bool, err error)
	// These prepare a request whose result is this matrix.
	gemm(*apiContext, *request) (work, error)
	redistribute(*apiContext, *request) (work, error)
}

type matrixOf[T layout.Scalar] struct{ *cosma.Matrix[T] }

func (matrixOf[T]) typeName() string { return dense.KindOf[T]().String() }

// introduce makes a call that moves nothing. In it the ranks compare their types and
// layouts, and learn that their arrays make one matrix, so they can tell it from others.
func (m matrixOf[T]) introduce(ctx *cosma.Context) (started bool, err error) {
	nothing := m.Sub(0, 0, 0, 0)
	err = cosma.Redistribute(ctx, 1, nothing, 0, nothing)
	if err == nil || errors.Is(err, cosma.ErrBroken) || errors.Is(err, cosma.ErrMemory) {
		return false, err
	}
	return false, fmt.Errorf("the ranks do not all create a matrix of one type, layout, order and memory, as a trial copy shows: %w", err)
}

func createBlockCyclic(r *request) error {
	return createMatrix(r, func(ranks int) (apiLayout, error) { return readBlockCyclic(r.block_cyclic, ranks) })
}

func createGrid(r *request) error {
	return createMatrix(r, func(ranks int) (apiLayout, error) { return readGridLayout(r.grid, ranks) })
}

func createMatrix(r *request, readLayout func(ranks int) (apiLayout, error)) error {
	c, err := apiContexts.find(r.context)
	if err != nil {
		return err
	}
	var typed typedMatrix
	err = c.collectively(func() (work, error) {
		if r.created == nil {
			return nil, errors.New("the place for the matrix is a null pointer")
		}
		l, err := readLayout(c.ctx.Size())
		if err != nil {
			return nil, err
		}
		typed, err = wrapByType(c.ctx, l, r)
		if err != nil {
			return nil, err
		}
		return func() (bool, error) { return typed.introduce(c.ctx) }, nil
	})
	if err != nil {
		return err
	}
	*r.created = apiMatrices.add(&apiMatrix{context: c, typed: typed})
	return nil
}

func wrapByType(ctx *cosma.Context, l apiLayout, r *request) (typedMatrix, error) {
	switch r.element_type {
	case C.GOCOSMA_FLOAT:
		return wrapAs[float32](ctx, l, r)
	case C.GOCOSMA_DOUBLE:
		return wrapAs[float64](ctx, l, r)
	case C.GOCOSMA_COMPLEX_FLOAT:
		return wrapAs[complex64](ctx, l, r)
	case C.GOCOSMA_COMPLEX_DOUBLE:
		return wrapAs[complex128](ctx, l, r)
	}
	return nil, fmt.Errorf("the type is %d, which is not a gocosma_type", int32(r.element_type))
}

func wrapAs[T layout.Scalar](ctx *cosma.Context, l apiLayout, r *request) (typedMatrix, error) {
	m, err := wrapArrays[T](ctx, l, r)
	return matrixOf[T]{m}, err
}

func destroyMatrix(r *request) error {
	_, err := apiMatrices.remove(r.a)
	return err
}
