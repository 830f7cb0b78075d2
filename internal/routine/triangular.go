package routine

import (
	"math"

	"gonum.org/v1/gonum/blas"

	"github.com/gocosma/gocosma/internal/call"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/matrix"
)

// A triangular is B = alpha·A·B or B = alpha·A⁻¹·B. The columns of B are independent,
// so at a leaf each worker takes a slab of them, and the whole triangle. Nothing is
// inverted: a solve is substitution by blocks, and as stable as that.
type triangular struct {
	*Program
	a, b     matrix.View
	triangle dense.Triangle
	leaf     int
	// slabOwners is the workers that take a slab.
	slabOwners []int
}

// composeTriangular is Trmm and Trsm.
func (p *Program) composeTriangular() {
	const narrowestSlab = 16
	op := p.asked.Op() ^ p.sideOp()
	t := triangular{
		Program:  p,
		a:        p.asked.A.Apply(op),
		b:        p.asked.Result.Apply(p.sideOp()),
		triangle: triangleAfter(op, p.asked.Triangle()),
	}
	m, n := t.b.Operand.Dims()
	t.slabOwners = p.workers[:min(len(p.workers), dense.Ceil(n, narrowestSlab))]
	t.leaf = p.bounded(t.fastestLeaf(m, n))
	if p.asked.Routine == call.Trsm {
		t.composeSolve(allRows(t.b), p.asked.Alpha)
	} else {
		t.composeProduct(allRows(t.b))
	}
}

// fastestLeaf returns the largest leaf whose triangle is cheap to hand round.
func (t *triangular) fastestLeaf(m, n int) int {
	const smallest, largest = 256, 8192
	// All its copies should take no more memory than B.
	copies := len(t.holdersOfTriangle(t.slabOwners, t.a.Operand.OnDevice))
	byMemory := int(math.Sqrt(float64(m) * float64(n) / float64(copies)))
	// A narrow slab makes too little use of each element.
	const rowsPerColumn = 16
	byReuse := rowsPerColumn * dense.Ceil(n, len(t.slabOwners))
	return min(m, largest, max(smallest, min(byMemory, byReuse)))
}

// composeSolve adds the solve with one diagonal block of A.
func (t *triangular) composeSolve(block dist.Span, alpha complex128) {
	if block.Len <= t.leaf {
		t.composeLeaf(block, alpha)
		return
	}
	head, tail := halves(block, t.triangle, t.leaf)
	t.composeSolve(head, alpha)
	t.multiply(-1, blockOf(t.a, tail, head), rowsOf(t.b, head), alpha, rowsOf(t.b, tail))
	t.composeSolve(tail, 1)
}

// composeProduct adds the product with one diagonal block of A. The tail comes first,
// since it needs the head of B as it was.
func (t *triangular) composeProduct(block dist.Span) {
	alpha := t.asked.Alpha
	if block.Len <= t.leaf {
		t.composeLeaf(block, alpha)
		return
	}
	head, tail := halves(block, t.triangle, t.leaf)
	t.composeProduct(tail)
	t.multiply(alpha, blockOf(t.a, tail, head), rowsOf(t.b, head), 1, rowsOf(t.b, tail))
	t.composeProduct(head)
}

func (t *triangular) composeLeaf(block dist.Span, alpha complex128) {
	given, rows := blockOf(t.a, block, block), rowsOf(t.b, block)
	s := &substitution{
		local: dense.Triangular{
			Solves:   t.asked.Routine == call.Trsm,
			Triangle: t.triangle,
			IsUnit:   t.asked.Diag == blas.Unit,
			Alpha:    alpha,
		},
		triangle: t.replicated(block.Len, t.slabOwners, given.Operand.OnDevice),
		slabs:    t.slabsLike(rows, t.slabOwners),
	}
	if s.local.IsUnit {
		t.copyStrictly(t.triangle, given, s.triangle)
	} else {
		t.copy(t.triangle, given, s.triangle)
	}
	t.copy(dense.Full, rows, s.slabs)
	t.steps = append(t.steps, s)
	t.copy(dense.Full, s.slabs, rows)
}
