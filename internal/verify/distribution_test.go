package verify

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat"

	"github.com/gocosma/gocosma/internal/dense"
)

func drawn[T dense.Scalar](d Distribution, size int, order order) matrix[T] {
	m := matrix[T]{rows: size, cols: size, order: order, data: make([]T, size*size)}
	FillWith(m.blocks(0, 1), d.Random(1))
	return m
}

func TestNormalElementsHaveNormalMoments(t *testing.T) {
	var re, im []float64
	for _, z := range drawn[complex128](Normal, 300, colMajor).data {
		re = append(re, real(z))
		im = append(im, imag(z))
	}
	for _, part := range [][]float64{re, im} {
		assert.InDelta(t, 0, stat.Mean(part, nil), 0.02)
		assert.InDelta(t, 1, stat.Variance(part, nil), 0.02)
		assert.InDelta(t, 0, stat.ExKurtosis(part, nil), 0.1)
	}
	assert.InDelta(t, 0, stat.Correlation(re, im, nil), 0.02)
	assert.InDelta(t, 0, stat.Correlation(re[1:], re[:len(re)-1], nil), 0.02)
	assert.InDelta(t, 0, stat.Correlation(re[1:], im[:len(im)-1], nil), 0.02)
}

func TestDecayingElementsFallFromTheDiagonal(t *testing.T) {
	uniform := drawn[float64](Uniform, 210, colMajor)
	decaying := drawn[float64](Decaying, 210, colMajor)
	assert.Equal(t, *uniform.at(7, 7), *decaying.at(7, 7))
	assert.InEpsilon(t, *uniform.at(105, 5)/math.E, *decaying.at(105, 5), 1e-14)
	assert.InEpsilon(t, *uniform.at(5, 205)*math.Exp(-2), *decaying.at(5, 205), 1e-14)
}

func TestElementsDependOnlyOnTheirPlace(t *testing.T) {
	const size = 20
	for _, d := range []Distribution{Normal, Decaying} {
		byRows := drawn[complex64](d, size, rowMajor)
		byColumns := drawn[complex64](d, size, colMajor)
		for i := range size {
			for j := range size {
				assert.Equal(t, *byRows.at(i, j), *byColumns.at(i, j))
			}
		}
	}
}
