package pipeline_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/settings"
	"github.com/gocosma/gocosma/internal/test/gputest"
)

// BenchmarkGPUTriangular reports a triangle's time over that of a product of the same sizes.
func BenchmarkGPUTriangular(b *testing.B) {
	for _, where := range []place{pinned, onDevice} {
		b.Run(fmt.Sprint("double, ", where), func(b *testing.B) { benchmarkTriangular[float64](b, where, 6144) })
		b.Run(fmt.Sprint("zdouble, ", where), func(b *testing.B) { benchmarkTriangular[complex128](b, where, 6144) })
	}
}

func benchmarkTriangular[T dense.Scalar](b *testing.B, where place, n int) {
	gpu := open(b, gputest.Real(b), settings.GPU{})
	// The triangle is so near the identity that B stays finite, however often it is applied.
	square := func(x T) dense.View {
		return copyTo[T](b, gpu.Device(), where, dense.ViewOf(slices.Repeat([]T{x}, n*n), n, n, n))
	}
	term := &backend.Term{Gemm: dense.Gemm{Alpha: 1, A: square(1e-9), B: square(1.1), C: square(0)}, First: true, Last: true}
	product := time.Hour
	for range 5 {
		start := time.Now()
		require.NoError(b, gpu.Accumulate(term))
		product = min(product, time.Since(start))
	}

	for _, c := range []struct {
		name   string
		solves bool
		opB    dense.Op
	}{
		{name: "trmm left"}, {name: "trmm right", opB: dense.Trans},
		{name: "trsm left", solves: true}, {name: "trsm right", solves: true, opB: dense.Trans},
	} {
		b.Run(c.name, func(b *testing.B) {
			t := &dense.Triangular{Solves: c.solves, Triangle: dense.Lower, IsUnit: true, Alpha: 1, OpB: c.opB, A: term.A, B: term.B}
			require.NoError(b, gpu.ApplyTriangular(t)) // cuBLAS loads its kernels
			for b.Loop() {
				require.NoError(b, gpu.ApplyTriangular(t))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(product), "gemms")
		})
	}
}
