package main

// #include "engine.h"
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/layout"
)

// product is the arguments of a C call, in Go's terms.
type product[T dense.Scalar] struct {
	alpha, beta T
	a, b, c     *cosma.Matrix[T]
}

// orient applies the transposition letters.
func (p *product[T]) orient(transa, transb C.char) (err error) {
	p.a, err = oriented(p.a, transa)
	if err != nil {
		return err
	}
	p.b, err = oriented(p.b, transb)
	return err
}

// oriented applies a BLAS transposition letter.
func oriented[T dense.Scalar](x *cosma.Matrix[T], letter C.char) (*cosma.Matrix[T], error) {
	switch letter {
	case 'N', 'n':
		return x, nil
	case 'T', 't':
		return x.T(), nil
	case 'C', 'c':
		return x.H(), nil
	}
	return nil, fmt.Errorf("the transposition %q is not N, T or C", byte(letter))
}

var errSlow = errors.New("there is no GPU and no optimised BLAS to load: set COSMA_BLAS_LIB")

// slowPolicy is what to do with a product that some rank would compute with gonum.
type slowPolicy int

const (
	warnIfSlow    slowPolicy = iota // compute it, after a warning
	declineIfSlow                   // return errSlow
)

// apply is for a product that would be slow. It returns nil if that is to be computed.
func (policy slowPolicy) apply(comm communicator) error {
	if policy == declineIfSlow {
		return errSlow
	}
	comm.warnOfGonum()
	return nil
}

// compute multiplies. Until it has started, C is as it was.
func (p *product[T]) compute(comm communicator, policy slowPolicy) (started bool, err error) {
	slow, err := p.isSlow(comm.cached)
	if err != nil {
		return false, err
	}
	if slow {
		if err := policy.apply(comm); err != nil {
			return false, err
		}
	}
	ctx := comm.cached.ctx
	err = cosma.Gemm(ctx, p.alpha, p.a, p.b, p.beta, p.c)
	return ctx.Last().Started, err
}

// isSlow reports whether some rank would compute with gonum. It is collective.
func (p *product[T]) isSlow(cached *cachedContext) (bool, error) {
	if !cached.lacksBLAS {
		return false, nil
	}
	if !cached.hasGPUs {
		return true, nil
	}
	// Only the plan tells whether this product goes to the GPUs.
	plan, err := cosma.PlanFor(cached.ctx, p.a, p.b, p.c)
	return plan.Report().Backend == cosma.Gonum, err
}

// array views a C program's column-major array, up to its last element.
func array[T dense.Scalar](data unsafe.Pointer, rows, cols, ld int) layout.Array[T] {
	if rows <= 0 || cols <= 0 {
		return layout.Array[T]{}
	}
	a := layout.Array[T]{Rows: rows, Cols: cols, Stride: ld}
	if data != nil && ld >= rows { // otherwise cosma.Wrap names the mistake
		a.Data = unsafe.Slice((*T)(data), (cols-1)*ld+rows)
	}
	return a
}
