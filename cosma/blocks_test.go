package cosma_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/test/cases"
	"github.com/gocosma/gocosma/layout"
)

// fineGrid returns a layout of blocks with 0 to 3 rows and columns, and random owners.
func fineGrid(random *rand.Rand, rows, cols, ranks int) layout.Grid {
	splits := func(length int) []int {
		list := []int{0}
		for at := 0; at < length; {
			at = min(length, at+random.IntN(4))
			list = append(list, at)
		}
		return list
	}
	g := layout.Grid{RowSplits: splits(rows), ColSplits: splits(cols)}
	for range (len(g.RowSplits) - 1) * (len(g.ColSplits) - 1) {
		g.Owners = append(g.Owners, random.IntN(ranks))
	}
	return g
}

func randomOperand(random *rand.Rand, rows, cols int, layoutOf func(rows, cols int) layout.Layout) cases.Operand {
	op := []dense.Op{dense.NoTrans, dense.Trans, dense.ConjTrans}[random.IntN(3)]
	return cases.Operand{Layout: layoutOf(dense.Orient(op, rows, cols)), Op: op, RowMajor: random.IntN(2) == 0}
}

func TestProductsOfManySmallBlocks(t *testing.T) {
	const ranks = 4
	random := rand.New(rand.NewPCG(1, 1))
	layoutOf := func(rows, cols int) layout.Layout {
		if random.IntN(4) == 0 {
			return layout.BlockCyclic{Rows: rows, Cols: cols, BlockRows: 5, BlockCols: 2, GridRows: 2, GridCols: 2}
		}
		return fineGrid(random, rows, cols, ranks)
	}
	for range 30 {
		c := cases.Case{Kind: dense.Complex128, M: 41, N: 53, K: 67, Alpha: 2i, Beta: 3, NoSharing: random.IntN(2) == 0}
		c.Steps = []string{"pm2,pn2,sm3,sn2,sk5", "pk4,sk3,sn7", "pn2,pk2,sm20,sk2"}[random.IntN(3)]
		c.A = randomOperand(random, c.M, c.K, layoutOf)
		c.B = randomOperand(random, c.K, c.N, layoutOf)
		c.C = randomOperand(random, c.M, c.N, layoutOf)
		runCase(t, c, ranks, onCPU...)
	}
}

func TestProductsAlongCountlessUnalignedBlocks(t *testing.T) {
	const ranks, long = 4, 100_003
	random := rand.New(rand.NewPCG(2, 2))
	layoutOf := func(rows, cols int) layout.Layout {
		if random.IntN(4) == 0 {
			return layout.Single(rows, cols, random.IntN(ranks))
		}
		return layout.BlockCyclic{Rows: rows, Cols: cols, BlockRows: 1 + random.IntN(3), BlockCols: 1 + random.IntN(3), GridRows: 2, GridCols: 2}
	}
	for trial := range 6 {
		size := dense.MNK{M: 2, N: 3, K: 2}.With(dense.Dim(trial%3), long)
		c := cases.Case{Kind: dense.Float64, M: size.M, N: size.N, K: size.K, Alpha: 2, Beta: 3, NoSharing: trial%2 == 0}
		c.A = randomOperand(random, c.M, c.K, layoutOf)
		c.B = randomOperand(random, c.K, c.N, layoutOf)
		c.C = randomOperand(random, c.M, c.N, layoutOf)
		runCase(t, c, ranks, onCPU...)
	}
}

func TestManySmallBlocksAreRedistributedInRounds(t *testing.T) {
	const ranks, rows, cols = 4, 90, 70
	random := rand.New(rand.NewPCG(3, 3))
	from, to := fineGrid(random, cols+2, rows+1, ranks), fineGrid(random, rows, cols, ranks)
	element := func(i, j int) float64 { return float64(1000*i + j) }
	const limit = 3 * 8 * rows * cols / ranks // one and a half times a rank's share
	eachRank(t, ranks, cpuWith(cosma.WithMemory(limit)), func(ctx *cosma.Context) {
		a, b := matrix[float64](t, ctx, from), matrix[float64](t, ctx, to)
		require.NoError(t, a.Fill(element))
		require.NoError(t, cosma.Redistribute(ctx, 1, a.Sub(2, 1, cols, rows).T(), 0, b))
		for block := range b.Blocks() {
			for n := range block.Rows * block.Cols {
				i, j := n%block.Rows, n/block.Rows
				assert.Equal(t, element(block.Col+j+2, block.Row+i+1), block.At(i, j))
			}
		}
	})
}
