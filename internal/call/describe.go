package call

import (
	"errors"
	"math/cmplx"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/internal/plan"
)

// Describe splits a call into its shape, which is planned, and its data, on which
// the schedule then runs.
//
// The engine writes only a plain column-major C. So any op of the result is applied
// to the whole equation: a transposed or row-major result makes it Cᵀ = Bᵀ·Aᵀ.
func Describe(checked Checked) (plan.Task, matrix.Data, error) {
	c := checked.call
	isProduct := c.Operation == plan.Multiply
	task := plan.Task{Operation: c.Operation, Kind: c.Kind, SameInputs: checked.sameInputs, Request: c.Request}
	data := matrix.Data{Alpha: c.Alpha, Beta: c.Beta}

	op := c.Result.AsStored().Op
	a, b, result := c.A.Apply(op), c.B.Apply(op), c.Result.Apply(op)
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

	// A download may conjugate once it has reached the host.
	staysOnGPU := isProduct || task.C.OnDevice
	if staysOnGPU && (isConjugatedOnGPU(task.A) || isConjugatedOnGPU(task.B)) {
		return task, data, errors.New("a matrix on a GPU cannot be conjugated without being transposed, as H() is for a transposed or row-major result")
	}
	if c.Alpha == 0 || task.A.IsEmpty() || task.C.IsEmpty() {
		task.Operation = plan.Scale
		task.A = dist.Operand{}
		task.B = dist.Operand{}
	}
	return task, data, nil
}

func isConjugatedOnGPU(o dist.Operand) bool { return o.OnDevice && o.Op == dense.Conj }
