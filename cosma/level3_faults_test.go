package cosma_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/test/cases"
	"github.com/gocosma/gocosma/internal/test/sim"
	"github.com/gocosma/gocosma/layout"
)

func zeroMatrix[T layout.Scalar](t *testing.T, ctx *cosma.Context, rows, cols int) *cosma.Matrix[T] {
	t.Helper()
	m, err := cosma.NewMatrix[T](ctx, layout.BlockCyclic{Rows: rows, Cols: cols, BlockRows: 2, BlockCols: 2, GridRows: ctx.Size(), GridCols: 1})
	require.NoError(t, err)
	return m
}

func TestRoutinesNameWhatIsWrong(t *testing.T) {
	eachRank(t, 3, onCPU, func(ctx *cosma.Context) {
		square, other := zeroMatrix[complex128](t, ctx, 6, 6), zeroMatrix[complex128](t, ctx, 6, 6)
		tall, taller := zeroMatrix[complex128](t, ctx, 6, 4), zeroMatrix[complex128](t, ctx, 6, 4)
		ownUplo := blas.Lower
		if ctx.Rank() == 1 {
			ownUplo = blas.Upper
		}
		faults := []struct {
			err  error
			says string
		}{
			{cosma.Symm(ctx, 0, blas.Lower, 1, square, tall, 0, taller), "it must be blas.Left or blas.Right"},
			{cosma.Hemm(ctx, blas.Left, blas.All, 1, square, tall, 0, taller), "uplo is 'A'"},
			{cosma.Symm(ctx, blas.Right, blas.Lower, 1, square, tall, 0, taller), "A is 6×6, but on the right of a 6×4 B it must be 4×4"},
			{cosma.Symm(ctx, blas.Left, blas.Lower, 1, square, tall, 0, other), "B is 6×4 and C is 6×6"},
			{cosma.Syrk(ctx, blas.Lower, blas.ConjTrans, 1, tall, 0, square), "it must be blas.NoTrans or blas.Trans"},
			{cosma.Herk(ctx, blas.Lower, blas.Trans, 1, tall, 0, square), "it must be blas.NoTrans or blas.ConjTrans"},
			{cosma.Herk(ctx, blas.Lower, blas.ConjTrans, 1, tall, 0, square), "for a 6×4 A and blas.ConjTrans it must be 4×4"},
			{cosma.Syr2k(ctx, blas.Lower, blas.NoTrans, 1, tall, other, 0, square), "A is 6×4 and B is 6×6"},
			{cosma.Her2k(ctx, blas.Lower, blas.NoTrans, 1, tall, nil, 0, square), "B: the matrix is nil"},
			{cosma.Trmm(ctx, blas.Left, blas.Lower, blas.NoTrans, 'x', 1, square, tall), "diag is 'x'"},
			{cosma.Trsm(ctx, blas.Left, blas.Lower, blas.NoTrans, blas.Unit, 1, tall, taller), "A is 6×4"},
			{cosma.Trsm(ctx, blas.Left, blas.Lower, blas.NoTrans, blas.Unit, 1, square, square.T()), "B overlaps A"},
			{cosma.Trsm(ctx, blas.Left, ownUplo, blas.NoTrans, blas.Unit, 1, square, tall), "uplo="},
			{cosma.RedistributeTriangle(ctx, blas.Lower, 1, square, 0, tall), "A is 6×6 and B is 6×4"},
		}
		for _, fault := range faults {
			assert.ErrorContains(t, fault.err, fault.says)
		}
		assert.False(t, ctx.Last().Started)

		if ctx.Rank() == 0 {
			assert.ErrorContains(t, cosma.Trmm(ctx, blas.Left, blas.Lower, blas.NoTrans, blas.Unit, 1, square, tall), "Trsm")
		} else {
			assert.ErrorContains(t, cosma.Trsm(ctx, blas.Left, blas.Lower, blas.NoTrans, blas.Unit, 1, square, tall), "Trmm")
		}
		assertUsable(t, ctx)
	})
}

func TestATriangleDoesNotCrossTheBus(t *testing.T) {
	eachRank(t, 1, onGPU(simulated(1)), func(ctx *cosma.Context) {
		onDevice, err := cosma.NewDeviceMatrix[float64](ctx, layout.Single(4, 4, 0))
		require.NoError(t, err)
		err = cosma.RedistributeTriangle(ctx, blas.Upper, 1, zeroMatrix[float64](t, ctx, 4, 4), 0, onDevice)
		assert.ErrorContains(t, err, "use Redistribute")
	})
}

// squareCase is a routine on square matrices, which lie on a grid of 2×2 ranks.
func squareCase(name string, order int) cases.Case {
	routine := cases.Routine{Name: name, Side: blas.Left, Uplo: blas.Lower, Trans: blas.NoTrans, Diag: blas.NonUnit}
	c := cases.Case{Kind: dense.Float64, M: order, N: order, K: order, Alpha: 2, Beta: 1, Routine: routine}
	return c.Cyclic(4, 2, 2)
}

func TestRoutinesKeepToTheMemoryLimit(t *testing.T) {
	t.Parallel()
	const order, ranks = 96, 4
	const perMatrix = order * order * 8 / ranks
	matrices := map[string]int64{"Symm": 3, "Syr2k": 3, "Syrk": 2, "Trmm": 2, "Trsm": 2}
	for name, count := range matrices {
		c := squareCase(name, order) // its own Memory is 0, so that a refusal is an error
		eachRank(t, ranks, cpuWith(cosma.WithMemory(count*perMatrix+perMatrix/3)), func(ctx *cosma.Context) {
			assert.NoError(t, c.RunOn(ctx), "%s has no room for a copy of a matrix", name)
		})
		eachRank(t, ranks, cpuWith(cosma.WithMemory(count*perMatrix-1)), func(ctx *cosma.Context) {
			err := c.RunOn(ctx)
			assert.ErrorIs(t, err, cosma.ErrMemory, name)
			assert.NotErrorIs(t, err, cases.ErrWrong, "a refusal changes nothing")
		})
	}
}

func TestRoutinesOnAFullGPUAreRightOrChangeNothing(t *testing.T) {
	t.Parallel()
	const order = 64
	const perMatrix = order * order * 8
	for _, name := range []string{"Symm", "Syrk", "Trsm"} {
		computed := 0
		for spare := 0; spare <= perMatrix; spare += perMatrix / 8 {
			c := squareCase(name, order).Cyclic(order, 1, 1)
			c.A.OnDevice = true
			c.C.OnDevice = true
			machine := &sim.Machine{GPUs: 1, Memory: 2*perMatrix + spare}
			eachRank(t, 1, onGPU(machine), func(ctx *cosma.Context) {
				err := c.RunOn(ctx)
				assert.NotErrorIs(t, err, cases.ErrWrong, "%s with %d bytes to spare", name, spare)
				if !errors.Is(err, cosma.ErrMemory) && assert.NoError(t, err) {
					computed++
				}
			})
			assertReleased(t, machine)
		}
		assert.Greater(t, computed, 1, "%s needs no room for a whole copy", name)
	}
}
