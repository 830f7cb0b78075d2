package cosma_test

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/mat"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/test/cases"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/testenv"
	"github.com/gocosma/gocosma/layout"
)

// toolkitCases runs some seeds on one context. With onDevice, most have an operand on the GPU.
func toolkitCases(t *testing.T, world comm.Comm, seeds uint64, onDevice bool, options []cosma.Option) error {
	path, err := comm.Broadcast(world, 0, filepath.Join(t.TempDir(), "a.npy"))
	if err != nil {
		return err
	}
	ctx, err := cosma.New(world, options...)
	for seed := uint64(0); seed < seeds && err == nil; seed++ {
		c := cases.RandomToolkit(seed, world.Size(), path)
		c.A.OnDevice = onDevice && seed%5 != 1
		c.C.OnDevice = onDevice && seed%5 != 2
		if fault := c.RunOn(ctx); fault != nil {
			err = fmt.Errorf("%+v: %w", c, fault)
		}
		err = comm.Agree(world, err)
	}
	return errors.Join(err, ctx.Close())
}

func TestToolkitOnGoroutines(t *testing.T) {
	t.Parallel()
	for ranks, seeds := range map[int]uint64{1: 30, 2: 40, 3: 40, 6: 60, 20: 10} {
		require.NoError(t, comm.Run(ranks, func(world comm.Comm) error { return toolkitCases(t, world, seeds, false, onCPU) }))
	}
}

func TestToolkitOnMPI(t *testing.T) {
	t.Parallel()
	onMPI(t, testenv.OpenMPI, 4, func(world comm.Comm) { require.NoError(t, toolkitCases(t, world, 25, false, onCPU)) })
}

func TestGPUToolkit(t *testing.T) {
	t.Setenv("COSMA_GPU_ALL_RANKS", "on")
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		for _, ranks := range []int{1, 4} {
			require.NoError(t, comm.Run(ranks, func(world comm.Comm) error { return toolkitCases(t, world, 40, true, onGPU(driver)) }))
		}
	})
}

// A place makes filled matrices, on the host or on a GPU.
type place struct {
	t        *testing.T
	ctx      *cosma.Context
	onDevice bool
}

// eachPlace runs f on three goroutine ranks.
func eachPlace(t *testing.T, f func(place)) {
	t.Run("host", func(t *testing.T) {
		eachRank(t, 3, onCPU, func(ctx *cosma.Context) { f(place{t: t, ctx: ctx}) })
	})
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		t.Setenv("COSMA_GPU_ALL_RANKS", "on")
		eachRank(t, 3, onGPU(driver), func(ctx *cosma.Context) { f(place{t: t, ctx: ctx, onDevice: true}) })
	})
}

func matrixAt[T layout.Scalar](p place, l layout.Layout, f func(i, j int) T) *cosma.Matrix[T] {
	allocate := cosma.NewMatrix[T]
	if p.onDevice {
		allocate = cosma.NewDeviceMatrix[T]
	}
	m, err := allocate(p.ctx, l)
	require.NoError(p.t, err)
	require.NoError(p.t, m.Fill(f))
	return m
}

// column returns a matrix of one column, dealt to the three ranks in turn.
func column[T layout.Scalar](p place, elements ...T) *cosma.Matrix[T] {
	l := layout.BlockCyclic{Rows: len(elements), Cols: 1, BlockRows: 1, BlockCols: 1, GridRows: 3, GridCols: 1}
	return matrixAt(p, l, func(i, _ int) T { return elements[i] })
}

// must returns a function that requires a call to have succeeded, and passes on its result.
func must[V any](t *testing.T) func(V, error) V {
	return func(value V, err error) V {
		require.NoError(t, err)
		return value
	}
}

var allNorms = []lapack.MatrixNorm{lapack.Frobenius, lapack.MaxColumnSum, lapack.MaxRowSum, lapack.MaxAbs}

