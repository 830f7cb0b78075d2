//go:build !race

package dense

import "unsafe"

// transposeWords transposes eight columns, of which src is the first, into the
// top of dst's columns. It returns how many of their rows it took: it takes
// them in pairs, and only if an element has 8 bytes.
func transposeWords[T Scalar](dst []T, dstStride int, src []T, srcStride int) (rows int) {
	const word = 8
	if unsafe.Sizeof(src[0]) != word || len(src) < 2 {
		return 0
	}
	pairs := len(src) / 2
	transposePairs(unsafe.Pointer(&dst[0]), unsafe.Pointer(&src[0]), dstStride*word, srcStride*word, pairs)
	return 2 * pairs
}

//go:noescape
func transposePairs(dst, src unsafe.Pointer, dstStride, srcStride, pairs int)
