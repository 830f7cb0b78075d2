package pipeline_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/backend/pipeline"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/test/gputest"
)

// TestGPUErrorOf3M logs the errors of single-precision products against a
// double-precision loop, for imaginary parts of two sizes.
func TestGPUErrorOf3M(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		const (
			n        = 64
			k        = 4096
			roundoff = 0x1p-24
		)
		for _, scale := range []float32{1, 1e-3} {
			r := rand.New(rand.NewPCG(3, 3))
			a := make([]complex64, n*k)
			b := make([]complex64, k*n)
			for i := range a {
				a[i] = complex(r.Float32()-0.5, scale*(r.Float32()-0.5))
				b[i] = complex(r.Float32()-0.5, scale*(r.Float32()-0.5))
			}
			want := make([]complex128, n*n)
			for j := range n {
				for i := range n {
					for l := range k {
						want[i+j*n] += complex128(a[i+l*n]) * complex128(b[l+j*k])
					}
				}
			}
			for _, threeM := range []bool{false, true} {
				got := make([]complex64, n*n)
				g := dense.Gemm{Alpha: 1, A: dense.ViewOf(a, n, k, n), B: dense.ViewOf(b, k, n, k), C: dense.ViewOf(got, n, n, n)}
				target := openWith(t, driver, pipeline.Config{ThreeM: threeM})
				require.NoError(t, target.Accumulate(&backend.Term{Gemm: g, First: true, Last: true}))
				realError := relativeError(got, want, realPart)
				imaginaryError := relativeError(got, want, imaginaryPart)
				t.Logf("imaginary parts %g, 3M %-5t: real %.1e, imaginary %.1e", scale, threeM, realError, imaginaryError)

				bound := 2 * math.Sqrt(k) * roundoff
				assert.Less(t, realError, bound)
				if threeM {
					bound /= float64(scale)
				}
				assert.Less(t, imaginaryError, bound)
			}
		}
	})
}

func realPart(z complex128) float64      { return real(z) }
func imaginaryPart(z complex128) float64 { return imag(z) }

// relativeError is in the Frobenius norm of one part.
func relativeError(got []complex64, want []complex128, part func(complex128) float64) float64 {
	var difference, norm float64
	for i, w := range want {
		difference = math.Hypot(difference, part(complex128(got[i])-w))
		norm = math.Hypot(norm, part(w))
	}
	return difference / norm
}