func TestGPUAndHostReductionsDoNotOverflowEarly(t *testing.T) {
	eachPlace(t, func(p place) {
		t := p.t
		number := must[float64](t)
		for _, unit := range []float64{0x1p1021, 0x1p490, 0x1p478, 0x1p-482, 0x1p-540, 0x1p-1074} {
			x := column(p, 3*unit, 0, 0, -4*unit, 0)
			assert.Equal(t, 5*unit, number(x.Norm(lapack.Frobenius)))
			assert.Equal(t, 7*unit, number(x.Norm(lapack.MaxColumnSum)))
			z := column(p, complex(3*unit, 4*unit))
			for _, which := range allNorms {
				assert.Equal(t, 5*unit, number(z.Norm(which)))
			}
		}

		// Each column has its own range.
		units := []float64{0x1p1000, 1, 0x1p-1000, 0}
		x := matrixAt(p, layout.EvenRowSlabs(2, 4, 3), func(i, j int) float64 { return float64(3+i) * units[j] })
		assert.Equal(t, []float64{5 * units[0], 5, 5 * units[2], 0}, must[[]float64](t)(x.ColNorms()))

		const single = math.MaxFloat32
		assert.Equal(t, 2*single, number(column[float32](p, single, single, single, single).Norm(lapack.Frobenius)))
		const huge = math.MaxFloat64
		diagonal := []float64{huge, huge, -huge, huge, -huge}
		square := matrixAt(p, layout.EvenColSlabs(5, 5, 3), func(_, j int) float64 { return diagonal[j] })
		assert.Equal(t, huge, number(square.Trace()))
		assert.Equal(t, 6.0, number(cosma.Dot(p.ctx, column(p, 1e200, 2, 1e200), column(p, 1e200, 3, -1e200))))
		assert.True(t, math.IsInf(number(square.Norm(lapack.Frobenius)), 1), "this one does overflow")
	})
}

func TestGPUAndHostNormsKeepNaNAndInf(t *testing.T) {
	eachPlace(t, func(p place) {
		t := p.t
		inf, nan := math.Inf(1), math.NaN()
		for _, which := range allNorms {
			assert.Equal(t, inf, must[float64](t)(column(p, 1, -inf, 2, 3).Norm(which)))
			for _, x := range []*cosma.Matrix[complex128]{column(p, 1, complex(inf, nan)), column(p, cmplx.NaN(), 1, cmplx.Inf(), 2)} {
				assert.True(t, math.IsNaN(must[float64](t)(x.Norm(which))))
			}
		}
		x := column(p, nan, inf, 2)
		assert.True(t, math.IsNaN(must[[]float64](t)(x.ColNorms())[0]))
		require.NoError(t, x.ScaleRows([]float64{0, 0, 3}))
		assert.Equal(t, 6.0, must[float64](t)(x.Norm(lapack.MaxColumnSum)), "a factor of 0 clears")
	})
}

// These shapes pass the limits of a batch, a tile, a share and a kernel.
func TestGPUAndHostToolkitOnLongMatrices(t *testing.T) {
	element := func(i, j int) float64 { return float64((i*7+j*13)%11 - 5) }
	dir := t.TempDir()
	eachPlace(t, func(p place) {
		t := p.t
		number := must[float64](t)
		for _, l := range []layout.BlockCyclic{
			{Rows: 150_000, Cols: 3, BlockRows: 70_000, BlockCols: 1, GridRows: 2, GridCols: 1},
			{Rows: 2, Cols: 70_001, BlockRows: 1, BlockCols: 3, GridRows: 2, GridCols: 1},
			{Rows: 1100, Cols: 1300, BlockRows: 1100, BlockCols: 1100, GridRows: 1, GridCols: 3},
		} {
			want := mat.NewDense(l.Rows, l.Cols, nil)
			want.Apply(func(i, j int, _ float64) float64 { return element(i, j) * float64(i%3) * float64(j%4+1) }, want)
			rowFactors, colFactors := make([]float64, l.Rows), make([]float64, l.Cols)
			for i := range rowFactors {
				rowFactors[i] = float64(i % 3)
			}
			for j := range colFactors {
				colFactors[j] = float64(j%4 + 1)
			}
			a := matrixAt(p, l, element)
			require.NoError(t, errors.Join(a.ScaleRows(rowFactors), a.ScaleCols(colFactors)))
			require.NoError(t, errors.Join(a.Save(dir+"/a.npy"), a.Scale(0), a.Load(dir+"/a.npy")))

			assert.InEpsilon(t, want.Norm(2), number(a.Norm(lapack.Frobenius)), 1e-11)
			assert.Equal(t, want.Norm(1), number(a.Norm(lapack.MaxColumnSum)))
			assert.Equal(t, want.Norm(math.Inf(1)), number(a.Norm(lapack.MaxRowSum)))
			for j, norm := range must[[]float64](t)(a.ColNorms()) {
				if reference := floats.Norm(mat.Col(nil, j, want), 2); math.Abs(norm-reference) > 1e-11*reference {
					require.Equal(t, reference, norm, "column %d", j)
				}
			}
			require.NoError(t, a.Close())
		}
	})
}

