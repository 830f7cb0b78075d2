package pipeline_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/settings"
	"github.com/gocosma/gocosma/internal/test/gputest"
)

// TestGPUErrorOf3M logs the errors of single-precision products against a
// double-precision loop, for imaginary parts of two sizes.
func TestGPUErrorOf3M(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		const n, k, roundoff = 64, 4096, 0x1p-24
		for _, scale := range []float32{1, 1e-3} {
			r := rand.New(rand.NewPCG(3, 3))
			a, b, want := make([]complex64, n*k), make([]complex64, k*n), make([]complex128, n*n)
			for i := range a {
				a[i], b[i] = complex(r.Float32()-0.5, scale*(r.Float32()-0.5)), complex(r.Float32()-0.5, scale*(r.Float32()-0.5))
			}
			for e := range want {
				for l := range k {
					want[e] += complex128(a[e%n+l*n]) * complex128(b[l+e/n*k])
				}
			}
			for _, threeM := range []bool{false, true} {
				got := make([]complex64, n*n)
				g := dense.Gemm{Alpha: 1, A: dense.ViewOf(a, n, k, n), B: dense.ViewOf(b, k, n, k), C: dense.ViewOf(got, n, n, n)}
				require.NoError(t, open(t, driver, settings.GPU{}, threeM).Accumulate(&backend.Panel{Gemm: g, First: true, Last: true}))
				re, im := relativeError(got, want, func(z complex128) float64 { return real(z) }), relativeError(got, want, func(z complex128) float64 { return imag(z) })
				t.Logf("imaginary parts %g, 3M %-5t: real %.1e, imaginary %.1e", scale, threeM, re, im)
				bound := 2 * math.Sqrt(k) * roundoff
				if assert.Less(t, re, bound); threeM {
					bound /= float64(scale)
				}
				assert.Less(t, im, bound)
			}
		}
	})
}

// relativeError is in the Frobenius norm of one part.
func relativeError(got []complex64, want []complex128, part func(complex128) float64) float64 {
	var difference, norm float64
	for i, w := range want {
		difference, norm = math.Hypot(difference, part(complex128(got[i])-w)), math.Hypot(norm, part(w))
	}
	return difference / norm
}
