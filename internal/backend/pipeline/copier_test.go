package pipeline_test

import (
	"errors"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/backend/pipeline"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/settings"
	"github.com/gocosma/gocosma/internal/test/gputest"
)

func TestGPUCopies(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) { checkCopies(t, open(t, driver, settings.GPU{})) })
}

func checkCopies(t *testing.T, b *pipeline.Backend) {
	checkRandomCopies[float32](t, b)
	checkRandomCopies[float64](t, b)
	checkRandomCopies[complex64](t, b)
	checkRandomCopies[complex128](t, b)
	checkClearingADiagonal(t, b)
}

// side is that of both arrays of a random copy.
const side = 60

func checkRandomCopies[T dense.Scalar](t *testing.T, b *pipeline.Backend) {
	random := rand.New(rand.NewPCG(9, 10))
	for _, way := range []struct{ from, to place }{
		{from: onDevice, to: onDevice}, {from: pinned, to: onDevice}, {from: onDevice, to: pinned}, {from: onDevice, to: pageable},
	} {
		from := newShelf(t, b.Device(), way.from, 16*side*side)
		to := newShelf(t, b.Device(), way.to, 16*side*side)
		draws := 10
		if way.from == way.to {
			draws = 80
		}
		for range draws {
			c := randomCopy(random, way.from == way.to)
			src, dst, want := operandsOf[T](random, &c)
			onHost := func(data []T) dense.View { return dense.ViewOf(data, side, side, side) }
			c.Src = from.twin(onHost(src))
			c.Dst = to.twin(onHost(dst))
			require.NoError(t, errors.Join(from.put(onHost(src)), to.put(onHost(dst)), b.Copy(&c), b.Sync(), to.take(onHost(dst))))
			require.True(t, slices.Equal(want, dst), "%+v", c)
		}
	}
}

func randomCopy(random *rand.Rand, mayCompute bool) dense.Copy {
	runs := func() []dense.Run {
		return []dense.Run{{Dst: random.IntN(3), Src: 50, Len: 1 + random.IntN(9)}, {Dst: 15, Src: random.IntN(5), Len: 1 + random.IntN(45)}}
	}
	c := dense.Copy{Rows: runs(), Cols: runs(), Alpha: 1}
	c.Mask = dense.Mask{Triangle: dense.Triangle(random.IntN(3)), Diagonal: random.IntN(21) - 10}
	if mayCompute {
		factors := []complex128{0, 1, 2 - 1i}
		c.Op = dense.Op(random.IntN(4))
		c.Alpha = factors[random.IntN(len(factors))]
		c.Beta = factors[random.IntN(len(factors))]
	}
	return c
}

// operandsOf returns arrays for c, with NaN in what it must not read, and its result.
func operandsOf[T dense.Scalar](random *rand.Rand, c *dense.Copy) (src, dst, want []T) {
	nan := dense.Narrow[T](cmplx.NaN())
	small := func() T { return dense.Narrow[T](complex(float64(random.IntN(9)-4), float64(random.IntN(9)-4))) }
	src = slices.Repeat([]T{nan}, side*side)
	dst = slices.Repeat([]T{77}, side*side)
	want = slices.Clone(dst)
	for _, row := range singly(c.Rows) {
		for _, col := range singly(c.Cols) {
			beyond := col.Dst - row.Dst - c.Mask.Diagonal
			if c.Mask.Triangle == dense.Upper && beyond < 0 || c.Mask.Triangle == dense.Lower && beyond > 0 {
				continue
			}
			at := row.Dst + col.Dst*side
			dst[at] = nan
			want[at] = 0
			if c.Beta != 0 {
				dst[at] = small()
				want[at] = dense.Narrow[T](c.Beta) * dst[at]
			}
			if c.Alpha != 0 {
				i, j := dense.Orient(c.Op, row.Src, col.Src)
				x := small()
				src[i+j*side] = x
				if c.Op.Conjugates() {
					x = dense.Narrow[T](cmplx.Conj(dense.Widen(x)))
				}
				want[at] += dense.Narrow[T](c.Alpha) * x
			}
		}
	}
	return src, dst, want
}

// singly returns runs of one index each.
func singly(runs []dense.Run) (single []dense.Run) {
	for _, r := range runs {
		for i := range r.Len {
			single = append(single, dense.Run{Dst: r.Dst + i, Src: r.Src + i, Len: 1})
		}
	}
	return single
}

// checkClearingADiagonal zeroes the imaginary parts of a diagonal, as one row of reals.
func checkClearingADiagonal(t *testing.T, b *pipeline.Backend) {
	const order, stride = 70, 1001
	given := slices.Repeat([]complex128{1 + 2i}, order*stride)
	want := slices.Clone(given)
	for i := range order {
		given[i+i*stride] = complex(1, math.NaN())
		want[i+i*stride] = 1
	}
	for _, where := range []place{pageable, onDevice} {
		got := slices.Clone(given)
		matrix := dense.ViewOf(got, stride, order, stride)
		s := newShelf(t, b.Device(), where, matrix.Bytes())
		require.NoError(t, s.put(matrix))

		reals := s.twin(matrix)
		reals.Kind = dense.Float64
		reals.Stride = 2 * (stride + 1)
		c := dense.Copy{Dst: reals.Sub(1, 0, 1, order), Rows: []dense.Run{{Len: 1}}, Cols: []dense.Run{{Len: order}}}
		if where == onDevice {
			require.NoError(t, errors.Join(b.Copy(&c), b.Sync()))
		} else {
			c.Part(0, 1)
		}
		require.NoError(t, s.take(matrix))
		assert.True(t, slices.Equal(want, got), "%v", where)
	}
}