func TestReductionsHaveTheSameBitsOnAllRanks(t *testing.T) {
	const ranks = 40
	results := make([][]float64, ranks)
	eachRank(t, ranks, onCPU, func(ctx *cosma.Context) {
		l := layout.BlockCyclic{Rows: 90, Cols: 90, BlockRows: 2, BlockCols: 3, GridRows: 20, GridCols: 2, SourceCol: layout.Replicated}
		a := matrixAt(place{t: t, ctx: ctx}, l, func(i, j int) float64 { return rand.New(rand.NewPCG(uint64(i), uint64(j))).NormFloat64() })
		number := must[float64](t)
		own := append(must[[]float64](t)(a.ColNorms()), number(a.Trace()), number(cosma.Dot(ctx, a, a.T())))
		for _, which := range allNorms {
			own = append(own, number(a.Norm(which)))
		}
		results[ctx.Rank()] = own
	})
	for _, own := range results {
		require.Equal(t, results[0], own)
	}
}

func TestLayoutIsWhatWasGiven(t *testing.T) {
	eachRank(t, 4, onCPU, func(ctx *cosma.Context) {
		for _, l := range []layout.Layout{
			layout.BlockCyclic{Rows: 10, Cols: 7, BlockRows: 64, BlockCols: 2, GridRows: 2, GridCols: 2},
			layout.BlockCyclic{Rows: 10, Cols: 7, BlockRows: 3, BlockCols: 2, FirstRows: 1, GridRows: 3, GridCols: 1, SourceRow: 2, Ranks: []int{3, 0, 1}},
			layout.Replicate(5, 3, 4),
			layout.EvenColSlabs(5, 3, 4),
		} {
			m, err := cosma.NewMatrix[float32](ctx, l)
			require.NoError(t, err)
			assert.Equal(t, l, m.Layout())
			assert.Equal(t, l, m.T().H().Layout())
			assert.Nil(t, m.Sub(0, 0, 11, 11).Layout())
		}
	})
}

func TestALikeOfAPlansMatrixIsNativeToo(t *testing.T) {
	for _, sharing := range []bool{true, false} {
		eachRank(t, 4, cpuWith(cosma.WithSharedMemory(sharing)), func(ctx *cosma.Context) {
			plan, a, b, c := native[float64](t, ctx, 40, 50, 60, cosma.WithSteps("pm2,pn2"))
			require.NoError(t, plan.Multiply(1, a, b, 0, c))
			schedules := ctx.Schedules()
			like := must[*cosma.Matrix[float64]](t)
			require.NoError(t, plan.Multiply(1, like(a.NewLike()), like(b.NewLike()), 0, like(c.NewLike())))
			assert.Equal(t, schedules, ctx.Schedules())
		})
	}
}

