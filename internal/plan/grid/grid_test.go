package grid_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/plan/cost"
	"github.com/gocosma/gocosma/internal/plan/grid"
)

// The search is tested through its public face, package strategy, which does not show the ranks.

var model = cost.New(cost.Machine{Overlap: true}, dense.Float64)

func TestEveryBrickHasARankOfItsOwn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		p := grid.Problem{ElementSize: 8, Model: model, SharedMemory: random.IntN(2) == 0}
		p.Size = dense.MNK{M: 1 + random.IntN(9999), N: 1 + random.IntN(9999), K: 1 + random.IntN(9999)}
		unit := 1 + random.IntN(4)
		for range 1 + random.IntN(6) {
			onNode := unit * (1 + random.IntN(3))
			p.Nodes = append(p.Nodes, onNode)
			p.Ranks += onNode
		}
		if p.Ranks > 1 && p.Size.K > 1 && random.IntN(3) == 0 {
			p.Prefix = "pk2"
		}
		division, err := grid.Divide(p)
		require.NoError(t, err)
		ranks := slices.Compact(slices.Sorted(slices.Values(division.Ranks())))
		assert.Len(t, ranks, division.Grid.Volume(), p)
		assert.Less(t, slices.Max(ranks), p.Ranks, p)
	}
}

func TestTheBricksOfANodeMakeACube(t *testing.T) {
	const n = 16384
	division, err := grid.Divide(grid.Problem{
		Size: dense.MNK{M: n, N: n, K: n}, ElementSize: 8, Model: model, Ranks: 64, Nodes: slices.Repeat([]int{8}, 8), Prefix: "pm4,pn4,pk4",
	})
	require.NoError(t, err)
	octantOf := map[int]dense.MNK{}
	for i, rank := range division.Ranks() {
		brick := division.Grid.Position(i)
		octant := dense.MNK{M: brick.M / 2, N: brick.N / 2, K: brick.K / 2}
		node := rank / 8
		if _, seen := octantOf[node]; !seen {
			octantOf[node] = octant
		}
		assert.Equal(t, octantOf[node], octant, "rank %d", rank)
	}
}
