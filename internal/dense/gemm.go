package dense

// Gemm is the product C = Alpha·OpA(A)·OpB(B) + Beta·C. Neither op is plain
// Conj, real kinds are never conjugated, and no dimension is zero. With
// Beta = 0, C is not read.
type Gemm struct {
	Alpha, Beta complex128
	OpA, OpB    Op
	A, B, C     View
}

// Dims returns the sizes of the product: C is m×n, and k is summed over.
func (g *Gemm) Dims() (m, n, k int) {
	_, k = Orient(g.OpA, g.A.Rows, g.A.Cols)
	return g.C.Rows, g.C.Cols, k
}

// Sub returns the m×n×k part of the product that starts at (i, j, l). Only
// the part with l = 0 applies Beta; the later ones add to it.
func (g *Gemm) Sub(i, j, l, m, n, k int) Gemm {
	part := *g
	part.A = g.A.SubOp(g.OpA, i, l, m, k)
	part.B = g.B.SubOp(g.OpB, l, j, k, n)
	part.C = g.C.Sub(i, j, m, n)
	if l > 0 {
		part.Beta = 1
	}
	return part
}
