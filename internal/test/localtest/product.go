// Package localtest holds the tests that packages blas and gpu share. It uses
// only what their users can: arrays and a triple loop.
package localtest

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/layout"
)

// Gemm is the product that is tested.
type Gemm[T layout.Scalar] func(tA, tB blas.Transpose, alpha T, a, b layout.Array[T], beta T, c layout.Array[T]) error

// Product is the arguments of a call. Its data are small integers, so the result is exact.
type Product[T layout.Scalar] struct {
	TA, TB      blas.Transpose
	Alpha, Beta T
	A, B, C     layout.Array[T]
}

// Plain returns an m×n×k product of column-major arrays without gaps.
func Plain[T layout.Scalar](m, n, k int) Product[T] {
	r := rand.New(rand.NewPCG(uint64(m), uint64(n*k)))
	return Product[T]{
		TA:    blas.NoTrans,
		TB:    blas.NoTrans,
		Alpha: scalar[T](2 - 1i),
		Beta:  scalar[T](-3 + 2i),
		A:     randomArray[T](r, m, k, storage{}),
		B:     randomArray[T](r, k, n, storage{}),
		C:     randomArray[T](r, m, n, storage{}),
	}
}

// Run calls gemm.
func (p Product[T]) Run(gemm Gemm[T]) error { return gemm(p.TA, p.TB, p.Alpha, p.A, p.B, p.Beta, p.C) }

// Check calls gemm, and reports an error of it, a wrong result or any other change.
func (p Product[T]) Check(gemm Gemm[T]) error {
	oldA := slices.Clone(p.A.Data)
	oldB := slices.Clone(p.B.Data)
	want := p.tripleLoop()
	if err := p.Run(gemm); err != nil {
		return err
	}
	if err := compare("C", p.C.Data, want); err != nil {
		return err
	}
	if err := compare("A", p.A.Data, oldA); err != nil {
		return err
	}
	return compare("B", p.B.Data, oldB)
}

// tripleLoop returns what C's slice should become.
func (p Product[T]) tripleLoop() []T {
	want := p.C
	want.Data = slices.Clone(p.C.Data)
	k := p.A.Rows
	if p.TA == blas.NoTrans {
		k = p.A.Cols
	}
	for i := range want.Rows {
		for j := range want.Cols {
			var sum T
			if p.Alpha != 0 {
				for l := range k {
					sum += p.Alpha * at(p.A, p.TA, i, l) * at(p.B, p.TB, l, j)
				}
			}
			if p.Beta != 0 {
				sum += p.Beta * want.At(i, j)
			}
			want.Set(i, j, sum)
		}
	}
	return want.Data
}

// at returns element (i, j) of op(a).
func at[T layout.Scalar](a layout.Array[T], t blas.Transpose, i, j int) T {
	switch t {
	case blas.Trans:
		return a.At(j, i)
	case blas.ConjTrans:
		return scalar[T](cmplx.Conj(dense.Widen(a.At(j, i))))
	}
	return a.At(i, j)
}

// compare finds the first difference. NaN equals NaN.
func compare[T layout.Scalar](name string, got, want []T) error {
	isNaN := func(x T) bool { return cmplx.IsNaN(dense.Widen(x)) }
	for i := range want {
		if got[i] != want[i] && !(isNaN(got[i]) && isNaN(want[i])) {
			return fmt.Errorf("%s.Data[%d] is %v, want %v", name, i, got[i], want[i])
		}
	}
	return nil
}

// scalar drops the imaginary part for a real type.
func scalar[T layout.Scalar](z complex128) T { return dense.Narrow[T](z) }

func fillWithNaN[T layout.Scalar](data []T) {
	for i := range data {
		data[i] = scalar[T](complex(math.NaN(), math.NaN()))
	}
}

// storage says how an array lies in its slice.
type storage struct {
	rowMajor bool
	gap      int // between columns, or rows; without one, Stride is left 0
}

// randomArray returns an array whose slice has NaN in its gaps, and ends with its last element.
func randomArray[T layout.Scalar](r *rand.Rand, rows, cols int, s storage) layout.Array[T] {
	a := layout.Array[T]{Rows: rows, Cols: cols, RowMajor: s.rowMajor}
	length, lines := rows, cols
	if s.rowMajor {
		length, lines = cols, rows
	}
	if s.gap > 0 {
		a.Stride = length + s.gap
	}
	if rows > 0 && cols > 0 {
		a.Data = make([]T, lines*(length+s.gap)-s.gap)
	}
	fillWithNaN(a.Data)
	for i := range rows {
		for j := range cols {
			a.Set(i, j, scalar[T](complex(float64(r.IntN(9)-4), float64(r.IntN(9)-4))))
		}
	}
	return a
}
