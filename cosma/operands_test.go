package cosma_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/layout"
)

var slabs = layout.RowSlabs(4, 2, 2, 0) // rank 2 holds nothing

// wrapped returns a matrix in slabs, all of whose elements have one value.
func wrapped(ctx *cosma.Context, value float64) *cosma.Matrix[float64] {
	data := make([]float64, 8)
	for i := range data {
		data[i] = value
	}
	return cosma.Wrap(ctx, slabs, layout.Array[float64]{Data: data})
}

func allocated(t *testing.T, ctx *cosma.Context, value float64) *cosma.Matrix[float64] {
	m, err := cosma.NewMatrix[float64](ctx, slabs)
	require.NoError(t, err)
	require.NoError(t, m.Fill(func(int, int) float64 { return value }))
	return m
}

// onRank returns one matrix on a rank, and another on all others.
func onRank(ctx *cosma.Context, rank int, there, elsewhere *cosma.Matrix[float64]) *cosma.Matrix[float64] {
	if ctx.Rank() == rank {
		return there
	}
	return elsewhere
}

func assertAll(t *testing.T, m *cosma.Matrix[float64], want float64) {
	t.Helper()
	for block := range m.Blocks() {
		for i := range block.Rows {
			for j := range block.Cols {
				assert.Equal(t, want, block.At(i, j))
			}
		}
	}
}

func TestDifferentMatricesOfOneLayoutAreRefused(t *testing.T) {
	const want = "ranks disagree in Multiply: rank 1 passes another matrix for A than rank 0 does"
	t.Run("allocated", func(t *testing.T) {
		eachRank(t, 3, onCPU, func(ctx *cosma.Context) {
			a, other, c := allocated(t, ctx, 1), allocated(t, ctx, 2), allocated(t, ctx, 7)
			assert.EqualError(t, cosma.Gemm(ctx, 1, onRank(ctx, 1, other, a), a, 0, c), want)
			assert.EqualError(t, cosma.Gemm(ctx, 1, onRank(ctx, 1, wrapped(ctx, 2), a), a, 0, c), want)
			assert.ErrorContains(t, cosma.Redistribute(ctx, 1, a, 0, onRank(ctx, 1, other, c)), "another matrix for B")
			assertAll(t, c, 7)
			assert.NoError(t, cosma.Gemm(ctx, 1, a, other, 0, c))
			assertAll(t, c, 8)
		})
	})
	t.Run("native", func(t *testing.T) {
		eachRank(t, 4, onCPU, func(ctx *cosma.Context) {
			plan, a, b, c := native[float64](t, ctx, 300, 300, 300)
			other, _, _, err := plan.NewMatrices()
			require.NoError(t, err)
			assert.EqualError(t, plan.Multiply(1, onRank(ctx, 1, other, a), b, 0, c), want)
		})
	})
	t.Run("wrapped, once they have been used", func(t *testing.T) {
		eachRank(t, 3, onCPU, func(ctx *cosma.Context) {
			a, b, c := wrapped(ctx, 1), wrapped(ctx, 2), wrapped(ctx, 0)
			require.NoError(t, cosma.Gemm(ctx, 1, a, b, 0, c))
			assert.EqualError(t, cosma.Gemm(ctx, 1, onRank(ctx, 1, b, a), b, 0, c), want+" (if these arrays do make one matrix, wrap them anew)")
			assertAll(t, c, 8)
		})
	})
}

func TestGoroutinesThatTakeTurnsInDifferentOrdersAreRefused(t *testing.T) {
	eachRank(t, 3, onCPU, func(ctx *cosma.Context) {
		var turns []func() error
		for _, value := range []float64{1, 2} {
			a, c := allocated(t, ctx, value), allocated(t, ctx, 0)
			turns = append(turns, func() error { return cosma.Gemm(ctx, 1, a, a, 0, c) })
		}
		for turn := range turns {
			result := make(chan error)
			go func() { result <- turns[(turn+ctx.Rank())%2]() }()
			assert.ErrorContains(t, <-result, "passes another matrix")
		}
	})
}

func TestRanksMayWrapInTheirOwnWays(t *testing.T) {
	eachRank(t, 3, onCPU, func(ctx *cosma.Context) {
		multiply := func(alpha float64, a, b *cosma.Matrix[float64], want float64) {
			t.Helper()
			c := wrapped(ctx, -1)
			assert.NoError(t, cosma.Gemm(ctx, alpha, a, b, 0, c))
			assertAll(t, c, want)
		}
		var a, b *cosma.Matrix[float64]
		if ctx.Rank() == 0 { // in another order
			b, a = wrapped(ctx, 2), wrapped(ctx, 1)
		} else {
			a, b = wrapped(ctx, 1), wrapped(ctx, 2)
		}
		multiply(1, a, b, 8)

		spare := wrapped(ctx, 1) // rank 1 goes back and forth between two arrays
		for range 2 {
			multiply(1, onRank(ctx, 1, spare, a), b, 8)
			multiply(1, a, b, 8)
		}
		multiply(1, onRank(ctx, 2, b, a), b, 8) // rank 2 holds nothing
		multiply(0, onRank(ctx, 1, b, a), b, 0) // A is not read

		square := wrapped(ctx, 3)
		again := onRank(ctx, 1, wrapped(ctx, 3), square)
		multiply(1, square, again, 36)
		multiply(1, square, again, 36)
	})
}

