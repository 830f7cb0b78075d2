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
	leaf     int
	// isDealt is set if the workers divide a leaf's triangle among them. If not, the
	// engine computes the whole square.
	isDealt bool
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
	u.leaf = p.bounded(min(all.Len, p.largestSquare()))
	if !u.isRank2K { // which has use for both triangles of a product
		u.shapeRankK()
	}
	if asked.Beta != 0 {
		p.makeDiagonalReal(u.c) // lest a NaN there spread to the real part
	}
	err := u.compose(all)
	p.makeDiagonalReal(u.c)
	return err
}

// shapeRankK spares a rank-k update the other triangle.
func (u *update) shapeRankK() {
	u.b = u.a
	n, k := u.a.Operand.Dims()
	// Dealing takes a copy of A, and passes all of C through scratch, which must be
	// little beside the arithmetic.
	const narrowestShare, thinnest = 64, 256
	shareWidth := int(float64(n) / math.Sqrt(float64(len(u.workers))))
	isWorthDealing := shareWidth >= u.bounded(narrowestShare) && k >= u.bounded(thinnest)
	u.isDealt = isWorthDealing && !u.onGPU && u.isOnOneNode(false) && u.thrift == 1
	if u.isDealt {
		return
	}
	// Half of each leaf is wasted, so eight make 9/16 of a full product.
	const leaves = 8
	u.leaf = min(u.leaf, u.bounded(max(dense.Ceil(n, leaves), u.smallestWorthwhile(k))))
}

// smallestWorthwhile returns the order below which a product of some depth is too
// small to keep the workers busy.
func (u *update) smallestWorthwhile(depth int) int {
	order, multiplyAdds := 64, 1<<24 // for each worker
	switch {
	case u.onGPU && u.a.Operand.OnDevice:
		order, multiplyAdds = 512, 1<<31
	case u.onGPU: // a smaller product waits for the bus
		order, multiplyAdds = 8192, 1<<31
	}
	return max(order, int(math.Sqrt(float64(multiplyAdds)*float64(len(u.workers))/float64(depth))))
}

// compose adds the update of one diagonal block of C.
func (u *update) compose(block dist.Span) error {
	if block.Len <= u.leaf {
		return u.composeLeaf(block)
	}
	head, tail := halves(block, u.triangle, u.leaf)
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

// composeLeaf computes the block's product in a scratch matrix, and adds a triangle of that.
func (u *update) composeLeaf(block dist.Span) error {
	_, k := u.a.Operand.Dims()
	product, err := u.operandOf(dist.C, dense.MNK{M: block.Len, N: block.Len, K: k}, u.c.Operand.OnDevice)
	if err != nil {
		return err
	}
	if u.isDealt {
		u.dealTriangle(rowsOf(u.a, block), product)
	} else {
		u.multiply(u.asked.Alpha, rowsOf(u.a, block), u.mirror(rowsOf(u.b, block)), 0, product)
	}
	result := blockOf(u.c, block, block)
	u.add(u.triangle, 1, product, u.asked.Beta, result)
	if u.isRank2K {
		u.add(u.triangle, 1, u.mirror(product), 1, result)
	}
	return nil
}
