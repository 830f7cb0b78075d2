package cosma_test

import (
	"context"
	"errors"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/test/cases"
	"github.com/gocosma/gocosma/layout"
	"github.com/gocosma/gocosma/strategy"
)

// cyclic returns the operand that is rows×cols after op, at (i, j) in a matrix just large enough.
func cyclic(op dense.Op, rows, cols, i, j, block, gridRows, gridCols int) cases.Operand {
	rows, cols = dense.Orient(op, rows, cols)
	return cases.Operand{Op: op, Row: i, Col: j, Padding: 1, Layout: layout.BlockCyclic{
		Rows: i + rows, Cols: j + cols, BlockRows: block, BlockCols: block, GridRows: gridRows, GridCols: gridCols,
	}}
}

func cyclicCase(m, n, k int, opA, opB dense.Op, block, gridRows, gridCols int) cases.Case {
	return cases.Case{
		Kind: dense.Float64, M: m, N: n, K: k, Alpha: 1, A: cyclic(opA, m, k, 0, 0, block, gridRows, gridCols),
		B: cyclic(opB, k, n, 0, 0, block, gridRows, gridCols), C: cyclic(dense.NoTrans, m, n, 0, 0, block, gridRows, gridCols),
	}
}

// runBothWays runs a case with shared memory and with messages. The cases fill
// all that must not be read with NaN.
func runBothWays(t *testing.T, c cases.Case, ranks int) {
	t.Helper()
	for _, c.NoSharing = range []bool{false, true} {
		runCase(t, c, ranks, onCPU...)
	}
}

const n, tr, ct = dense.NoTrans, dense.Trans, dense.ConjTrans

func TestEmptyProductsOnlyScale(t *testing.T) {
	for _, size := range [][3]int{{7, 11, 0}, {0, 11, 7}, {7, 0, 11}} {
		c := cyclicCase(size[0], size[1], size[2], n, n, 2, 2, 2)
		c.Beta, c.C = 1.2, cyclic(n, c.M, c.N, 3, 2, 2, 2, 2)
		runBothWays(t, c, 4)
		runBothWays(t, cases.Case{Kind: c.Kind, M: c.M, N: c.N, K: c.K, Alpha: 1, Beta: 1.2}, 4)
	}
}

func TestOnlyHConjugates(t *testing.T) {
	for _, opA := range []dense.Op{n, tr, ct} {
		for _, opB := range []dense.Op{n, tr, ct} {
			c := cyclicCase(9, 10, 11, opA, opB, 2, 2, 3)
			c.Kind, c.Alpha, c.Beta, c.Steps = dense.Complex128, 2-1i, 1i, "pm2,pn3"
			runBothWays(t, c, 6)
		}
	}
}

func TestCIsNotScratchUnderASplitOfK(t *testing.T) {
	l := layout.BlockCyclic{Rows: 1280, Cols: 1280, BlockRows: 32, BlockCols: 32, GridRows: 2, GridCols: 4}
	runCase(t, cases.Case{
		Kind: dense.Float64, M: 512, N: 32, K: 736, Alpha: 1, Beta: 1, Steps: "pk4",
		A: cases.Operand{Layout: l, Col: 544}, B: cases.Operand{Layout: l, Row: 512, Col: 544, Op: tr}, C: cases.Operand{Layout: l, Col: 512},
	}, 8, onCPU...)
}

func TestRanksThatOwnNothingAndOddGrids(t *testing.T) {
	runBothWays(t, cyclicCase(16, 16, 96, tr, n, 32, 2, 8), 16)
	runBothWays(t, cyclicCase(26, 13, 448, tr, n, 13, 2, 7), 14)
	runBothWays(t, cyclicCase(10, 10, 1000, tr, n, 128, 2, 2), 4)
}

func TestNoStateIsLeftFromTheLastCall(t *testing.T) {
	eachRank(t, 4, cpuWith(cosma.WithSharedMemory(false)), func(ctx *cosma.Context) {
		sequence := []cases.Case{cyclicCase(23, 23, 4, n, tr, 8, 2, 2), cyclicCase(83, 83, 83, n, tr, 8, 2, 2), cyclicCase(83, 77, 83, tr, n, 8, 2, 2)}
		for size := 70; size > 0; size-- {
			sequence = append(sequence, cyclicCase(size, 5, 6, tr, n, 8, 2, 2))
		}
		for _, c := range sequence {
			assert.NoError(t, c.RunOn(ctx))
		}
		assert.Equal(t, len(sequence), ctx.Schedules())
		assert.NoError(t, ctx.Trim())
		assert.Zero(t, ctx.Schedules())
		assertUsable(t, ctx)
	})
}

