package dense

import "unsafe"

// A block of Src is transposed into a scratch array that stays in the cache. Long
// sides make long runs in both Src and Dst, but Go keeps a variable on the stack only
// up to 128 KiB.
const (
	scratchHeight = 128 // elements
	scratchWidth  = 960 // bytes
	// The padding keeps the columns from competing for the same cache sets.
	scratchStride = scratchHeight + 8
)

// scratch holds the columns of a block of Op(Src): s[x][y] is in row y of column x.
type scratch[T Scalar] [][scratchStride]T

// transformShare passes Op(Src) through a scratch array, so that both Src and Dst are
// walked down their columns whatever their strides. Consecutive blocks continue the
// same columns of a transposed Src, which the processor is already fetching.
func transformShare[T Scalar](c *Copy, part, parts int, alpha, beta T) {
	var room [scratchStride * scratchWidth / 8]uint64
	firstColumn := (*[scratchStride]T)(unsafe.Pointer(&room))
	s := scratch[T](unsafe.Slice(firstColumn, scratchWidth/unsafe.Sizeof(alpha)))
	for cols := range c.share(part, parts) {
		for _, rows := range c.Rows {
			for i := 0; i < rows.Len; i += scratchHeight {
				for j := 0; j < cols.Len; j += len(s) {
					height := min(scratchHeight, rows.Len-i)
					width := min(len(s), cols.Len-j)
					s[:width].load(c, rows.Src+i, cols.Src+j, height)
					for x := range width {
						kept := Run{Dst: rows.Dst + i, Len: height}.within(c.Mask, cols.Dst+j+x)
						if kept.Len == 0 {
							continue
						}
						src := s[x][kept.Src:][:kept.Len]
						if c.Op.Conjugates() {
							conjugate(src)
						}
						dst := column[T](&c.Dst, kept.Dst, cols.Dst+j+x, kept.Len)
						update(dst, src, alpha, beta, c.Cold)
					}
				}
			}
		}
	}
}

// load fills s with the block of Op(Src) at (i, j), unconjugated.
// Reading eight columns of Src at once keeps many cache misses in flight.
func (s scratch[T]) load(c *Copy, i, j, height int) {
	if !c.Op.Transposes() {
		for x := range s {
			copy(s[x][:], column[T](&c.Src, i, j+x, height))
		}
		return
	}
	for y := 0; y < height; y += 8 {
		// The assembly fills these eight rows in as many columns as it can, and Go in the rest.
		done := 0
		if y+8 <= height {
			first := column[T](&c.Src, j, i+y, len(s))
			done = transposeWords(s[0][y:], scratchStride, first, c.Src.Stride)
		}
		if done < len(s) {
			s[done:].loadStrip(&c.Src, j+done, i, y, height)
		}
	}
}

// loadStrip fills rows y to y+7 of s with columns y to y+7 of the block of src at
// (i, j). Where the block has too few columns, it repeats the last.
func (s scratch[T]) loadStrip(src *View, i, j, y, columns int) {
	row := func(y int) []T { return column[T](src, i, j+min(y, columns-1), len(s)) }
	r0, r1, r2, r3 := row(y), row(y+1), row(y+2), row(y+3)
	r4, r5, r6, r7 := row(y+4), row(y+5), row(y+6), row(y+7)
	for x := range s {
		to := (*[8]T)(s[x][y:])
		to[0], to[1], to[2], to[3] = r0[x], r1[x], r2[x], r3[x]
		to[4], to[5], to[6], to[7] = r4[x], r5[x], r6[x], r7[x]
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
