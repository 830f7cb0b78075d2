package gpu_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/gpu"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/layout"
)

// BenchmarkGemm times square double products from host to host, on a real GPU.
func BenchmarkGemm(b *testing.B) {
	for _, n := range []int{8192, 16384} {
		b.Run(fmt.Sprintf("n=%d/pinned", n), func(b *testing.B) {
			d := open(b, gputest.Real(b))
			data, err := gpu.Alloc[float64](d, 3*n*n)
			require.NoError(b, err)
			benchmarkSquare(b, d, n, data)
		})
		b.Run(fmt.Sprintf("n=%d/pageable", n), func(b *testing.B) {
			d := open(b, gputest.Real(b))
			benchmarkSquare(b, d, n, make([]float64, 3*n*n))
		})
	}
}

// benchmarkSquare takes three n×n matrices from data. They are random, because a
// GPU draws less power on plainer numbers, and so runs faster.
func benchmarkSquare(b *testing.B, d *gpu.Device, n int, data []float64) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range data {
		data[i] = r.Float64() - 0.5
	}
	matrix := func(i int) layout.Array[float64] {
		return layout.Array[float64]{Rows: n, Cols: n, Data: data[i*n*n : (i+1)*n*n]}
	}
	left := matrix(0)
	right := matrix(1)
	result := matrix(2)
	multiply := func() {
		if err := gpu.Gemm(d, gpu.NoTrans, gpu.NoTrans, 1, left, right, 0, result); err != nil {
			b.Fatal(err)
		}
	}

	multiply() // the first call obtains the buffers
	b.ReportAllocs()
	for b.Loop() {
		multiply()
	}
	flops := 2 * float64(n) * float64(n) * float64(n) * float64(b.N)
	b.ReportMetric(flops/b.Elapsed().Seconds()/1e12, "TFLOP/s")

	for range 20 {
		i := r.IntN(n)
		j := r.IntN(n)
		var want float64
		for l := range n {
			want += left.At(i, l) * right.At(l, j)
		}
		require.InDelta(b, want, result.At(i, j), 1e-10)
	}
}
