package ozaki_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/backend/pipeline"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/ozaki"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/sim"
)

func constant(z complex128) element { return func(int, int) complex128 { return z } }

func normal(seed uint64) element {
	r := rand.New(rand.NewPCG(seed, 0))
	return func(int, int) complex128 { return complex(r.NormFloat64(), r.NormFloat64()) }
}

// spread is uniform × exp(width·normal).
func spread(seed uint64, width float64) element {
	r := rand.New(rand.NewPCG(seed, 0))
	return func(int, int) complex128 {
		return complex(r.Float64()-0.5, r.Float64()-0.5) * complex(math.Exp(width*r.NormFloat64()), 0)
	}
}

// decaying is uniform × exp(−|i−l|/length), like a density matrix.
func decaying(seed uint64, length float64) element {
	uniform := spread(seed, 0)
	return func(i, l int) complex128 {
		return uniform(i, l) * complex(math.Exp(-math.Abs(float64(i-l))/length), 0)
	}
}

// times scales the elements for which a factor is not 1.
func (e element) times(factor func(i, l int) float64) element {
	return func(i, l int) complex128 {
		z := e(i, l)
		return complex(real(z)*factor(i, l), imag(z)*factor(i, l))
	}
}

// byKind holds the instances of a generic test.
type byKind map[dense.Kind]func(*testing.T, *pipeline.Backend)

// eachKind runs them on each device.
func eachKind(t *testing.T, tests byKind) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		b := open(t, gputest.Eager(driver, gputest.FastBus), true)
		for _, kind := range kinds {
			t.Run(kind.String(), func(t *testing.T) { tests[kind](t, b) })
		}
	})
}

func TestGPUOrdinaryDataIsEmulatedWithinTheBound(t *testing.T) {
	eachKind(t, byKind{
		dense.Float32:    ordinary[float32],
		dense.Float64:    ordinary[float64],
		dense.Complex64:  ordinary[complex64],
		dense.Complex128: ordinary[complex128],
	})
}

func ordinary[T dense.Scalar](t *testing.T, b *pipeline.Backend) {
	lineByLine := func(i, _ int) float64 { return math.Exp2(float64(7*i%50 - 25)) }
	someZeros := func(i, l int) float64 { return float64(min(i%5, l%3, 1)) }
	size := dense.MNK{M: 17, N: 9, K: 333}
	for name, p := range map[string]*product[T]{
		"normal":                 newProduct[T](size, normal(1), normal(2)),
		"log-normal":             newProduct[T](size, spread(1, 1), spread(2, 1)),
		"lines of many sizes":    newProduct[T](size, normal(1).times(lineByLine), normal(2).times(lineByLine)),
		"zeros and zero lines":   newProduct[T](size, normal(1).times(someZeros), spread(2, 1).times(someZeros)),
		"nothing but zeros in A": newProduct[T](size, constant(0), normal(2)),
	} {
		for _, depth := range []int{size.K, size.K / 3} {
			tally := p.multiply(t, b, depth)
			assert.Equal(t, tally.Total(), tally.Emulated, "%s: %v", name, tally)
			assert.LessOrEqual(t, tally.MostModuli, len(ozaki.Usual(dense.KindOf[T]()).Moduli)+1, name)
			assert.LessOrEqual(t, p.worstError(), p.bound(), name)
		}
	}
}

// opposed returns lines that are large where the others are small. So |A||B| is made of
// the small elements, which rounding harms most. They are all equal, so their errors add up.
func opposed[T dense.Scalar](r *rand.Rand, small float64) *product[T] {
	const k = 256
	lines := func(largeHalf int) element {
		var large, tiny complex128
		return func(_, l int) complex128 {
			if l == 0 {
				large = complex(1+r.Float64()/8, 0)
				tiny = complex(small*(1+r.Float64()/8), small*(1+r.Float64()/8))
			}
			if l/(k/2) == largeHalf {
				return large
			}
			return tiny
		}
	}
	return newProduct[T](dense.MNK{M: 6, N: 6, K: k}, lines(0), lines(1))
}

func TestGPUTheGuardHoldsAgainstOpposedLines(t *testing.T) {
	eachKind(t, byKind{
		dense.Float32:    againstOpposed[float32],
		dense.Float64:    againstOpposed[float64],
		dense.Complex64:  againstOpposed[complex64],
		dense.Complex128: againstOpposed[complex128],
	})
}