func TestOverlapIsRefusedAndDisjointPartsAreNot(t *testing.T) {
	eachRank(t, 2, onCPU, func(ctx *cosma.Context) {
		l := layout.BlockCyclic{Rows: 8, Cols: 8, BlockRows: 2, BlockCols: 2, GridRows: 2, GridCols: 1}
		data := layout.Array[float64]{Data: make([]float64, 32)}
		x, alias := cosma.Wrap(ctx, l, data), cosma.Wrap(ctx, l, data)
		require.NoError(t, x.Fill(func(int, int) float64 { return 1 }))
		for _, c := range []*cosma.Matrix[float64]{x, alias} {
			assert.ErrorContains(t, cosma.Gemm(ctx, 1, x, x, 0, c), "C overlaps A")
			assert.ErrorContains(t, cosma.Gemm(ctx, 1, x.Sub(3, 0, 5, 3), x.Sub(0, 3, 3, 5), 0, c.Sub(2, 3, 5, 5)), "C overlaps B")
			assert.ErrorContains(t, cosma.Redistribute(ctx, 1, x.T(), 0, c), "B overlaps A")
			assert.NoError(t, cosma.Gemm(ctx, -1, x.Sub(3, 0, 5, 3), x.Sub(0, 3, 3, 5), 1, c.Sub(3, 3, 5, 5)))
		}
		if whole, err := x.Gather(0); assert.NoError(t, err) && ctx.Rank() == 0 {
			assert.Equal(t, [2]float64{1, -5}, [2]float64{whole.At(2, 7), whole.At(7, 7)})
		}
	})
}

func TestOneRanksMistakeIsNamedOnAll(t *testing.T) {
	l := layout.RowSlabs(4, 2, 1, 1)
	slab := func(ctx *cosma.Context, a layout.Array[float64]) *cosma.Matrix[float64] { return cosma.Wrap(ctx, l, a) }
	type call struct {
		alpha float64
		a     *cosma.Matrix[float64]
	}
	for want, spoil := range map[string]func(*cosma.Context, *call){
		"rank 1: A: the matrix is nil": func(_ *cosma.Context, c *call) { c.a = nil },
		"rank 1: A: local array 0: its 3 elements are too few": func(ctx *cosma.Context, c *call) {
			c.a = slab(ctx, layout.Array[float64]{Data: make([]float64, 3)})
		},
		"rank 1: A: local array 0: it is 2×4, but the layout makes it 1×4": func(ctx *cosma.Context, c *call) {
			c.a = slab(ctx, layout.Array[float64]{Rows: 2, Cols: 4, Data: make([]float64, 8)})
		},
		"rank 1: A: local array 0: its stride is -1": func(ctx *cosma.Context, c *call) {
			c.a = slab(ctx, layout.Array[float64]{Stride: -1, Data: make([]float64, 8)})
		},
		"A: some of its arrays are row-major": func(ctx *cosma.Context, c *call) {
			c.a = slab(ctx, layout.Array[float64]{RowMajor: true, Data: make([]float64, 8)})
		},
		"rank 1: A: the layout gives this rank 1 arrays": func(ctx *cosma.Context, c *call) { c.a = cosma.Wrap[float64](ctx, l) },
		"rank 1: A: the layout is nil":                   func(ctx *cosma.Context, c *call) { c.a = cosma.Wrap[float64](ctx, nil) },
		"A: the layout is nil":                           func(ctx *cosma.Context, c *call) { c.a = cosma.Wrap[float64](ctx, (*layout.Grid)(nil)) },
		"want a layout.BlockCyclic or a layout.Grid":     func(ctx *cosma.Context, c *call) { c.a = cosma.Wrap[float64](ctx, struct{ layout.Grid }{}) },
		"rank 1: A: a grid cannot be 0×0": func(ctx *cosma.Context, c *call) {
			c.a = cosma.Wrap[float64](ctx, &layout.BlockCyclic{BlockRows: 1, BlockCols: 1})
		},
		"rank 1: A: a 4×4 block at (1, 0) does not fit": func(_ *cosma.Context, c *call) { c.a = c.a.Sub(1, 0, 4, 4) },
		"rank 1: sizes do not match: A is 4×3":          func(_ *cosma.Context, c *call) { c.a = c.a.Sub(0, 0, 4, 3) },
		"rank 1 has A.op=T, but rank 0 has A.op=N":      func(_ *cosma.Context, c *call) { c.a = c.a.T() },
		"rank 1 has alpha=(2+0i), but rank 0 has alpha": func(_ *cosma.Context, c *call) { c.alpha = 2 },
	} {
		eachRank(t, 3, onCPU, func(ctx *cosma.Context) {
			result := []float64{7, 7, 7, 7, 7, 7, 7, 7}
			b, c := slab(ctx, layout.Array[float64]{Data: make([]float64, 8)}), slab(ctx, layout.Array[float64]{Data: result})
			x := call{1, b}
			if ctx.Rank() == 1 {
				spoil(ctx, &x)
			}
			assert.ErrorContains(t, cosma.Gemm(ctx, x.alpha, x.a, b, 0, c), want)
			assert.Equal(t, 7.0, result[0])
			assert.False(t, ctx.Last().Started)
			assertUsable(t, ctx)
		})
	}
}

