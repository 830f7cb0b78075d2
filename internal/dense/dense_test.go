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
	const side = 360 // room for a run that crosses a tile, in every type
	random := func() []T {
		data := make([]T, side*side)
		for i := range data {
			data[i] = Narrow[T](complex(float64(r.IntN(99)), float64(r.IntN(99))))
		}
		return data
	}
	runs := func() []Run { return []Run{{r.IntN(5), r.IntN(50), 1 + r.IntN(300)}, {305, r.IntN(50), r.IntN(50)}} }
	src, old := random(), random()
	for range 200 {
		dst, want := slices.Clone(old), slices.Clone(old)
		c := Copy{
			Dst: ViewOf(dst, side, side, side), Src: ViewOf(src, side, side, side), Rows: runs(), Cols: runs(), Op: Op(r.IntN(4) * r.IntN(2)),
			Alpha: []complex128{0, 1, 1, Widen(Narrow[T](3 + 2i))}[r.IntN(4)],
			Beta:  []complex128{0, 0, 1, -3}[r.IntN(4)], Cold: r.IntN(2) == 0,
		}
		for _, rows := range c.Rows {
			for _, cols := range c.Cols {
				for e := range rows.Len * cols.Len {
					i, j := Orient(c.Op, rows.Src+e%rows.Len, cols.Src+e/rows.Len)
					x, y := Widen(src[i+j*side]), &want[rows.Dst+e%rows.Len+(cols.Dst+e/rows.Len)*side]
					if c.Op.Conjugates() {
						x = cmplx.Conj(x)
					}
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
	r, data := rand.New(rand.NewPCG(2, 2)), make([]float32, 100)
	for range 5000 {
		var views [2]View
		users, shared := map[int]int{}, false
		for v := range views {
			start, rows, cols := r.IntN(30), r.IntN(5), r.IntN(5)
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
	src, dst := slices.Repeat([]float64{1}, side*side), slices.Repeat([]float64{2}, side*side)
	all := []Run{{Len: side}}
	var ordered, shuffled []Run
	for i := range side / block {
		ordered = append(ordered, Run{i * block, i * block, block})
		shuffled = append(shuffled, Run{i * block, i * 5 % (side / block) * block, block})
	}
	b.Run("memory", func(b *testing.B) {
		for b.SetBytes(8 * side * side); b.Loop(); {
			copy(dst, src)
		}
	})
	for name, c := range map[string]Copy{"ordered": {Rows: ordered}, "shuffled": {Rows: shuffled}, "transposed": {Rows: all, Op: Trans}} {
		c.Dst, c.Src, c.Cols, c.Alpha, c.Cold = ViewOf(dst, side, side, side), ViewOf(src, side, side, side), all, 1, true
		b.Run(name, func(b *testing.B) {
			for b.SetBytes(8 * side * side); b.Loop(); {
				c.Part(0, 1)
			}
		})
	}
}
