package localtest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/gocosma/gocosma/internal/test/localtest"
	"github.com/gocosma/gocosma/layout"
)

type array = layout.Array[float64]

func TestCheckCatchesFaults(t *testing.T) {
	// Gonum is row-major, so it is given Cᵀ = Bᵀ·Aᵀ.
	thenSpoil := func(spoil func(a, b, c array)) localtest.Gemm[float64] {
		return func(tA, tB blas.Transpose, alpha float64, a, b array, beta float64, c array) error {
			gonum.Implementation{}.Dgemm(tB, tA, c.Cols, c.Rows, a.Cols, alpha, b.Data, b.Rows, a.Data, a.Rows, beta, c.Data, c.Rows)
			spoil(a, b, c)
			return nil
		}
	}
	assert.NoError(t, localtest.Plain[float64](3, 4, 5).Check(thenSpoil(func(_, _, _ array) {})))
	for complaint, spoil := range map[string]func(a, b, c array){
		"A.Data[1]":  func(a, _, _ array) { a.Data[1]++ },
		"B.Data[2]":  func(_, b, _ array) { b.Data[2]++ },
		"C.Data[11]": func(_, _, c array) { c.Data[11]++ },
	} {
		assert.ErrorContains(t, localtest.Plain[float64](3, 4, 5).Check(thenSpoil(spoil)), complaint)
	}
}
