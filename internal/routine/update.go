package routine

import (
	"cmp"
	"math"
	"math/cmplx"

	"github.com/gocosma/gocosma/internal/call"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/matrix"
)

// An update adds alpha·A·Bᵀ to a triangle of beta·C. In a rank-k update B is A. A
// rank-2k update also adds the mirror image of that product.
type update struct {
	*Program
	a, b, c  matrix.View
	triangle dense.Triangle
	isRank2K bool
	// Diagonal blocks up to the order square are computed in a scratch matrix. Within
	// that, those up to the order leaf are computed whole.
	square, leaf int
}

// composeUpdate is Syrk, Herk, Syr2k and Her2k.
func (p *Program) composeUpdate() error {
	asked := p.asked
	u := update{
		Program:  p,
		a:        asked.A.Apply(asked.Op()),
		b:        asked.B.Apply(asked.Op()),
		c:        asked.Result,
		triangle: asked.Triangle(),
		isRank2K: asked.Routine == call.Syr2k || asked.Routine == call.Her2k,
	}
	all := allRows(u.c)
	u.square = p.leaf(min(all.Len, p.largestSquare()))
	u.leaf = u.square // a rank-2k update has use for both triangles of a product
	if !u.isRank2K {
		u.shapeRankK()
	}
	if asked.Beta != 0 {
		p.makeDiagonalReal(u.c) // lest a NaN there spread to the real part
	}
	err := u.compose(all)
	p.makeDiagonalReal(u.c)
	return err
}

// shapeRankK chooses the leaves of a rank-k update. Half of each is wasted, so
// eight leaves make 9/16 of a full product.
func (u *update) shapeRankK() {
	const leaves = 8
	n, k := u.a.Operand.Dims()
	u.leaf = min(u.square, u.Program.leaf(min(n, max(dense.Ceil(n, leaves), u.smallestWorthwhile(k)))))

	// Each row of A enters several products. In shared memory, all of them read
	// it and write their sums in place. That pays unless A is thin.
	isInPlace := u.isOnOneNode(u.a.Operand.OnDevice || u.c.Operand.OnDevice) && u.thrift == 1 && n > u.leaf && k >= u.leaf
	if isInPlace {
		u.a = u.sharedCopyOf(u.a)
	} else {
		u.square = u.leaf
	}
	u.b = u.a
}

// smallestWorthwhile returns the order below which a product of some depth is too
// small to keep the workers busy.
func (u *update) smallestWorthwhile(depth int) int {
	order, multiplyAdds := 64, 1<<24 // for each worker
	switch {
	case u.onGPU && u.a.Operand.OnDevice:
		order, multiplyAdds = 512, 1<<31
	case u.onGPU:
		order, multiplyAdds = 2048, 1<<31
	}
	return max(order, int(math.Sqrt(float64(multiplyAdds)*float64(len(u.workers))/float64(depth))))
}

// compose adds the update of one diagonal block of C.
func (u *update) compose(block dist.Span) error {
	if block.Len <= u.square {
		return u.composeSquare(block)
	}
	head, tail := halves(block, u.triangle, u.square)
	alpha := u.asked.Alpha
	beside := blockOf(u.c, tail, head)
	u.multiply(alpha, rowsOf(u.a, tail), u.mirror(rowsOf(u.b, head)), u.asked.Beta, beside)
	if u.isRank2K {
		if u.isHermitian() {
			alpha = cmplx.Conj(alpha)
		}
		u.multiply(alpha, rowsOf(u.b, tail), u.mirror(rowsOf(u.a, head)), 1, beside)
	}
	return cmp.Or(u.compose(head), u.compose(tail))
}

// composeSquare computes the block's product in a scratch matrix, and adds a triangle of that.
func (u *update) composeSquare(block dist.Span) error {
	_, k := u.a.Operand.Dims()
	product, err := u.operandOf(dist.C, dense.MNK{M: block.Len, N: block.Len, K: k}, u.c.Operand.OnDevice)
	if err != nil {
		return err
	}
	u.coverTriangle(rowsOf(u.a, block), rowsOf(u.b, block), product, allRows(product))
	result := blockOf(u.c, block, block)
	u.add(u.triangle, 1, product, u.asked.Beta, result)
	if u.isRank2K {
		u.add(u.triangle, 1, u.mirror(product), 1, result)
	}
	return nil
}

// coverTriangle computes at least the triangle of one diagonal block of a product.
func (u *update) coverTriangle(a, b, product matrix.View, block dist.Span) {
	head, tail := block, block
	if block.Len > u.leaf {
		head, tail = halves(block, u.triangle, u.leaf)
		u.coverTriangle(a, b, product, head)
		u.coverTriangle(a, b, product, tail)
	}
	u.multiply(u.asked.Alpha, rowsOf(a, tail), u.mirror(rowsOf(b, head)), 0, blockOf(product, tail, head))
}