func TestRanksThatDisagreeAreNamed(t *testing.T) {
	eachRank(t, 3, onCPU, func(ctx *cosma.Context) {
		odd := ctx.Rank() / 2
		_, err := cosma.NewPlan[float32](ctx, 5, 5+odd, 5)
		assert.EqualError(t, err, "ranks disagree in NewPlan: rank 2 has n=6, but rank 0 has n=5")
		if odd == 1 {
			_, err = cosma.NewPlan[complex64](ctx, 5, 5, 5)
		} else {
			_, err = cosma.NewPlan[float32](ctx, 5, 5, 5)
		}
		assert.ErrorContains(t, err, "rank 2 has type=zfloat")
		if odd == 1 {
			err = ctx.Trim()
		} else {
			_, err = cosma.NewPlan[float32](ctx, 5, 5, 5)
		}
		assert.EqualError(t, err, "ranks disagree: rank 2 is in Trim, but rank 0 is in NewPlan")
		assertUsable(t, ctx)
	})
	assert.NoError(t, comm.Run(2, func(world comm.Comm) error {
		_, err := cosma.New(world, cpuWith(cosma.WithOverlap(world.Rank() == 0))...)
		assert.ErrorContains(t, err, "rank 1 has COSMA_OVERLAP_COMM_AND_COMP=OFF")
		return nil
	}))
}

func TestBadSettingsAreNamed(t *testing.T) {
	open := func(options ...cosma.Option) error {
		return comm.Run(2, func(world comm.Comm) error { return cases.Case{Kind: dense.Float32}.Run(world, cpuWith(options...)...) })
	}
	assert.ErrorContains(t, open(cosma.WithBackend("fpga")), `no back end "fpga"`)
	assert.ErrorContains(t, open(cosma.WithBackend(cosma.GPU)), "no GPU is available")
	t.Setenv("COSMA_BLAS_LIB", "/no/such/blas.so")
	assert.ErrorContains(t, open(), "/no/such/blas.so")
	t.Setenv("COSMA_GPU_STREAMS", "two")
	assert.ErrorContains(t, open(), `COSMA_GPU_STREAMS="two"`)
}

func TestWhatCannotFitIsRefusedWithTheAmount(t *testing.T) {
	t.Setenv("COSMA_CPU_MAX_MEMORY", "10")
	eachRank(t, 2, onCPU, func(ctx *cosma.Context) {
		_, err := cosma.NewPlan[float64](ctx, 1024, 1024, 1024)
		assert.ErrorIs(t, err, strategy.ErrMemory)
		assert.ErrorContains(t, err, "needs 12 MiB per rank, but the limit is 10 MiB: 2.0 MiB is missing")
		assertUsable(t, ctx)
	})
	eachRank(t, 2, cpuWith(cosma.WithMemory(0)), func(ctx *cosma.Context) {
		_, err := cosma.NewPlan[float64](ctx, 174080, 174080, 3473408)
		assert.ErrorContains(t, err, "what its node, cgroup and ulimit -v allow")
		_, err = cosma.NewMatrix[float64](ctx, layout.Single(1<<22, 1<<22, 1))
		assert.ErrorContains(t, err, "128 TiB")
		_, err = cosma.NewPlan[float64](ctx, math.MaxInt, 1, 1)
		assert.ErrorContains(t, err, "past the limit")
		assertUsable(t, ctx)
	})
}

