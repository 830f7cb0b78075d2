package call

import (
	"math/cmplx"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/internal/plan"
)

// Equation is what the engine computes at once: Result = Alpha·A·B + Beta·Result,
// or the same without B.
type Equation struct {
	// Operation is to multiply or to redistribute.
	Operation plan.Operation
	// Triangle is the part of Result, and so of A, to which a redistribution keeps.
	Triangle     dense.Triangle
	Alpha, Beta  complex128
	A, B, Result matrix.View
	// SameInputs is set if A and B are the same part of one matrix on all ranks, as in AᴴA.
	SameInputs bool
	Request    plan.Request
}

// Equation returns a call whose routine is not composed.
func (c *Checked) Equation() Equation {
	operation := plan.Redistribute
	if c.Routine == Gemm {
		operation = plan.Multiply
	}
	return Equation{
		Operation:  operation,
		Triangle:   c.Triangle(),
		Alpha:      c.Alpha,
		Beta:       c.Beta,
		A:          c.A,
		B:          c.B,
		Result:     c.Result,
		SameInputs: c.SameInputs,
		Request:    c.Request,
	}
}

// Describe splits an equation into its shape, which is planned, and its data, on which
// the schedule then runs.
//
// The engine writes only a plain column-major C. So any op of the result is applied
// to the whole equation: a transposed or row-major result makes it Cᵀ = Bᵀ·Aᵀ.
func Describe(e Equation) (plan.Task, matrix.Data) {
	isProduct := e.Operation == plan.Multiply
	task := plan.Task{Operation: e.Operation, Kind: e.Result.Storage.Kind, Triangle: e.Triangle, SameInputs: e.SameInputs, Request: e.Request}
	data := matrix.Data{Alpha: e.Alpha, Beta: e.Beta}

	op := e.Result.AsStored().Op
	a, b, result := e.A.Apply(op), e.B.Apply(op), e.Result.Apply(op)
	if op.Transposes() {
		task.Triangle = e.Triangle.Transposed()
	}
	if op.Transposes() && isProduct {
		a, b = b, a
		task.Transposed = true
	}
	if op.Conjugates() {
		data.Alpha = cmplx.Conj(data.Alpha)
		data.Beta = cmplx.Conj(data.Beta)
	}

	task.A = a.AsStored()
	task.C = result.AsStored()
	data.Matrices[dist.A] = a.Storage
	data.Matrices[dist.C] = result.Storage
	if isProduct {
		task.B = b.AsStored()
		data.Matrices[dist.B] = b.Storage
	}

	if e.Alpha == 0 || task.A.IsEmpty() || task.C.IsEmpty() {
		task.Operation = plan.Scale
		task.A = dist.Operand{}
		task.B = dist.Operand{}
	}
	return task, data
}
