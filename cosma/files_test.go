package cosma_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/layout"
)

// The fixtures are 2×3 matrices that NumPy saved.
const fixtures = "../internal/npy/testdata/"

func TestSaveWritesWhatNumPyDoes(t *testing.T) {
	out := filepath.Join(t.TempDir(), "a.npy")
	eachRank(t, 4, onCPU, func(ctx *cosma.Context) {
		info, err := cosma.Stat(ctx, fixtures+"c8-big-fortran.npy")
		require.NoError(t, err)
		assert.Equal(t, cosma.FileInfo{Rows: 2, Cols: 3, IsComplex: true}, info)
		a, err := cosma.LoadMatrix[complex128](ctx, fixtures+"c8-big-fortran.npy")
		require.NoError(t, err)
		assert.Equal(t, layout.EvenColSlabs(2, 3, 4), a.Layout())
		require.NoError(t, a.Save(out))
	})
	want := must[[]byte](t)(os.ReadFile(fixtures + "c16.npy"))
	assert.Equal(t, want, must[[]byte](t)(os.ReadFile(out)))
}

func TestBadFilesChangeNothing(t *testing.T) {
	dir := t.TempDir()
	large := filepath.Join(t.TempDir(), "large.npy")
	eachRank(t, 3, onCPU, func(ctx *cosma.Context) {
		a := matrixAt(place{t: t, ctx: ctx}, layout.EvenColSlabs(2, 3, 3), func(_, j int) float64 { return float64(j) * 1e300 })
		onLast := func(usual, last string) string {
			if ctx.Rank() == 2 {
				return last
			}
			return usual
		}
		assert.ErrorContains(t, a.Load(fixtures+"c8.npy"), "imaginary parts")
		assert.ErrorContains(t, a.T().Load(fixtures+"f8.npy"), "f8.npy is 2×3, but the matrix is 3×2")
		assert.ErrorContains(t, a.Load(fixtures+"bad-3d.npy"), "3-D")
		assert.ErrorContains(t, a.Load(dir), "not a regular file")
		assert.ErrorContains(t, a.Load(onLast(fixtures+"f8.npy", dir+"/absent.npy")), "rank 2: cannot read "+dir+"/absent.npy")
		assert.ErrorContains(t, a.Load(fixtures+onLast("f8.npy", "f4.npy")), "ranks disagree")
		assert.ErrorContains(t, a.Save(dir+"/absent/a.npy"), "directory does not exist")
		assert.ErrorContains(t, a.Save(dir+onLast("/a.npy", "/b.npy")), "rank 2 has path=")
		assert.Equal(t, []float64{0, 2e300}, []float64{must[float64](t)(a.Sub(0, 0, 1, 1).Trace()), must[float64](t)(a.Sub(1, 2, 1, 1).Trace())})

		require.NoError(t, a.Save(large))
		_, err := cosma.LoadMatrix[float32](ctx, large)
		assert.ErrorContains(t, err, "rank 1: cannot read "+large+": it holds a number of size 1e+300")
		_, err = cosma.LoadMatrix[float32](ctx, dir+"/absent.npy")
		assert.ErrorIs(t, err, os.ErrNotExist)
		assertUsable(t, ctx)
	})
	assert.Empty(t, must[[]os.DirEntry](t)(os.ReadDir(dir)))
}
