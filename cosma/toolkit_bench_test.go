package cosma_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/layout"
)

func BenchmarkToolkit(b *testing.B) {
	for _, onDevice := range []bool{false, true} {
		b.Run(fmt.Sprint("device=", onDevice), func(b *testing.B) {
			options, allocate := onCPU, cosma.NewMatrix[float64]
			if onDevice {
				options, allocate = onGPU(gputest.Real(b)), cosma.NewDeviceMatrix[float64]
			}
			require.NoError(b, comm.Run(1, func(world comm.Comm) error {
				ctx, err := cosma.New(world, options...)
				require.NoError(b, err)
				for _, l := range []layout.Grid{layout.Single(8192, 8192, 0), layout.Single(1<<21, 32, 0)} {
					x, err := allocate(ctx, l)
					require.NoError(b, err)
					require.NoError(b, x.Fill(func(i, j int) float64 { return float64(i - j) }))
					benchmarkOn(b, ctx, x)
					require.NoError(b, x.Close())
				}
				return ctx.Close()
			}))
		})
	}
}

// benchmarkOn times each call, beside a copy of the matrix as a measure of the memory's rate.
func benchmarkOn(b *testing.B, ctx *cosma.Context, x *cosma.Matrix[float64]) {
	rows, cols := x.Dims()
	y, err := x.Clone()
	require.NoError(b, err)
	defer y.Close()
	run := func(name string, call func() error) {
		b.Run(fmt.Sprintf("%d×%d/%s", rows, cols, name), func(b *testing.B) {
			b.SetBytes(int64(rows * cols * dense.Float64.Size()))
			for b.Loop() {
				require.NoError(b, call())
			}
		})
	}
	run("copy", func() error { return cosma.Redistribute(ctx, 1, x, 0, y) })
	for _, which := range allNorms {
		run("Norm"+string(which), func() error {
			_, err := x.Norm(which)
			return err
		})
	}
	run("ColNorms", func() error {
		_, err := x.ColNorms()
		return err
	})
	run("Dot", func() error {
		_, err := cosma.Dot(ctx, x, y)
		return err
	})
	run("Scale", func() error { return y.Scale(-1) })
	signs := slices.Repeat([]float64{-1}, rows)
	run("ScaleRows", func() error { return y.ScaleRows(signs) })
}
