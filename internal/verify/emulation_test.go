package verify

import (
	"math"
	"math/cmplx"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/dense"
)

// checkOffBy checks a product whose every element is off by a multiple of emulation's bound.
func checkOffBy[T dense.Scalar](multiple, unit float64, arithmetic Arithmetic) error {
	const m, n, k = 3, 2, 10_000
	a := filled[T](dense.NoTrans, m, k, colMajor, 1)
	b := filled[T](dense.NoTrans, k, n, colMajor, 2)
	c := filled[T](dense.NoTrans, m, n, colMajor, 3)
	for i := range m {
		for j := range n {
			var sum complex128
			var size float64
			for l := range k {
				term := dense.Widen(*a.at(i, l)) * dense.Widen(*b.at(l, j))
				sum += term
				size += cmplx.Abs(term)
			}
			bound := 2 * math.Sqrt(k) * unit * size
			*c.at(i, j) = dense.Narrow[T](sum + complex(multiple*bound, 0))
		}
	}
	return comm.Run(1, func(world comm.Comm) error {
		return Check(world, Product{
			M: m, N: n, K: k,
			Kind:       dense.KindOf[T](),
			Alpha:      1,
			A:          Random(1),
			B:          Random(2),
			C:          Stored(c.blocks(0, 1)),
			Arithmetic: arithmetic,
		})
	})
}

func testEmulatedBound[T dense.Scalar](t *testing.T, unit float64) {
	assert.NoError(t, checkOffBy[T](1, unit, Emulated))
	assert.ErrorContains(t, checkOffBy[T](3, unit, Emulated), "wrong result")
	assert.ErrorContains(t, checkOffBy[T](1, unit, Native), "wrong result")
}

func TestOnlyAnEmulatedProductMayReachItsBound(t *testing.T) {
	testEmulatedBound[float32](t, 0x1p-24)
	testEmulatedBound[float64](t, 0x1p-53)
	testEmulatedBound[complex64](t, 0x1p-24)
	testEmulatedBound[complex128](t, 0x1p-53)
}