func TestGPUBlocksPointAtTheirElements(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		eachRank(t, 1, onGPU(driver), func(ctx *cosma.Context) {
			p := place{t: t, ctx: ctx, onDevice: true}
			l := layout.Grid{RowSplits: []int{0, 3, 7}, ColSplits: []int{0, 5}, Owners: []int{0, 0}}
			view := matrixAt(p, l, func(i, j int) float64 { return float64(10*i + j) }).Sub(1, 2, 5, 3).T()
			blocks := slices.Collect(view.DeviceBlocks())
			require.Len(t, blocks, 2)
			for _, b := range blocks {
				require.True(t, b.RowMajor)
				block := cosma.WrapDevice[float64](ctx, layout.Single(b.Cols, b.Rows, 0), b.DeviceArray).T()
				got := must[layout.Array[float64]](t)(block.Gather(0))
				assert.EqualValues(t, 10*(1+b.Col+b.Cols-1)+2+b.Row+b.Rows-1, got.At(b.Rows-1, b.Cols-1))
			}
			assert.Empty(t, slices.Collect(view.Blocks()))
			assert.Empty(t, slices.Collect(matrixAt(place{t: t, ctx: ctx}, l, wave).DeviceBlocks()))
		})
	})
}

func TestToolkitMistakesReachAllRanks(t *testing.T) {
	eachRank(t, 3, onCPU, func(ctx *cosma.Context) {
		p := place{t: t, ctx: ctx}
		a, other := column(p, 1.0, 2, 3), column(p, 1.0, 2, 3)
		isLast := ctx.Rank() == 2
		pick := func(usual, last *cosma.Matrix[float64]) *cosma.Matrix[float64] {
			if isLast {
				return last
			}
			return usual
		}
		_, err := a.Trace()
		assert.ErrorContains(t, err, "3×1 matrix has no trace")
		_, err = a.Norm('2')
		assert.ErrorContains(t, err, "lapack.Frobenius")
		_, err = a.Norm(allNorms[ctx.Rank()])
		assert.ErrorContains(t, err, "ranks disagree in Norm: rank 1 has norm='O'")
		_, err = cosma.Dot(ctx, a, pick(a, a.T()))
		assert.ErrorContains(t, err, "rank 2: sizes do not match: A is 3×1 and B is 1×3")
		_, err = cosma.Dot(ctx, a, pick(a, nil))
		assert.ErrorContains(t, err, "rank 2: B: the matrix is nil")
		_, err = pick(a, other).ColNorms()
		assert.ErrorContains(t, err, "rank 2 passes another matrix")
		_, err = pick(a, a.Sub(0, 0, 4, 1)).Clone()
		assert.ErrorContains(t, err, "rank 2: A: a 4×1 block")
		assert.ErrorContains(t, pick(a, other).Scale(2), "rank 2 passes another matrix")
		assert.ErrorContains(t, a.AddDiag(float64(ctx.Rank())), "rank 1 has alpha=1, but rank 0 has alpha=0")
		assert.ErrorContains(t, a.ScaleRows([]float64{1, 2}), "2 factors for 3 rows")
		assert.ErrorContains(t, a.ScaleCols([]float64{float64(ctx.Rank())}), "rank 1 has factors=")
		assert.ErrorContains(t, a.Apply(nil), "nil")
		assert.Equal(t, 6.0, must[float64](t)(a.Norm(lapack.MaxColumnSum)), "none of that has changed it")

		wide := cosma.Wrap[float64](ctx, layout.Single(0, 1<<40, 0))
		assert.Zero(t, must[float64](t)(wide.Norm(lapack.MaxColumnSum)))
		_, err = wide.ColNorms()
		assert.ErrorIs(t, err, cosma.ErrMemory)

		require.NoError(t, a.Close())
		assert.ErrorContains(t, a.Scale(2), "closed")
		assert.ErrorContains(t, (*cosma.Matrix[float64])(nil).ScaleRows(nil), "nil")
		assertUsable(t, ctx)
	})
}

func TestCellsThatOverlapAreNotScaledTwice(t *testing.T) {
	data := []float64{1, 2}
	eachRank(t, 2, onCPU, func(ctx *cosma.Context) {
		shared := cosma.Wrap(ctx, layout.Replicate(2, 1, 2), layout.Array[float64]{Data: data})
		assert.Equal(t, 3.0, must[float64](t)(shared.Norm(lapack.MaxColumnSum)))
		assert.ErrorContains(t, shared.Scale(2), "overlap in memory")
	})
	assert.Equal(t, []float64{1, 2}, data)
}
