package cpu_test

import (
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/backend/cpu"
	"github.com/gocosma/gocosma/internal/dense"
)

// checkTriangle compares with the sums written out. Small integers make them exact.
func checkTriangle[T dense.Scalar](t *testing.T, library *cpu.BLAS, op, mirror dense.Op, triangle dense.Triangle) {
	const n, k, alpha = 131, 9, -2
	random := rand.New(rand.NewPCG(1, 2))
	a := make([]T, n*k)
	for i := range a {
		a[i] = dense.Narrow[T](complex(float64(random.IntN(9)-4), float64(random.IntN(9)-4)))
	}
	c := slices.Repeat([]T{dense.Narrow[T](cmplx.NaN())}, n*n)
	rows, cols := dense.Orient(op, n, k)
	viewOfA := dense.ViewOf(a, rows, cols, rows)
	g := dense.Gemm{Alpha: alpha, OpA: op, A: viewOfA, OpB: op ^ mirror, B: viewOfA, C: dense.ViewOf(c, n, n, n)}
	require.NoError(t, library.MultiplyTriangle(g, triangle))

	conjugateIf := func(op dense.Op, x complex128) complex128 {
		if op.Conjugates() {
			return cmplx.Conj(x)
		}
		return x
	}
	element := func(i, l int) complex128 {
		row, col := dense.Orient(op, i, l)
		return conjugateIf(op, dense.Widen(a[row+col*rows]))
	}
	var got, want []complex128
	for j := range n {
		for i := range n {
			if i != j && (i < j) != (triangle == dense.Upper) {
				continue
			}
			var sum complex128
			for l := range k {
				sum += element(i, l) * conjugateIf(mirror, element(j, l))
			}
			got = append(got, dense.Widen(c[i+j*n]))
			want = append(want, alpha*sum)
		}
	}
	require.True(t, slices.Equal(want, got), "%T, op %d, mirror %d, triangle %d", c, op, mirror, triangle)
}

func TestMultiplyTriangle(t *testing.T) {
	onBoth(t, func(t *testing.T, library *cpu.BLAS) {
		for _, limit := range []int{1000, 50} {
			library.SetLimit(limit)
			for _, triangle := range []dense.Triangle{dense.Lower, dense.Upper} {
				for _, op := range []dense.Op{dense.NoTrans, dense.Trans} {
					checkTriangle[float32](t, library, op, dense.Trans, triangle)
					checkTriangle[float64](t, library, op, dense.Trans, triangle)
					checkTriangle[complex64](t, library, op, dense.Trans, triangle)
					checkTriangle[complex128](t, library, op, dense.Trans, triangle)
				}
				for _, op := range []dense.Op{dense.NoTrans, dense.ConjTrans} {
					checkTriangle[complex64](t, library, op, dense.ConjTrans, triangle)
					checkTriangle[complex128](t, library, op, dense.ConjTrans, triangle)
				}
			}
		}
	})
}