func TestRanksMayCycleThroughDifferentNumbersOfArrays(t *testing.T) {
	eachRank(t, 3, onCPU, func(ctx *cosma.Context) {
		var ring []*cosma.Matrix[float64]
		for range 2 + ctx.Rank() {
			ring = append(ring, wrapped(ctx, 1))
		}
		b, c := wrapped(ctx, 2), wrapped(ctx, 0)
		for step := range 12 {
			assert.NoError(t, cosma.Gemm(ctx, 1, ring[step%len(ring)], b, 0, c))
			assertAll(t, c, 8)
		}
	})
}

func TestRanksMayCloseMatricesInTheirOwnOrder(t *testing.T) {
	eachRank(t, 3, onCPU, func(ctx *cosma.Context) {
		a, b := allocated(t, ctx, 1), allocated(t, ctx, 2)
		assert.NoError(t, onRank(ctx, 1, b, a).Close())
		assert.ErrorContains(t, cosma.Gemm(ctx, 1, a, a, 0, wrapped(ctx, 0)), "the matrix was closed")
		assert.NoError(t, onRank(ctx, 1, a, b).Close())
	})
}

// quarters cuts a 4×4 array into the blocks that a rank owns, with the given stride.
func quarters(ctx *cosma.Context, data []float64, stride int, owners ...int) *cosma.Matrix[float64] {
	var local []layout.Array[float64]
	for block, owner := range owners {
		row, col := block/2*2, block%2*2
		if owner == ctx.Rank() {
			local = append(local, layout.Array[float64]{Data: data[row+4*col:], Stride: stride})
		}
	}
	splits := []int{0, 2, 4}
	return cosma.Wrap(ctx, layout.Grid{RowSplits: splits, ColSplits: splits, Owners: owners}, local...)
}

func TestBlocksOfAResultMustNotOverlap(t *testing.T) {
	for name, owners := range map[string][]int{"on one rank": {0, 0, 0, 0}, "between goroutine ranks": {0, 1, 1, 0}} {
		t.Run(name, func(t *testing.T) {
			data := make([]float64, 16)
			eachRank(t, 3, onCPU, func(ctx *cosma.Context) {
				a := wrapped(ctx, 1)
				forgotten := quarters(ctx, data, 0, owners...)
				for range 2 {
					err := cosma.Gemm(ctx, 1, a, a, 0, forgotten)
					assert.ErrorContains(t, err, "C: blocks (0, 0) and (1, 0) overlap in memory: blocks that are cut from one array need its Stride")
					assert.ErrorContains(t, cosma.Redistribute(ctx, 1, a, 0, forgotten), "B: blocks")
				}
				assert.NoError(t, cosma.Gemm(ctx, 1, forgotten, a, 0, wrapped(ctx, 0)), "an input may overlap itself")
				assert.NoError(t, cosma.Gemm(ctx, 1, a.Sub(0, 0, 2, 4), a, 0, forgotten.Sub(0, 0, 2, 4)), "these two blocks are distinct")

				c := quarters(ctx, data, 4, owners...)
				assert.NoError(t, cosma.Gemm(ctx, 2, a, a, 0, c))
				assertAll(t, c, 8)
			})
		})
	}
}

func TestTheCopiesOfAReplicatedResultMustNotOverlap(t *testing.T) {
	replicated := layout.BlockCyclic{Rows: 4, Cols: 4, BlockRows: 4, BlockCols: 4, GridRows: 1, GridCols: 3, SourceCol: -1}
	common := make([]float64, 16)
	eachRank(t, 3, onCPU, func(ctx *cosma.Context) {
		a := wrapped(ctx, 1)
		c := cosma.Wrap(ctx, replicated, layout.Array[float64]{Data: common})
		assert.ErrorContains(t, cosma.Gemm(ctx, 1, a, a, 2, c), "C: the copies of block (0, 0) on ranks 0 and 1 overlap in memory")
		c = cosma.Wrap(ctx, replicated, layout.Array[float64]{Data: make([]float64, 16)})
		assert.NoError(t, cosma.Gemm(ctx, 1, a, a, 2, c))
		assertAll(t, c, 4)
	})
}
