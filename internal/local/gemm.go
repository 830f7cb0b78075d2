// Package local is what packages blas and gpu share: it checks a product of a
// caller's arrays, and turns it into one that a back end can take.
package local

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/blas"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/layout"
)

// Gemm computes C = alpha·op(A)·op(B) + beta·C. It calls multiply at most once:
// not if the arguments are wrong, and not if there is nothing to multiply.
func Gemm[T layout.Scalar](multiply func(dense.Gemm) error, tA, tB blas.Transpose, alpha T, a, b layout.Array[T], beta T, c layout.Array[T]) error {
	left, err := operandOf(a, tA)
	if err != nil {
		return fmt.Errorf("matrix A: %w", err)
	}
	right, err := operandOf(b, tB)
	if err != nil {
		return fmt.Errorf("matrix B: %w", err)
	}
	result, err := operandOf(c, blas.NoTrans)
	if err != nil {
		return fmt.Errorf("matrix C: %w", err)
	}
	if err := checkSizes(left, right, result); err != nil {
		return err
	}

	if result.stored.Empty() {
		return nil
	}
	if alpha == 0 || left.stored.Empty() {
		scale(result.stored, dense.Widen(beta))
		return nil
	}
	if result.stored.Overlaps(left.stored) {
		return errors.New("matrix C overlaps A: the result needs memory of its own")
	}
	if result.stored.Overlaps(right.stored) {
		return errors.New("matrix C overlaps B: the result needs memory of its own")
	}

	// A row-major C is stored as its transpose, and Cᵀ = op(B)ᵀ·op(A)ᵀ.
	if c.RowMajor {
		left, right = right.transposed(), left.transposed()
	}
	return withoutPlainConj(multiply, dense.Gemm{
		Alpha: dense.Widen(alpha),
		Beta:  dense.Widen(beta),
		OpA:   left.op,
		OpB:   right.op,
		A:     left.stored,
		B:     right.stored,
		C:     result.stored,
	})
}

func checkSizes(a, b, c operand) error {
	aRows, aCols := a.dims()
	bRows, bCols := b.dims()
	cRows, cCols := c.dims()
	if aCols != bRows || aRows != cRows || bCols != cCols {
		return fmt.Errorf("sizes do not match: op(A) is %d×%d, op(B) is %d×%d and C is %d×%d", aRows, aCols, bRows, bCols, cRows, cCols)
	}
	return nil
}

// scale computes C = beta·C. With beta = 0 it does not read C.
func scale(c dense.View, beta complex128) {
	update := dense.Copy{Dst: c, Rows: []dense.Run{{Len: c.Rows}}, Cols: []dense.Run{{Len: c.Cols}}, Beta: beta}
	update.Part(0, 1)
}

// withoutPlainConj multiplies, with a conjugated copy in place of any input that
// is to be conjugated but not transposed. No BLAS has that op.
func withoutPlainConj(multiply func(dense.Gemm) error, g dense.Gemm) (err error) {
	var copyOfA, copyOfB mem.Region
	defer func() { err = errors.Join(err, copyOfA.Free(), copyOfB.Free()) }()
	if g.OpA == dense.Conj {
		g.OpA = dense.NoTrans
		g.A, copyOfA, err = conjugated(g.A)
		if err != nil {
			return err
		}
	}
	if g.OpB == dense.Conj {
		g.OpB = dense.NoTrans
		g.B, copyOfB, err = conjugated(g.B)
		if err != nil {
			return err
		}
	}
	return multiply(g)
}

// conjugated returns the conjugate of v, and the new memory that holds it.
func conjugated(v dense.View) (dense.View, mem.Region, error) {
	region, err := mem.Private(v.Bytes())
	if err != nil {
		return dense.View{}, mem.Region{}, fmt.Errorf("an operand with ConjTrans is copied unless it is stored in the same order as C: %w", err)
	}
	result := dense.View{Ptr: region.Ptr(), Rows: v.Rows, Cols: v.Cols, Stride: v.Rows, Kind: v.Kind}
	update := dense.Copy{Dst: result, Src: v, Rows: []dense.Run{{Len: v.Rows}}, Cols: []dense.Run{{Len: v.Cols}}, Op: dense.Conj, Alpha: 1}
	update.Part(0, 1)
	return result, region, nil
}
