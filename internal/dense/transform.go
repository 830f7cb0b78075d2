package dense

import "unsafe"

// A tile is the block that is transposed in the cache. Long sides make long runs
// in both arrays, and Go keeps a variable on the stack only up to 128 KiB.
const (
	tileHeight = 128 // elements
	tileWidth  = 960 // bytes
	// The padding keeps the columns from competing for the same cache sets.
	tileStride = tileHeight + 8
)

// tile holds the columns of a block of Op(Src).
type tile[T Scalar] [][tileStride]T

// transformShare passes Op(Src) through a tile, so that both arrays are walked
// down their columns whatever their strides. Consecutive tiles continue the
// same columns of a transposed Src, which the processor is already fetching.
func transformShare[T Scalar](c *Copy, part, parts int, alpha, beta T) {
	var room [tileStride * tileWidth / 8]uint64
	t := tile[T](unsafe.Slice((*[tileStride]T)(unsafe.Pointer(&room)), tileWidth/unsafe.Sizeof(alpha)))
	for cols := range c.share(part, parts) {
		for _, rows := range c.Rows {
			for i := 0; i < rows.Len; i += tileHeight {
				for j := 0; j < cols.Len; j += len(t) {
					height, width := min(tileHeight, rows.Len-i), min(len(t), cols.Len-j)
					t[:width].load(c, rows.Src+i, cols.Src+j, height)
					for x := range width {
						if c.Op.Conjugates() {
							conjugate(t[x][:height])
						}
						update(column[T](&c.Dst, rows.Dst+i, cols.Dst+j+x, height), t[x][:height], alpha, beta, c.Cold)
					}
				}
			}
		}
	}
}

// load fills the tile with the block of Op(Src) at (i, j), unconjugated.
// Reading eight columns of Src at once keeps many cache misses in flight.
func (t tile[T]) load(c *Copy, i, j, height int) {
	if !c.Op.Transposes() {
		for x := range t {
			copy(t[x][:], column[T](&c.Src, i, j+x, height))
		}
		return
	}
	for y := 0; y < height; y += 8 {
		done := 0
		if y+8 <= height {
			done = transposeWords(t[0][y:], tileStride, column[T](&c.Src, j, i+y, len(t)), c.Src.Stride)
		}
		if done < len(t) {
			t[done:].loadStrip(&c.Src, j+done, i, y, height)
		}
	}
}

// loadStrip fills eight rows from row y on with columns of the block of src at
// (i, j). Past the block's last column it repeats that.
func (t tile[T]) loadStrip(src *View, i, j, y, columns int) {
	row := func(y int) []T { return column[T](src, i, j+min(y, columns-1), len(t)) }
	r0, r1, r2, r3, r4, r5, r6, r7 := row(y), row(y+1), row(y+2), row(y+3), row(y+4), row(y+5), row(y+6), row(y+7)
	for x := range t {
		to := (*[8]T)(t[x][y:])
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
