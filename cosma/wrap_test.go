package cosma_test

import (
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	untyped "github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/internal/test/traffic"
	"github.com/gocosma/gocosma/layout"
)

// bytesPerRun returns what a call of f allocates, after the first.
func bytesPerRun(f func()) float64 {
	const runs = 1000
	f()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range runs {
		f()
	}
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc-before.TotalAlloc) / runs
}

// bytesOfWrap returns what a repeated Wrap allocates on a square grid, by the kind of layout.
func bytesOfWrap(t *testing.T, side int) map[string]float64 {
	ranks := side * side
	cyclic := layout.BlockCyclic{Rows: 2 * side, Cols: 2 * side, BlockRows: 1, BlockCols: 1, GridRows: side, GridCols: side}
	slabs := layout.RowSlabs(2, slices.Repeat([]int{2}, ranks)...)
	listed := cyclic
	listed.Ranks = slabs.Owners
	layouts := map[string]layout.Layout{"block-cyclic": cyclic, "row-major": cyclic, "with Ranks": listed, "grid": slabs}

	bytes := map[string]float64{}
	var ready, measured sync.WaitGroup
	ready.Add(ranks)
	measured.Add(1)
	eachRank(t, ranks, onCPU, func(ctx *cosma.Context) {
		ready.Done()
		defer measured.Wait()
		if ctx.Rank() > 0 {
			return
		}
		defer measured.Done()
		ready.Wait()
		for name, l := range layouts {
			local := layout.Array[float64]{Data: make([]float64, 4), RowMajor: name == "row-major"}
			require.NoError(t, cosma.Wrap(ctx, l, local).Err())
			bytes[name] = bytesPerRun(func() { cosma.Wrap(ctx, l, local) })
		}
	})
	t.Logf("%d ranks: %v", ranks, bytes)
	return bytes
}

func TestARepeatedWrapAllocatesTheSameOnAnyNumberOfRanks(t *testing.T) {
	assert.InDeltaMapValues(t, bytesOfWrap(t, 8), bytesOfWrap(t, 32), 64)
}

func TestWrapSeesAChangeToALayoutsLists(t *testing.T) {
	eachRank(t, 2, onCPU, func(ctx *cosma.Context) {
		ranks := []int{0, 1}
		for _, l := range []layout.Layout{
			layout.BlockCyclic{Rows: 2, Cols: 1, BlockRows: 1, BlockCols: 1, GridRows: 2, GridCols: 1, Ranks: ranks},
			&layout.Grid{RowSplits: []int{0, 1, 2}, ColSplits: []int{0, 1}, Owners: ranks},
		} {
			for range 3 {
				m := cosma.Wrap(ctx, l, layout.Array[float64]{Data: []float64{float64(ctx.Rank())}})
				want := []float64{float64(ranks[0]), float64(ranks[1])}
				slices.Reverse(ranks) // which must not reach the matrix that exists
				whole, err := m.Gather(0)
				if assert.NoError(t, err) && ctx.Rank() == 0 {
					assert.Equal(t, want, whole.Data)
				}
			}
		}
	})
}

// bytesOfDropInCall returns what a rank allocates, on average, to wrap three operands
// as the drop-in does and to repeat their product.
func bytesOfDropInCall(t *testing.T, side int) float64 {
	const runs, n = 20, 4
	ranks := side * side
	l := layout.BlockCyclic{Rows: n, Cols: n, BlockRows: n, BlockCols: n, GridRows: side, GridCols: side}
	for rank := range ranks {
		l.Ranks = append(l.Ranks, ranks-1-rank)
	}
	fixed := untyped.FixedRanks{BlockCyclic: l, RanksKey: 1}

	var before, after runtime.MemStats
	var warm, measuring, finished sync.WaitGroup
	warm.Add(ranks)
	measuring.Add(1)
	finished.Add(ranks)
	var measured sync.WaitGroup
	measured.Go(func() {
		warm.Wait()
		runtime.ReadMemStats(&before)
		measuring.Done()
		finished.Wait()
		runtime.ReadMemStats(&after)
	})
	require.NoError(t, comm.Run(ranks, func(world comm.Comm) error {
		ctx, err := cosma.New(new(traffic.Count).Tap(world), onCPU...)
		require.NoError(t, err)
		wrap := func() *cosma.Matrix[float64] {
			return cosma.Wrap(ctx, fixed, layout.Array[float64]{Data: make([]float64, n*n)})
		}
		multiply := func() { assert.NoError(t, cosma.Gemm(ctx, 1, wrap(), wrap(), 0, wrap())) }
		multiply()
		warm.Done()
		measuring.Wait()
		for range runs {
			multiply()
		}
		finished.Done()
		measured.Wait()
		return ctx.Close()
	}))
	return float64(after.TotalAlloc-before.TotalAlloc) / float64(runs*ranks)
}

func TestARepeatedDropInCallAllocatesTheSameOnAnyNumberOfRanks(t *testing.T) {
	few, many := bytesOfDropInCall(t, 6), bytesOfDropInCall(t, 18)
	t.Logf("%.0f and %.0f bytes", few, many)
	assert.InDelta(t, few, many, 18*18-6*6, "a byte for each further rank")
}
