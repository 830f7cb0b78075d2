package dense

import (
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCopyAgreesWithALoop(t *testing.T) {
	t.Run("float", copyAgreesWithALoop[float32])
	t.Run("double", copyAgreesWithALoop[float64])
	t.Run("zfloat", copyAgreesWithALoop[complex64])
	t.Run("zdouble", copyAgreesWithALoop[complex128])
}

func copyAgreesWithALoop[T Scalar](t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	const side = 360 // room for a run that is longer than the scratch array, in every type
	random := func() []T {
		data := make([]T, side*side)
		for i := range data {
			data[i] = Narrow[T](complex(float64(r.IntN(99)), float64(r.IntN(99))))
		}
		return data
	}
	runs := func() []Run {
		return []Run{
			{Dst: r.IntN(5), Src: r.IntN(50), Len: 1 + r.IntN(300)},
			{Dst: 305, Src: r.IntN(50), Len: r.IntN(50)},
		}
	}
	alphas := []complex128{0, 1, 1, Widen(Narrow[T](3 + 2i))}
	betas := []complex128{0, 0, 1, -3}
	src, old := random(), random()
	for range 200 {
		dst, want := slices.Clone(old), slices.Clone(old)
		c := Copy{
			Dst:   ViewOf(dst, side, side, side),
			Src:   ViewOf(src, side, side, side),
			Rows:  runs(),
			Cols:  runs(),
			Op:    Op(r.IntN(4) * r.IntN(2)), // mostly NoTrans
			Alpha: alphas[r.IntN(len(alphas))],
			Beta:  betas[r.IntN(len(betas))],
			Cold:  r.IntN(2) == 0,
		}
		for _, rows := range c.Rows {
			for _, cols := range c.Cols {
				for e := range rows.Len * cols.Len {
					i, j := e%rows.Len, e/rows.Len
					srcRow, srcCol := Orient(c.Op, rows.Src+i, cols.Src+j)
					x := Widen(src[srcRow+srcCol*side])
					if c.Op.Conjugates() {
						x = cmplx.Conj(x)
					}
					y := &want[rows.Dst+i+(cols.Dst+j)*side]
					*y = Narrow[T](c.Alpha*x + c.Beta*Widen(*y))
				}
			}
		}
		parts := 1 + r.IntN(3)
		for part := range parts {
			c.Part(part, parts)
		}
		require.True(t, slices.Equal(want, dst), "%+v", c)
	}
}

func TestOverlapsAgreesWithMarking(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	data := make([]float32, 100)
	for range 5000 {
		var views [2]View
		users := map[int]int{} // by element: the views that have it
		shared := false
		for v := range views {
			start := r.IntN(30)
			rows, cols := r.IntN(5), r.IntN(5)
			views[v] = ViewOf(data[start:], rows, cols, max(1, rows)+r.IntN(6))
			for e := range rows * cols {
				at := start + e%rows + e/rows*views[v].Stride
				users[at]++
				shared = shared || users[at] == 2
			}
		}
		require.Equal(t, shared, views[0].Overlaps(views[1]), "%+v", views)
	}
}

// BenchmarkCopy sets packing and transposing beside a plain copy of as many bytes.
func BenchmarkCopy(b *testing.B) {
	const side, block = 4096, 128
	src := slices.Repeat([]float64{1}, side*side)
	dst := slices.Repeat([]float64{2}, side*side)
	all := []Run{{Len: side}}
	const blocks = side / block
	var ordered, shuffled []Run
	for i := range blocks {
		ordered = append(ordered, Run{Dst: i * block, Src: i * block, Len: block})
		shuffled = append(shuffled, Run{Dst: i * block, Src: (i * 5 % blocks) * block, Len: block})
	}
	b.Run("memory", func(b *testing.B) {
		b.SetBytes(8 * side * side)
		for b.Loop() {
			copy(dst, src)
		}
	})
	for name, c := range map[string]Copy{
		"ordered":    {Rows: ordered},
		"shuffled":   {Rows: shuffled},
		"transposed": {Rows: all, Op: Trans},
	} {
		c.Dst = ViewOf(dst, side, side, side)
		c.Src = ViewOf(src, side, side, side)
		c.Cols = all
		c.Alpha = 1
		c.Cold = true
		b.Run(name, func(b *testing.B) {
			b.SetBytes(8 * side * side)
			for b.Loop() {
				c.Part(0, 1)
			}
		})
	}
}
