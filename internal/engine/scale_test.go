package engine_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/deal"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/placement"
	"github.com/gocosma/gocosma/internal/tiling"
	"github.com/gocosma/gocosma/layout"
	"github.com/gocosma/gocosma/strategy"
)

func whole(d *engine.Distribution) engine.Operand {
	return engine.Operand{Dist: d, Rows: d.Rows.Len, Cols: d.Cols.Len}
}

// apart returns ranks that are each on their own node.
func apart(n int) (ranks []int, cluster engine.Cluster) {
	for rank := range n {
		ranks = append(ranks, rank)
	}
	return ranks, engine.Cluster{Nodes: ranks}
}

func evenly(t *testing.T, size, ranks int, steps string) (strategy.Strategy, *engine.Assignment) {
	s, err := strategy.New(strategy.Problem{M: size, N: size, K: size, Ranks: ranks, Steps: steps})
	require.NoError(t, err)
	return s, &engine.Assignment{Grid: dense.MNK(s.Grid), Steps: dense.MNK(s.Sequential), Ranks: placement.Ranks(s)}
}

// assertBalanced checks a sample of ranks against the mean. No rank may send
// much more than that, overall or in one round.
func assertBalanced(t *testing.T, p *engine.Product, a *engine.Assignment, cluster engine.Cluster, words float64) {
	rounds, peers := a.Steps.Volume(), a.Grid.M+a.Grid.N+a.Grid.K
	brick := tiling.Brick{Size: p.Size().Over(a.Grid), ElementSize: 8, MovesA: true, MovesB: true, MovesC: a.Grid.K > 1}
	tile := brick.Size.Over(a.Steps)
	oneRound := float64(tile.K*(tile.M+tile.N) + min(a.Grid.K-1, 1)*tile.M*tile.N)
	for i := range 8 {
		s := engine.Compile(p, a, cluster, a.Ranks[i*(len(a.Ranks)-1)/7], true)
		assert.InEpsilon(t, 8*words, s.Sent, 0.05)
		assert.InEpsilon(t, 8*words, s.Received, 0.05)
		assert.LessOrEqual(t, s.Messages, rounds*peers)
		assert.LessOrEqual(t, s.Len(), 4*rounds*peers)
		assert.LessOrEqual(t, float64(s.Workspace[engine.Private]), 1.02*brick.Buffers(a.Steps))
		assert.LessOrEqual(t, float64(s.LargestRound()), 1.1*8*oneRound)
	}
}

func TestTheBusiestOfManyRanks(t *testing.T) {
	const size = 1 << 17
	for _, ranks := range []int{4096, 65536} {
		all, cluster := apart(ranks)
		for _, steps := range []string{"", "sm2,sn3"} {
			t.Run(fmt.Sprint(ranks, " native ", steps), func(t *testing.T) {
				s, a := evenly(t, size, ranks, steps)
				d := engine.Native(size, size, size, a, nil, cluster)
				assertBalanced(t, &engine.Product{Kind: dense.Float64, A: whole(d[0]), B: whole(d[1]), C: whole(d[2])}, a, cluster, s.Words)
			})
		}
		t.Run(fmt.Sprint(ranks, " update in blocks of 1×1"), func(t *testing.T) {
			side := map[int]int{4096: 64, 65536: 256}[ranks]
			cyclic := func(rows, cols int) engine.Operand {
				d, err := deal.BlockCyclic{Rows: rows, Cols: cols, BlockRows: 1, BlockCols: 1, GridRows: side, GridCols: side}.Distribution(ranks)
				require.NoError(t, err)
				return whole(d)
			}
			p := &engine.Product{Kind: dense.Float64, A: cyclic(size, 1024), B: cyclic(1024, size), C: cyclic(size, size)}
			s, err := strategy.New(strategy.Problem{M: size, N: size, K: 1024, Ranks: ranks})
			require.NoError(t, err)
			a, estimate := engine.Choose(p, &engine.Assignment{Grid: dense.MNK(s.Grid), Ranks: placement.Ranks(s)}, all, cluster, 1)
			require.Zero(t, estimate.Words[2], "C stays where it lies")
			a.Steps = dense.MNK{M: 1, N: 1, K: 2}
			assertBalanced(t, p, a, cluster, (estimate.Words[0]+estimate.Words[1])/float64(ranks))
		})
	}
}

func TestALoneOwnerSendsEachElementOnce(t *testing.T) {
	const size, ranks = 1 << 15, 4096
	_, cluster := apart(ranks)
	_, a := evenly(t, size, ranks, "")
	d, err := deal.Grid(layout.Single(size, size, 7)).Distribution(ranks)
	require.NoError(t, err)
	native := engine.Native(size, size, size, a, nil, cluster)
	p := &engine.Product{Kind: dense.Float64, A: whole(d), B: whole(d), C: whole(native[2])}
	block := 8 * size / 16 * size / 16
	assert.LessOrEqual(t, engine.Compile(p, a, cluster, 7, true).Sent, 2*8*size*size+5*block)
	for _, rank := range []int{0, 1, 1000, 4095} {
		assert.LessOrEqual(t, engine.Compile(p, a, cluster, rank, true).Sent, 5*block, "two blocks each of A and B, and its C")
	}
}
