package layout_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/cblas64"
	"gonum.org/v1/gonum/mat"

	"github.com/gocosma/gocosma/layout"
)

func TestLocalDims(t *testing.T) {
	// Rows go 3, 2, 2, 2 to grid rows 1, 0, 1, 0.
	l := layout.BlockCyclic{
		Rows: 9, Cols: 5, BlockRows: 2, BlockCols: 2, FirstRows: 3, GridRows: 2, GridCols: 2,
		SourceRow: 1, SourceCol: layout.Replicated, Ranks: []int{4, 3, 1, 0},
	}
	for rank, want := range [][2]int{{5, 5}, {5, 5}, {0, 0}, {4, 5}, {4, 5}} {
		rows, cols := l.LocalDims(rank)
		assert.Equal(t, want, [2]int{rows, cols}, rank)
	}
	rows, _ := layout.BlockCyclic{}.LocalDims(0)
	assert.Zero(t, rows)
}

func TestGonumGoesInAndComesOut(t *testing.T) {
	whole := mat.NewDense(3, 3, []float64{1, 2, 3, 4, 5, 6, 7, 8, 9})
	part := layout.FromDense(whole.Slice(1, 3, 0, 2).(*mat.Dense))
	part.Set(1, 0, -7)
	layout.ToDense(part).Set(0, 1, -5)
	assert.Equal(t, []float64{1, 2, 3, 4, -5, 6, -7, 8, 9}, whole.RawMatrix().Data, "both are views")

	z := mat.NewCDense(1, 2, []complex128{1i, 2})
	assert.True(t, mat.CEqual(z, layout.ToCDense(layout.FromCDense(z))))
	c := cblas64.General{Rows: 2, Cols: 1, Stride: 2, Data: []complex64{1i, 0, 2}}
	assert.Equal(t, c, layout.ToCblas64(layout.FromCblas64(c)))

	s := blas32.General{Rows: 2, Cols: 3, Stride: 3, Data: []float32{1, 2, 3, 4, 5, 6}}
	assert.Equal(t, s, layout.ToBlas32(layout.Array[float32]{Rows: 2, Cols: 3, Data: []float32{1, 4, 2, 5, 3, 6}}))
	assert.Equal(t, float32(4), layout.FromBlas32(s).At(1, 0))
}

func TestEvenSlabsAndCopies(t *testing.T) {
	assert.Equal(t, layout.RowSlabs(5, 3, 3, 2, 2), layout.EvenRowSlabs(10, 5, 4))
	assert.Equal(t, layout.ColSlabs(5, 1, 1, 0), layout.EvenColSlabs(5, 2, 3))
	assert.NoError(t, layout.Check(layout.Replicate(0, 0, 3), 3))
	for rank := range 3 {
		rows, cols := layout.Replicate(7, 2, 3).LocalDims(rank)
		assert.Equal(t, []int{7, 2}, []int{rows, cols})
	}
	for _, ranks := range []int{-1, 0, 4, 1 << 40} {
		assert.Error(t, layout.Check(layout.EvenRowSlabs(10, 5, ranks), 3))
		assert.Error(t, layout.Check(layout.Replicate(10, 5, ranks), 3))
	}
	assert.Error(t, layout.Check(layout.EvenRowSlabs(-10, 5, 3), 3))
}

func TestRealParts(t *testing.T) {
	assert.Equal(t, 1.5, layout.Real[complex64](1.5-2i))
	assert.Equal(t, complex64(1.5), layout.FromReal[complex64](1.5))
	assert.Equal(t, float32(0.1), layout.FromReal[float32](0.1))
}
