package main

// #include "engine.h"
import "C"

import (
	"cmp"
	"fmt"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/layout"
)

func answerGemm(r *request) error         { return answerRoutine(r, "C", typedMatrix.gemm) }
func answerRedistribute(r *request) error { return answerRoutine(r, "B", typedMatrix.redistribute) }

// answerRoutine computes a routine in the type of its result.
func answerRoutine(r *request, resultName string, prepare func(typedMatrix, *apiContext, *request) (work, error)) error {
	c, err := apiContexts.find(r.context)
	if err != nil {
		return objectThroughMatrices(r, err)
	}
	return c.collectively(func() (work, error) {
		result, err := c.matrix(resultName, r.result)
		if err != nil {
			return nil, err
		}
		return prepare(result, c, r)
	})
}

// objectThroughMatrices serves a request that names no context. Its matrices may still tell who is waiting.
func objectThroughMatrices(r *request, objection error) error {
	for _, h := range []handle{r.result, r.a, r.b} {
		m, err := apiMatrices.find(h)
		if err == nil {
			return m.context.collectively(func() (work, error) { return nil, objection })
		}
	}
	return objection
}

func (m matrixOf[T]) gemm(c *apiContext, r *request) (work, error) {
	alpha, errAlpha := readScalar[T]("alpha", r.alpha)
	beta, errBeta := readScalar[T]("beta", r.beta)
	a, errA := m.input(c, "A", r.a, r.op_a)
	b, errB := m.input(c, "B", r.b, r.op_b)
	if err := cmp.Or(errA, errB, errAlpha, errBeta); err != nil {
		return nil, err
	}
	p := product[T]{alpha: alpha, beta: beta, a: a, b: b, c: m.Matrix}
	return func() (bool, error) { return p.compute(c.communicator(), warnIfSlow) }, nil
}

func (m matrixOf[T]) redistribute(c *apiContext, r *request) (work, error) {
	alpha, errAlpha := readScalar[T]("alpha", r.alpha)
	beta, errBeta := readScalar[T]("beta", r.beta)
	a, errA := m.input(c, "A", r.a, r.op_a)
	if err := cmp.Or(errA, errAlpha, errBeta); err != nil {
		return nil, err
	}
	return func() (bool, error) {
		err := cosma.Redistribute(c.ctx, alpha, a, beta, m.Matrix)
		return c.ctx.Last().Started, err
	}, nil
}

// matrix returns the operand with a name, which must be one of the context's.
func (c *apiContext) matrix(name string, h handle) (typedMatrix, error) {
	m, err := apiMatrices.find(h)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if m.context != c {
		return nil, fmt.Errorf("%s belongs to another context", name)
	}
	return m.typed, nil
}

// input returns op of an operand, which must have the type of the result m.
func (m matrixOf[T]) input(c *apiContext, name string, h handle, op C.gocosma_op) (*cosma.Matrix[T], error) {
	found, err := c.matrix(name, h)
	if err != nil {
		return nil, err
	}
	x, sameType := found.(matrixOf[T])
	if !sameType {
		return nil, fmt.Errorf("%s is %s, but the result is %s: all matrices must have one type", name, found.typeName(), m.typeName())
	}
	switch op {
	case C.GOCOSMA_NO_TRANSPOSE:
		return x.Matrix, nil
	case C.GOCOSMA_TRANSPOSE:
		return x.T(), nil
	case C.GOCOSMA_CONJUGATE_TRANSPOSE:
		return x.H(), nil
	}
	return nil, fmt.Errorf("the op of %s is %d, which is not a gocosma_op", name, int32(op))
}

func readScalar[T layout.Scalar](name string, s *C.gocosma_scalar) (T, error) {
	if s == nil {
		return 0, fmt.Errorf("%s is a null pointer", name)
	}
	value := complex(float64(s.real), float64(s.imag))
	if imag(value) != 0 && !dense.KindOf[T]().IsComplex() {
		return 0, fmt.Errorf("%s is %v, but the matrices are real", name, value)
	}
	return dense.Narrow[T](value), nil
}
