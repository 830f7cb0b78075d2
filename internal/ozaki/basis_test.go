package ozaki_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/ozaki"
)

var kinds = []dense.Kind{dense.Float32, dense.Float64, dense.Complex64, dense.Complex128}

func integerOf(limbs ozaki.Limbs) *big.Int {
	sum := new(big.Int)
	for i, limb := range limbs {
		sum.Add(sum, new(big.Int).Lsh(big.NewInt(int64(limb)), uint(i*ozaki.LimbBits)))
	}
	return sum
}

func residue(x *big.Int, factor, modulus int64) int64 {
	product := new(big.Int).Mul(x, big.NewInt(factor))
	return product.Mod(product, big.NewInt(modulus)).Int64()
}

func TestWeightsSolveTheChineseRemainderProblem(t *testing.T) {
	for _, kind := range kinds {
		for _, basis := range ozaki.Bases(kind) {
			product := big.NewInt(1)
			for i, m := range basis.Moduli {
				product.Mul(product, big.NewInt(m.Value))
				for j, other := range basis.Moduli {
					var want int64
					if i == j {
						want = 1
					}
					if kind.IsComplex() {
						require.Zero(t, (m.Root*m.Root+1)%m.Value)
						require.Equal(t, want, residue(integerOf(m.Weight), 2, other.Value))
						require.Equal(t, want, residue(integerOf(m.ImaginaryWeight), 2*m.Root, other.Value))
					} else {
						require.Equal(t, want, residue(integerOf(m.Weight), 1, other.Value))
					}
				}
			}
			require.Equal(t, product, integerOf(basis.Product))
		}
	}
}

// The kernels rely on these, with the digits and limbs that emulation.cuh gives each kind.
func TestEveryBasisFitsTheKernelsNumbers(t *testing.T) {
	for _, kind := range kinds {
		digits, limbs := 5.0, 4.0
		if kind.Real() == dense.Float32 {
			digits, limbs = 3, 3
		}
		for _, basis := range ozaki.Bases(kind) {
			assert.LessOrEqual(t, len(basis.Moduli), 19)
			assert.LessOrEqual(t, basis.Radius, math.Exp2(15*digits-1))
			assert.Less(t, basis.Product.Rounded(), math.Exp2(ozaki.LimbBits*limbs))

			rounded := basis.Radius + math.Sqrt(ozaki.Deepest/2)
			assert.Less(t, rounded*rounded, (1-0x1p-10)*basis.Product.Rounded()/2)

			half := basis.Moduli[0].Value / 2
			sums := int64(basis.Planes() / len(basis.Moduli))
			assert.LessOrEqual(t, sums*ozaki.Deepest*half*half, int64(math.MaxInt32))
		}
	}
}

func TestAScaledNormIsJustWithinTheRadius(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	radius := ozaki.Usual(dense.Float64).Radius
	sizes := []float64{1, radius, math.Nextafter(radius, 0), math.Nextafter(radius, math.Inf(1))}
	for range 1000 {
		sizes = append(sizes, math.Exp2(800*r.Float64()-400))
	}
	for _, size := range sizes {
		scale := ozaki.Norms{One: size, Two: size}.Scale(radius)
		fraction, _ := math.Frexp(scale)
		require.Equal(t, 0.5, fraction, "a power of two")
		require.LessOrEqual(t, size*scale, radius)
		require.Greater(t, 2*size*scale, radius)
	}
}

// Just under a power of two the doubles are denser, so a first rounding there would stick.
func TestLimbsThatMakeADoubleAreNotRounded(t *testing.T) {
	const base = 1 << ozaki.LimbBits
	for borrowed := range 4000 {
		limbs := ozaki.Limbs{float64(borrowed) * base, float64(-borrowed), -(1 << 20)}
		require.Equal(t, -0x1p96, limbs.Rounded())
	}
}
