package ozaki_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/backend/pipeline"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/settings"
)

// An exactSum is floating-point numbers whose bits do not overlap, from the smallest.
// It loses nothing, short of overflow and underflow.
type exactSum []float64

func (s *exactSum) add(x float64) {
	kept := (*s)[:0]
	for _, y := range *s {
		sum := x + y
		fromY := sum - x
		lost := (x - (sum - fromY)) + (y - fromY)
		if lost != 0 {
			kept = append(kept, lost)
		}
		x = sum
	}
	*s = append(kept, x)
}

func (s *exactSum) addProduct(x, y float64) {
	rounded := float64(x * y)
	if rounded != 0 {
		s.add(rounded)
		s.add(math.FMA(x, y, -rounded))
	}
}

func (s exactSum) rounded() (sum float64) {
	for _, x := range s {
		sum += x
	}
	return sum
}

// A product is C = A·B. A is stored transposed, so both operands are lines end to end.
type product[T dense.Scalar] struct {
	size          dense.MNK
	rows, cols, c []T
}

// An element is the l-th of the i-th row of A, or of the i-th column of B.
type element func(i, l int) complex128

func newProduct[T dense.Scalar](size dense.MNK, ofA, ofB element) *product[T] {
	lines := func(count int, at element) []T {
		data := make([]T, count*size.K)
		for i := range count {
			for l := range size.K {
				data[i*size.K+l] = dense.Narrow[T](at(i, l))
			}
		}
		return data
	}
	return &product[T]{size: size, rows: lines(size.M, ofA), cols: lines(size.N, ofB), c: make([]T, size.M*size.N)}
}

func open(t *testing.T, driver device.Driver, emulation bool) *pipeline.Backend {
	dev, err := driver.Open(0)
	require.NoError(t, err)
	return openDevice(t, dev, emulation)
}

func openDevice(t *testing.T, dev device.Device, emulation bool) *pipeline.Backend {
	b := pipeline.New(dev, pipeline.Config{GPU: settings.GPU{Emulation: emulation}, Threads: 8})
	t.Cleanup(func() { assert.NoError(t, b.Close()) })
	return b
}

// multiply computes C in terms of some depth, and says how.
func (p *product[T]) multiply(t *testing.T, b *pipeline.Backend, depth int) backend.Tally {
	m, n, k := p.size.M, p.size.N, p.size.K
	whole := dense.Gemm{
		Alpha: 1,
		OpA:   dense.Trans,
		A:     dense.ViewOf(p.rows, k, m, k),
		B:     dense.ViewOf(p.cols, k, n, k),
		C:     dense.ViewOf(p.c, m, n, m),
	}
	b.ResetTally()
	for l := 0; l < k; l += depth {
		term := &backend.Term{Gemm: whole.Sub(0, 0, l, m, n, min(depth, k-l)), First: l == 0, Last: l+depth >= k, Depth: k}
		require.NoError(t, b.Accumulate(term))
	}
	require.Contains(t, []float64{0, float64(p.size.Volume())}, b.Tally().Total(), "a tally counts everything once, or nothing")
	return b.Tally()
}

// errorAt returns that of an element of C, in units of u·(|A||B|)ᵢⱼ.
func (p *product[T]) errorAt(i, j int) float64 {
	got := dense.Widen(p.c[i+j*p.size.M])
	re := exactSum{-real(got)}
	im := exactSum{-imag(got)}
	var magnitudes float64
	for l := range p.size.K {
		a := dense.Widen(p.rows[i*p.size.K+l])
		b := dense.Widen(p.cols[j*p.size.K+l])
		re.addProduct(real(a), real(b))
		re.addProduct(-imag(a), imag(b))
		im.addProduct(real(a), imag(b))
		im.addProduct(imag(a), real(b))
		magnitudes += cmplx.Abs(a) * cmplx.Abs(b)
	}
	difference := math.Hypot(re.rounded(), im.rounded())
	if difference == 0 {
		return 0
	}
	if dense.KindOf[T]().Real() == dense.Float32 {
		return difference / magnitudes / 0x1p-24
	}
	return difference / magnitudes / 0x1p-53
}

// worstError returns the largest of all elements, or of a sample if there are many. It is
// NaN if any is.
func (p *product[T]) worstError() (worst float64) {
	const sample = 1024
	r := rand.New(rand.NewPCG(2, 2))
	for turn := range min(len(p.c), sample) {
		at := turn
		if len(p.c) > sample {
			at = r.IntN(len(p.c))
		}
		worst = max(worst, p.errorAt(at%p.size.M, at/p.size.M))
	}
	return worst
}

// bound is the guarantee, in the same units.
func (p *product[T]) bound() float64 { return 2 * math.Sqrt(float64(p.size.K)) }

func TestTheReferenceIsExactAndSeesOneWrongBit(t *testing.T) {
	// 2⁶⁰ + 1 − 2⁶⁰ is 1, where floating point gives 0.
	terms := []complex128{0x1p60, 1, -0x1p60}
	p := newProduct[float64](dense.MNK{M: 1, N: 1, K: 3}, func(_, l int) complex128 { return terms[l] }, constant(1))
	assert.Equal(t, 0x1p-8, p.worstError())
	p.c[0] = 1
	assert.Zero(t, p.worstError())
	p.c[0] = math.Nextafter(1, 2)
	assert.Equal(t, 0x1p-60, p.worstError())
}