func againstOpposed[T dense.Scalar](t *testing.T, b *pipeline.Backend) {
	r := rand.New(rand.NewPCG(3, 3))
	moduli := map[int]bool{}
	var nearest, refused float64
	for bits := 0.0; bits < 30; bits += 0.25 {
		p := opposed[T](r, math.Exp2(-bits))
		tally := p.multiply(t, b, p.size.K)
		if tally.Emulated == 0 {
			refused += tally.WideRange
			continue
		}
		moduli[tally.MostModuli] = true
		nearest = max(nearest, p.worstError()/p.bound())
	}
	assert.LessOrEqual(t, nearest, 1.0)
	assert.Greater(t, nearest, 0.15, "these lines come near the bound, or they would test nothing")
	assert.Greater(t, len(moduli), 1)
	assert.Positive(t, refused)
}

// trusting makes the guard believe that all lines are parallel.
type trusting struct{ device.Device }

func (trusting) LeastCosines(_ device.Stream, _ device.Products, report []float64) error {
	for j := range report {
		report[j] = 1
	}
	return nil
}

func TestWithoutTheGuardTheBoundFails(t *testing.T) {
	dev, err := gputest.Eager(&sim.Machine{GPUs: 1, Memory: 1 << 30}, gputest.FastBus).Open(0)
	require.NoError(t, err)
	b := openDevice(t, trusting{Device: dev}, true)
	p := opposed[float64](rand.New(rand.NewPCG(4, 4)), 0x1p-20)
	require.Positive(t, p.multiply(t, b, p.size.K).Emulated)
	assert.Greater(t, p.worstError(), 100*p.bound())
}

func TestGPUSparseLinesTakeTheMostModuli(t *testing.T) {
	eachKind(t, byKind{
		dense.Float32:    sparse[float32],
		dense.Float64:    sparse[float64],
		dense.Complex64:  sparse[complex64],
		dense.Complex128: sparse[complex128],
	})
}

// sparse has lines that meet in one small element, and whose others fill the 7 bits.
func sparse[T dense.Scalar](t *testing.T, b *pipeline.Backend) {
	most := 0
	for _, k := range []int{64, 512, 4096, 32768} {
		for _, shared := range []float64{1, 0.3, 0.1, 0.04} {
			pattern := func(parity int) func(_, l int) float64 {
				return func(_, l int) float64 {
					if l == 0 {
						return shared
					}
					return float64((l + parity) % 2)
				}
			}
			z := constant(complex(math.Pi, math.E))
			p := newProduct[T](dense.MNK{M: 1, N: 1, K: k}, z.times(pattern(0)), z.times(pattern(1)))
			tally := p.multiply(t, b, k)
			if tally.Emulated > 0 {
				most = max(most, tally.MostModuli)
				assert.LessOrEqual(t, p.worstError(), p.bound())
			}
		}
	}
	assert.Len(t, ozaki.Largest(dense.KindOf[T]()).Moduli, most)
}

func TestGPUTheLargestIntegersAreRebuilt(t *testing.T) {
	eachKind(t, byKind{
		dense.Float32:    largest[float32],
		dense.Float64:    largest[float64],
		dense.Complex64:  largest[complex64],
		dense.Complex128: largest[complex128],
	})
}

// largest multiplies parallel and opposite lines whose norms are all but the radius, at
// and past the depth that fills 32 bits.
func largest[T dense.Scalar](t *testing.T, b *pipeline.Backend) {
	kind := dense.KindOf[T]()
	for _, k := range []int{256, ozaki.Deepest, ozaki.Deepest + 1} {
		size := ozaki.Usual(kind).Radius * (1 - 0x1p-20) / math.Sqrt(float64(k))
		signs := []complex128{1, -1}
		if kind.IsComplex() {
			signs = []complex128{1i, cmplx.Rect(1, 3)}
		}
		line := func(i, _ int) complex128 { return signs[i] * complex(size, 0) }
		p := newProduct[T](dense.MNK{M: 2, N: 2, K: k}, line, line)
		tally := p.multiply(t, b, k)
		assert.Equal(t, tally.Total(), tally.Emulated, "%d: %v", k, tally)
		assert.LessOrEqual(t, p.worstError(), p.bound(), k)
	}
}

func TestGPUWhatCannotBeShownIsNative(t *testing.T) {
	eachKind(t, byKind{
		dense.Float32:    refused[float32],
		dense.Float64:    refused[float64],
		dense.Complex64:  refused[complex64],
		dense.Complex128: refused[complex128],
	})
}

