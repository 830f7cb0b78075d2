package dense

import (
	"iter"
	"unsafe"
)

// Run pairs Len consecutive indices of a destination and of a source.
type Run struct{ Dst, Src, Len int }

// Copy is the update Dst = Alpha·Op(Src) + Beta·Dst on the rows and columns
// that the runs select, from Dst and from Op(Src). The views give only address,
// stride and kind. With Beta = 0, Dst is not read; with Alpha = 0, Src is not.
type Copy struct {
	Dst, Src    View
	Rows, Cols  []Run
	Op          Op
	Alpha, Beta complex128
	// Cold is a hint that Dst will have left the cache before it is read.
	Cold bool
}

// Count returns the number of indices in some runs.
func Count(runs []Run) (n int) {
	for _, r := range runs {
		n += r.Len
	}
	return n
}

// Bytes returns the size of what is written.
func (c *Copy) Bytes() int { return Count(c.Rows) * Count(c.Cols) * c.Dst.Kind.Size() }

// Part updates the i-th of n equal shares of the columns, on the host.
func (c *Copy) Part(i, n int) {
	switch c.Dst.Kind {
	case Float32:
		copyShare[float32](c, i, n)
	case Float64:
		copyShare[float64](c, i, n)
	case Complex64:
		copyShare[complex64](c, i, n)
	case Complex128:
		copyShare[complex128](c, i, n)
	}
	if c.Cold {
		fence()
	}
}

// share yields the i-th of n equal shares of the columns.
func (c *Copy) share(i, n int) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		total := Count(c.Cols)
		from, to := total*i/n, total*(i+1)/n
		for _, cols := range c.Cols {
			if lo, hi := max(from, 0), min(to, cols.Len); lo < hi && !yield(Run{cols.Dst + lo, cols.Src + lo, hi - lo}) {
				return
			}
			from, to = from-cols.Len, to-cols.Len
		}
	}
}

// column returns n elements of v, from (i, j) down.
func column[T Scalar](v *View, i, j, n int) []T {
	return unsafe.Slice((*T)(unsafe.Add(v.Ptr, (i+j*v.Stride)*int(unsafe.Sizeof(T(0))))), n)
}

func copyShare[T Scalar](c *Copy, i, n int) {
	alpha, beta := Narrow[T](c.Alpha), Narrow[T](c.Beta)
	if alpha != 0 && c.Op != NoTrans {
		transformShare(c, i, n, alpha, beta)
		return
	}
	for cols := range c.share(i, n) {
		for j := range cols.Len {
			for _, rows := range c.Rows {
				if dst := column[T](&c.Dst, rows.Dst, cols.Dst+j, rows.Len); alpha == 0 {
					scale(dst, beta)
				} else {
					update(dst, column[T](&c.Src, rows.Src, cols.Src+j, rows.Len), alpha, beta, c.Cold)
				}
			}
		}
	}
}

// tile is the side of the squares that are transposed in the cache. The columns
// of a buffer are padded, so that they do not compete for the same cache sets.
const tile = 64

type buffer[T Scalar] [tile][tile + 8]T

// transformShare passes Op(Src) through a small buffer, so that both arrays are
// walked down their columns whatever their strides.
func transformShare[T Scalar](c *Copy, i, n int, alpha, beta T) {
	var b buffer[T]
	for cols := range c.share(i, n) {
		for j := 0; j < cols.Len; j += tile {
			for _, rows := range c.Rows {
				for i := 0; i < rows.Len; i += tile {
					height, width := min(tile, rows.Len-i), min(tile, cols.Len-j)
					b.load(c, rows.Src+i, cols.Src+j, height, width)
					for x := range width {
						if c.Op.Conjugates() {
							conjugate(b[x][:height])
						}
						update(column[T](&c.Dst, rows.Dst+i, cols.Dst+j+x, height), b[x][:height], alpha, beta, c.Cold)
					}
				}
			}
		}
	}
}

// load fills the buffer's columns with the block of Op(Src) at (i, j), unconjugated.
// Reading eight columns of Src at once keeps many cache misses in flight.
func (b *buffer[T]) load(c *Copy, i, j, height, width int) {
	if !c.Op.Transposes() {
		for x := range width {
			copy(b[x][:], column[T](&c.Src, i, j+x, height))
		}
		return
	}
	row := func(y int) []T { return column[T](&c.Src, j, i+min(y, height-1), width) }
	for y := 0; y < height; y += 8 {
		r0, r1, r2, r3, r4, r5, r6, r7 := row(y), row(y+1), row(y+2), row(y+3), row(y+4), row(y+5), row(y+6), row(y+7)
		for x := range r0 {
			to := (*[8]T)(b[x][y:])
			to[0], to[1], to[2], to[3] = r0[x], r1[x], r2[x], r3[x]
			to[4], to[5], to[6], to[7] = r4[x], r5[x], r6[x], r7[x]
		}
	}
}

func conjugate[T Scalar](xs []T) {
	switch xs := any(xs).(type) {
	case []complex64:
		for i, x := range xs {
			xs[i] = complex(real(x), -imag(x))
		}
	case []complex128:
		for i, x := range xs {
			xs[i] = complex(real(x), -imag(x))
		}
	}
}

// update computes dst = alpha·src + beta·dst. It never multiplies by 0 or 1,
// which would turn an infinite complex number into NaN.
func update[T Scalar](dst, src []T, alpha, beta T, cold bool) {
	const worthStreaming = 512 // bytes
	dst = dst[:len(src)]
	switch bytes := len(src) * int(unsafe.Sizeof(alpha)); {
	case beta == 0 && alpha == 1 && cold && bytes >= worthStreaming:
		stream(unsafe.Slice((*byte)(unsafe.Pointer(&dst[0])), bytes), unsafe.Slice((*byte)(unsafe.Pointer(&src[0])), bytes))
	case beta == 0 && alpha == 1:
		copy(dst, src)
	case beta == 0:
		for i, x := range src {
			dst[i] = alpha * x
		}
	case alpha == 1:
		scale(dst, beta)
		for i, x := range src {
			dst[i] += x
		}
	default:
		scale(dst, beta)
		for i, x := range src {
			dst[i] += alpha * x
		}
	}
}

func scale[T Scalar](xs []T, beta T) {
	switch beta {
	case 0:
		clear(xs)
	case 1:
	default:
		for i := range xs {
			xs[i] *= beta
		}
	}
}
