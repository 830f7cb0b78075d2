package cosma_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/layout"
)

// A system is L·X = B in single precision, so that doubles give its residual. L is
// random, which makes its condition grow exponentially with its order. B is made from
// an X of moderate size, which is the case in which multiplying by an inverse fails.
type system struct{ l, b [][]float32 }

const systemOrder, systemColumns = 160, 40

func illConditionedSystem() (s system) {
	random := rand.New(rand.NewPCG(1, 2))
	x := make([][]float64, systemOrder)
	for i := range systemOrder {
		row := make([]float32, systemOrder)
		for j := range i {
			row[j] = float32(random.NormFloat64() / 3)
		}
		row[i] = float32(0.5 + random.Float64())
		sums := make([]float32, systemColumns)
		for j := range systemColumns {
			x[i] = append(x[i], random.NormFloat64())
			sum := 0.0
			for k := range i + 1 {
				sum += float64(row[k]) * x[k][j]
			}
			sums[j] = float32(sum)
		}
		s.l = append(s.l, row)
		s.b = append(s.b, sums)
	}
	return s
}

// backwardError returns the largest element of |B − L·X| ⁄ (|L|·|X|), in units of rounding.
func (s system) backwardError(x layout.Array[float32]) (worst float64) {
	for i := range systemOrder {
		for j := range systemColumns {
			residual, scale := float64(s.b[i][j]), 0.0
			for k := range i + 1 {
				term := float64(s.l[i][k]) * float64(x.At(k, j))
				residual -= term
				scale += math.Abs(term)
			}
			worst = max(worst, math.Abs(residual)/scale*(1<<24))
		}
	}
	return worst
}

func filled(t *testing.T, ctx *cosma.Context, cols int, entry func(i, j int) float32) *cosma.Matrix[float32] {
	m := zeroMatrix[float32](t, ctx, systemOrder, cols)
	require.NoError(t, m.Fill(entry))
	return m
}

// assertBackwardStable solves the system in several ways, and by an inverse to show that the bound can fail.
func assertBackwardStable(t *testing.T, ctx *cosma.Context) {
	const bound = 32
	s := illConditionedSystem()
	errorOf := func(x *cosma.Matrix[float32]) float64 {
		whole, err := x.Gather(0)
		require.NoError(t, err)
		if ctx.Rank() > 0 {
			return math.NaN()
		}
		return s.backwardError(whole)
	}
	rightHandSides := func() *cosma.Matrix[float32] {
		return filled(t, ctx, systemColumns, func(i, j int) float32 { return s.b[i][j] })
	}
	l := filled(t, ctx, systemOrder, func(i, j int) float32 { return s.l[i][j] })

	fromLeft, fromRight, byInverse := rightHandSides(), rightHandSides(), rightHandSides()
	require.NoError(t, cosma.Trsm(ctx, blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, 1, l, fromLeft))
	require.NoError(t, cosma.Trsm(ctx, blas.Right, blas.Lower, blas.Trans, blas.NonUnit, 1, l, fromRight.T()))

	inverse := filled(t, ctx, systemOrder, func(i, j int) float32 {
		if i == j {
			return 1
		}
		return 0
	})
	require.NoError(t, cosma.Trsm(ctx, blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, 1, l, inverse))
	require.NoError(t, cosma.Trmm(ctx, blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, 1, inverse, byInverse))

	left, right, unstable := errorOf(fromLeft), errorOf(fromRight), errorOf(byInverse)
	if ctx.Rank() == 0 {
		t.Logf("backward errors: %.1f and %.1f, and %.0f by an inverse", left, right, unstable)
		assert.Less(t, left, float64(bound))
		assert.Less(t, right, float64(bound))
		assert.Greater(t, unstable, float64(4*bound))
	}
}

func TestTrsmIsBackwardStable(t *testing.T) {
	for _, leaf := range []int{systemOrder, 24} {
		eachRank(t, 4, cpuWith(cosma.WithLargestLeaf(leaf)), func(ctx *cosma.Context) { assertBackwardStable(t, ctx) })
	}
}

func TestGPUTrsmIsBackwardStable(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		eachRank(t, 2, onGPU(driver), func(ctx *cosma.Context) { assertBackwardStable(t, ctx) })
	})
}

func TestTrianglesTakeAboutHalfTheArithmetic(t *testing.T) {
	const order = 64
	fullProducts := map[string]float64{"Symm": 1, "Syr2k": 1, "Syrk": 0.5, "Trmm": 0.5, "Trsm": 0.5}
	for name, least := range fullProducts {
		machine := simulated(2)
		runCase(t, squareCase(name, order), 4, append(onGPU(machine), cosma.WithLargestLeaf(order/8))...)
		share := float64(machine.Counts().MultiplyAdds) / (order * order * order)
		assert.InDelta(t, least, share, 0.07, name)
	}
}