func refused[T dense.Scalar](t *testing.T, b *pipeline.Backend) {
	denormal, huge := 0x1p-1060, 0x1p600
	if dense.KindOf[T]().Real() == dense.Float32 {
		denormal, huge = 0x1p-140, 0x1p100
	}
	size := dense.MNK{M: 3, N: 70, K: 200}
	// The last column comes after those that the guard probes first.
	inLastColumn := func(factor func(l int) float64) *product[T] {
		return newProduct[T](size, normal(1), normal(2).times(func(j, l int) float64 {
			if j == size.N-1 {
				return factor(l)
			}
			return 1
		}))
	}
	once := func(x float64) func(int) float64 {
		return func(l int) float64 {
			if l == 150 {
				return x
			}
			return 1
		}
	}

	for _, x := range []float64{math.NaN(), math.Inf(-1)} {
		p := inLastColumn(once(x))
		tally := p.multiply(t, b, size.K)
		assert.Equal(t, tally.Total(), tally.NotFinite, "%v: %v", x, tally)
		for at, z := range p.c {
			isFinite := !cmplx.IsNaN(dense.Widen(z)) && !cmplx.IsInf(dense.Widen(z))
			require.Equal(t, at/size.M < size.N-1, isFinite)
		}
	}

	spikeMeetsZero := inLastColumn(once(1e9))
	spikeMeetsZero.rows[150] = 0
	for name, p := range map[string]*product[T]{
		"a denormal line":           inLastColumn(func(int) float64 { return denormal }),
		"a huge element":            inLastColumn(once(huge)),
		"a spike that meets a zero": spikeMeetsZero,
		"a density matrix":          newProduct[T](size, decaying(1, 1), decaying(2, 1)),
	} {
		tally := p.multiply(t, b, size.K)
		assert.Equal(t, tally.Total(), tally.WideRange, "%s: %v", name, tally)
		assert.LessOrEqual(t, p.errorAt(0, 0), float64(size.K), name)
	}

	p := inLastColumn(once(denormal))
	assert.Positive(t, p.multiply(t, b, size.K).Emulated, "one denormal is negligible")
	assert.LessOrEqual(t, p.worstError(), p.bound())
}

// TestGPUErrorTable logs the table of docs/emulation.md.
func TestGPUErrorTable(t *testing.T) {
	driver := asIfResident{Driver: gputest.Real(t)}
	const n = 8192
	for name, data := range map[string]func(seed uint64) element{
		"normal":                    normal,
		"uniform × exp(normal)":     func(seed uint64) element { return spread(seed, 1) },
		"uniform × exp(4·normal)":   func(seed uint64) element { return spread(seed, 4) },
		"uniform × exp(−|i−j|/100)": func(seed uint64) element { return decaying(seed, 100) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProduct[float64](dense.MNK{M: n, N: n, K: n}, data(1), data(2))
			p.multiply(t, open(t, driver, false), n)
			ofCublas := p.worstError()
			tally := p.multiply(t, open(t, driver, true), n)
			ours := p.worstError()
			t.Logf("%s: cuBLAS %.2g, ours %.2g, bound %.0f; %v", name, ofCublas, ours, p.bound(), tally)
			assert.Zero(t, tally.TooSmall)
			assert.LessOrEqual(t, ours, p.bound())
		})
	}
}

// asIfResident makes the copies seem free, so that they have no say in what is emulated.
type asIfResident struct{ device.Driver }

type withFastBus struct{ device.Device }

func (d asIfResident) Open(ordinal int) (device.Device, error) {
	dev, err := d.Driver.Open(ordinal)
	return withFastBus{Device: dev}, err
}

func (d withFastBus) Info() device.Info {
	info := d.Device.Info()
	info.Bus = gputest.FastBus
	return info
}

func TestGPUIntegersComeOutExact(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		r := rand.New(rand.NewPCG(5, 5))
		small := func(int, int) complex128 { return complex(float64(r.IntN(5)-2), 0) }
		p := newProduct[float64](dense.MNK{M: 32, N: 32, K: 1500}, small, small)
		require.Positive(t, p.multiply(t, open(t, gputest.Eager(driver, gputest.FastBus), true), p.size.K).Emulated)
		assert.Zero(t, p.worstError())
	})
}
