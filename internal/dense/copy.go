package dense

import (
	"iter"
	"unsafe"
)

// Run pairs Len consecutive indices of a destination and of a source. As rows,
// Run{Dst: 10, Src: 4, Len: 3} sends rows 4, 5 and 6 to rows 10, 11 and 12.
type Run struct{ Dst, Src, Len int }

// within returns those of a run of rows that a mask selects in column j of the destination.
func (r Run) within(m Mask, j int) Run {
	first, end := m.Rows(j, r.Dst, r.Dst+r.Len)
	return Run{Dst: first, Src: r.Src + first - r.Dst, Len: end - first}
}

// Copy is the update Dst = Alpha·Op(Src) + Beta·Dst on the rows and columns
// that the runs select, from Dst and from Op(Src). The views give only address,
// stride and kind. With Beta = 0, Dst is not read; with Alpha = 0, Src is not.
type Copy struct {
	Dst, Src    View
	Rows, Cols  []Run
	Op          Op
	Alpha, Beta complex128
	// Mask selects among those by Dst's own row and column numbers. The other
	// elements of Dst are not touched, and those of Src may hold anything.
	Mask Mask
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
		from, to := total*i/n, total*(i+1)/n // counted from the start of the current run
		for _, cols := range c.Cols {
			lo, hi := max(from, 0), min(to, cols.Len)
			if lo < hi && !yield(Run{Dst: cols.Dst + lo, Src: cols.Src + lo, Len: hi - lo}) {
				return
			}
			from -= cols.Len
			to -= cols.Len
		}
	}
}

// column returns n elements of v, from (i, j) down.
func column[T Scalar](v *View, i, j, n int) []T {
	offset := (i + j*v.Stride) * int(unsafe.Sizeof(T(0)))
	return unsafe.Slice((*T)(unsafe.Add(v.Ptr, offset)), n)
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
				rows = rows.within(c.Mask, cols.Dst+j)
				if rows.Len == 0 {
					continue
				}
				dst := column[T](&c.Dst, rows.Dst, cols.Dst+j, rows.Len)
				if alpha == 0 {
					scale(dst, beta)
					continue
				}
				src := column[T](&c.Src, rows.Src, cols.Src+j, rows.Len)
				update(dst, src, alpha, beta, c.Cold)
			}
		}
	}
}

// update computes dst = alpha·src + beta·dst. It never multiplies by 0 or 1,
// which would turn an infinite complex number into NaN.
func update[T Scalar](dst, src []T, alpha, beta T, cold bool) {
	const worthStreaming = 512 // bytes
	dst = dst[:len(src)]
	bytes := len(src) * int(unsafe.Sizeof(alpha))
	switch {
	case beta == 0 && alpha == 1 && cold && bytes >= worthStreaming:
		to := unsafe.Slice((*byte)(unsafe.Pointer(&dst[0])), bytes)
		from := unsafe.Slice((*byte)(unsafe.Pointer(&src[0])), bytes)
		stream(to, from)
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
