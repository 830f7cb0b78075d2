package routine

import (
	"cmp"
	"math"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/matrix"
)

// A symmetricProduct is C = alpha·A·B + beta·C, for an A of which one triangle is given.
type symmetricProduct struct {
	*Program
	a, b, c  matrix.View
	triangle dense.Triangle
	leaf     int
}

// composeSymmetric is Symm and Hemm.
func (p *Program) composeSymmetric() error {
	op := p.sideOp()
	s := symmetricProduct{
		Program:  p,
		a:        p.asked.A.Apply(op),
		b:        p.asked.B.Apply(op),
		c:        p.asked.Result.Apply(op),
		triangle: triangleAfter(op, p.asked.Triangle()),
	}
	all := allRows(s.a)
	s.leaf = p.bounded(min(all.Len, p.largestSquare()))
	return s.compose(all)
}

// largestSquare returns the order from which a product gains nothing by being larger,
// and so bounds a square scratch matrix.
func (p *Program) largestSquare() int {
	perWorker := 2048.0
	if p.onGPU {
		perWorker = 16384
	}
	return int(perWorker * math.Sqrt(float64(len(p.workers))))
}

// compose adds the product with one diagonal block of A.
func (s *symmetricProduct) compose(block dist.Span) error {
	if block.Len <= s.leaf {
		return s.composeLeaf(block)
	}
	head, tail := halves(block, s.triangle, s.leaf)
	err := cmp.Or(s.compose(head), s.compose(tail))
	beside := blockOf(s.a, tail, head)
	s.multiply(s.asked.Alpha, beside, rowsOf(s.b, head), 1, rowsOf(s.c, tail))
	s.multiply(s.asked.Alpha, s.mirror(beside), rowsOf(s.b, tail), 1, rowsOf(s.c, head))
	return err
}

// composeLeaf completes the block in a scratch matrix, and multiplies that.
func (s *symmetricProduct) composeLeaf(block dist.Span) error {
	given := blockOf(s.a, block, block)
	full, err := s.scratchFor(given)
	if err != nil {
		return err
	}
	s.copy(s.triangle, given, full)
	s.copyStrictly(s.triangle.Transposed(), s.mirror(given), full)
	s.makeDiagonalReal(full)
	s.multiply(s.asked.Alpha, full, rowsOf(s.b, block), s.asked.Beta, rowsOf(s.c, block))
	return nil
}

func (s *symmetricProduct) scratchFor(given matrix.View) (matrix.View, error) {
	like, isCyclic := s.cyclicLike(given)
	if isCyclic {
		return like, nil
	}
	order, _ := given.Operand.Dims()
	_, n := s.c.Operand.Dims()
	return s.operandOf(dist.A, dense.MNK{M: order, N: n, K: order}, given.Operand.OnDevice)
}
