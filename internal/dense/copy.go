package dense

import "unsafe"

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
	total := Count(c.Cols)
	from, to := total*i/n, total*(i+1)/n
	for _, cols := range c.Cols {
		if lo, hi := max(from, 0), min(to, cols.Len); lo < hi {
			share := Run{cols.Dst + lo, cols.Src + lo, hi - lo}
			switch c.Dst.Kind {
			case Float32:
				copyColumns[float32](c, share)
			case Float64:
				copyColumns[float64](c, share)
			case Complex64:
				copyColumns[complex64](c, share)
			case Complex128:
				copyColumns[complex128](c, share)
			}
		}
		from, to = from-cols.Len, to-cols.Len
	}
}

// column returns n elements of v, from (i, j) down.
func column[T Scalar](v *View, i, j, n int) []T {
	return unsafe.Slice((*T)(unsafe.Add(v.Ptr, (i+j*v.Stride)*int(unsafe.Sizeof(T(0))))), n)
}

func copyColumns[T Scalar](c *Copy, cols Run) {
	alpha, beta := Narrow[T](c.Alpha), Narrow[T](c.Beta)
	if alpha != 0 && c.Op != NoTrans {
		transformColumns(c, cols, alpha, beta)
		return
	}
	if c.Cold && alpha == 1 && beta == 0 {
		streamColumns[T](c, cols)
		return
	}
	for j := range cols.Len {
		for _, rows := range c.Rows {
			dst := column[T](&c.Dst, rows.Dst, cols.Dst+j, rows.Len)
			if alpha == 0 {
				scale(dst, beta)
			} else {
				update(dst, column[T](&c.Src, rows.Src, cols.Src+j, rows.Len), alpha, beta)
			}
		}
	}
}

func streamColumns[T Scalar](c *Copy, cols Run) {
	const worthStreaming = 512 // bytes
	size := int(unsafe.Sizeof(T(0)))
	bytes := func(xs []T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(&xs[0])), len(xs)*size) }
	for j := range cols.Len {
		for _, rows := range c.Rows {
			dst, src := column[T](&c.Dst, rows.Dst, cols.Dst+j, rows.Len), column[T](&c.Src, rows.Src, cols.Src+j, rows.Len)
			if rows.Len*size < worthStreaming {
				copy(dst, src)
			} else {
				stream(bytes(dst), bytes(src))
			}
		}
	}
	fence()
}

// tile is the side of the squares that are transposed in the first-level cache.
const tile = 32

// transformColumns passes Op(Src) through a small buffer, so that both arrays
// are walked down their columns whatever their strides.
func transformColumns[T Scalar](c *Copy, cols Run, alpha, beta T) {
	var buffer [tile][tile]T
	for j := 0; j < cols.Len; j += tile {
		width := min(tile, cols.Len-j)
		for _, rows := range c.Rows {
			for i := 0; i < rows.Len; i += tile {
				height := min(tile, rows.Len-i)
				load(&buffer, c, rows.Src+i, cols.Src+j, height, width)
				for x := range width {
					if c.Op.Conjugates() {
						conjugate(buffer[x][:height])
					}
					update(column[T](&c.Dst, rows.Dst+i, cols.Dst+j+x, height), buffer[x][:height], alpha, beta)
				}
			}
		}
	}
}

// load fills the buffer's columns with the block of Op(Src) at (i, j), unconjugated.
func load[T Scalar](buffer *[tile][tile]T, c *Copy, i, j, height, width int) {
	if !c.Op.Transposes() {
		for x := range width {
			copy(buffer[x][:], column[T](&c.Src, i, j+x, height))
		}
		return
	}
	for y := range height {
		for x, v := range column[T](&c.Src, j, i+y, width) {
			buffer[x&(tile-1)][y&(tile-1)] = v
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
func update[T Scalar](dst, src []T, alpha, beta T) {
	dst = dst[:len(src)]
	switch {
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