func TestUseOutsideALifetimeSaysWhichCallIsMissing(t *testing.T) {
	_, err := cosma.NewPlan[float64](nil, 1, 1, 1)
	assert.ErrorContains(t, err, "call cosma.New first")
	assert.ErrorContains(t, (*cosma.Plan[float64])(nil).Multiply(1, nil, nil, 0, nil), "call NewPlan")
	assert.ErrorContains(t, new(cosma.Plan[float64]).Multiply(1, nil, nil, 0, nil), "call cosma.New first")
	eachRank(t, 2, onCPU, func(ctx *cosma.Context) {
		plan, a, b, c := native[float64](t, ctx, 4, 4, 4)
		require.NoError(t, a.Close())
		assert.EqualError(t, plan.Multiply(1, a, b, 0, c), "A: the matrix was closed")
		require.NoError(t, ctx.Close())
		assert.ErrorContains(t, plan.Multiply(1, b, b, 0, c), "the context was closed")
		assert.NoError(t, b.Close())
		for range b.Blocks() {
			t.Error("a closed matrix has a block")
		}
	})
}

func TestATimeOutNamesTheLateRankAndPoisons(t *testing.T) {
	var failed sync.WaitGroup
	failed.Add(2)
	assert.NoError(t, comm.Run(3, func(world comm.Comm) error {
		ctx, err := cosma.New(world, cpuWith()...)
		require.NoError(t, err)
		plan, a, b, c := native[float64](t, ctx, 4, 4, 4)
		if ctx.Rank() == 2 {
			failed.Wait()
		} else {
			defer failed.Done()
		}
		if ctx.Rank() == 0 {
			ctx.SetTimeout(50 * time.Millisecond)
		}
		const want = "rank 0: timed out after 50ms waiting for rank 2 in Multiply"
		err = plan.Multiply(1, a, b, 0, c)
		if assert.Error(t, err) && ctx.Rank() == 0 {
			assert.ErrorContains(t, err, want)
		}
		assert.Equal(t, err, ctx.Trim())
		assert.Error(t, ctx.Close())
		return nil
	}))
}

func TestARankThatLeavesOrIsCancelledEndsTheWait(t *testing.T) {
	gaveUp := errors.New("bad input file")
	assert.ErrorIs(t, comm.Run(3, func(world comm.Comm) error {
		ctx, err := cosma.New(world, onCPU...)
		require.NoError(t, err)
		defer ctx.Close()
		if ctx.Rank() == 1 {
			return gaveUp
		}
		_, err = cosma.NewPlan[float64](ctx, 4, 4, 4)
		assert.Error(t, err)
		return nil
	}), gaveUp)

	cancelled, cancel := context.WithCancel(t.Context())
	assert.ErrorIs(t, comm.RunContext(cancelled, 3, func(world comm.Comm) error {
		ctx, err := cosma.New(world, onCPU...)
		require.NoError(t, err)
		defer ctx.Close()
		for err == nil {
			err = ctx.Trim()
			if ctx.Rank() == 0 {
				cancel()
			}
		}
		return err
	}), context.Canceled)
}

func TestOneRanksBadLayoutReachesAllThroughEveryCall(t *testing.T) {
	eachRank(t, 2, onCPU, func(ctx *cosma.Context) {
		m := cosma.Wrap(ctx, layout.Single(1, 1, 5*ctx.Rank()), layout.Array[float64]{Data: []float64{0}})
		_, err := m.Gather(0)
		for _, err := range []error{err, m.Fill(wave), m.Scatter(0, layout.Array[float64]{Rows: 1, Cols: 1, Data: []float64{1}})} {
			assert.ErrorContains(t, err, "the layout names rank 5")
		}
	})
}

func TestOneRankHonoursCancellation(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	err := comm.RunContext(cancelled, 1, func(world comm.Comm) error {
		ctx, err := cosma.New(world, onCPU...)
		require.NoError(t, err)
		defer ctx.Close()
		cancel()
		return ctx.Trim()
	})
	assert.ErrorIs(t, err, context.Canceled)
	assert.ErrorIs(t, err, cosma.ErrBroken)
	assert.EqualError(t, err, "rank 0: context canceled")
}
