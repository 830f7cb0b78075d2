package routine

import (
	"errors"
	"maps"
	"slices"

	"gonum.org/v1/gonum/blas"

	"github.com/gocosma/gocosma/internal/call"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/engine/run"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/internal/plan"
)

// Program is the steps of one call.
type Program struct {
	composer *Composer
	asked    *call.Checked
	// thrift is how many times smaller than they should be its leaves are, to save memory.
	thrift  int
	onGPU   bool
	workers []int

	steps   []step
	scratch scratchMatrices
	// held is the bytes that its matrices take of every rank's limit.
	held int64
}

// Run runs the steps, and sums their figures. It is collective.
func (p *Program) Run() (total run.Stats, err error) {
	for _, s := range p.steps {
		var stats run.Stats
		stats, err = s.run(p)
		total.Add(stats)
		if err != nil {
			break
		}
	}
	if p.composer.rank.Limit().IsCap {
		// The next call may need all of the limit.
		err = p.composer.rank.Conn.Check(p.asked.Name(), errors.Join(err, p.composer.Trim()))
	}
	return total, err
}

// compose lists the steps of a call. It is collective, because it may have to open the GPUs.
func (c *Composer) compose(asked *call.Checked, thrift int) (p *Program, err error) {
	p = &Program{composer: c, asked: asked, thrift: thrift}
	if asked.Alpha == 0 || asked.A.Operand.IsEmpty() || asked.Result.Operand.IsEmpty() {
		p.composeScaling()
		return p, nil
	}
	onDevice := asked.A.Operand.OnDevice || asked.B.Operand.OnDevice || asked.Result.Operand.OnDevice
	p.onGPU, err = c.engine.ChooseGPUs(plan.Product{Size: p.fullProduct(), Kind: asked.Kind, OnDevice: onDevice})
	if err != nil {
		return nil, err
	}
	p.workers = c.engine.Conditions(p.onGPU).Workers()
	switch asked.Routine {
	case call.Symm, call.Hemm:
		err = p.composeSymmetric()
	case call.Trmm, call.Trsm:
		p.composeTriangular()
	default:
		err = p.composeUpdate()
	}
	return p, err
}

// isUpdate reports whether the result is a triangle. The other routines have a side.
func (p *Program) isUpdate() bool { return p.asked.Side == 0 }

// isHermitian reports whether the mirror image of a triangle is its conjugate.
func (p *Program) isHermitian() bool {
	routine := p.asked.Routine
	return p.asked.Kind.IsComplex() && (routine == call.Hemm || routine == call.Herk || routine == call.Her2k)
}

// mirrorOp returns the transpose or, in a Hermitian routine, the conjugate transpose.
func (p *Program) mirrorOp() dense.Op {
	if p.isHermitian() {
		return dense.ConjTrans
	}
	return dense.Trans
}

func (p *Program) mirror(v matrix.View) matrix.View { return v.Apply(p.mirrorOp()) }

// fullProduct returns the sizes that the call would have without its symmetry or its zeros.
func (p *Program) fullProduct() (size dense.MNK) {
	size.M, size.N = p.asked.Result.Operand.Dims()
	_, size.K = p.asked.A.Apply(p.asked.Op()).Operand.Dims()
	return size
}

// sideOp returns the op that brings A to the left, if it is applied to the whole
// equation: C = B·A is Cᵀ = Aᵀ·Bᵀ.
func (p *Program) sideOp() dense.Op {
	if p.asked.Side == blas.Right {
		return dense.Trans
	}
	return dense.NoTrans
}

// composeScaling is for a call that has nothing to multiply.
func (p *Program) composeScaling() {
	result, beta := p.asked.Result, p.asked.Beta
	if beta == 1 {
		return
	}
	triangle := dense.Full
	if p.isUpdate() {
		triangle = p.asked.Triangle()
		p.makeDiagonalReal(result)
	}
	p.add(triangle, 0, result, beta, result)
}

// operandBytes returns the most that a rank holds of the call's matrices, on the host.
func (p *Program) operandBytes() int64 {
	asked := p.asked
	byRank := map[int]int64{p.composer.rank.Number: 0}
	asked.A.Operand.AddHostBytes(byRank, asked.Kind)
	asked.Result.Operand.AddHostBytes(byRank, asked.Kind)
	if asked.B.Storage != nil && !asked.SameInputs {
		asked.B.Operand.AddHostBytes(byRank, asked.Kind)
	}
	return slices.Max(slices.Collect(maps.Values(byRank)))
}

// bounded returns the largest order of a leaf, given the one that would be fastest.
func (p *Program) bounded(fastest int) int {
	return min(dense.Ceil(fastest, p.thrift), p.composer.LargestLeaf)
}
