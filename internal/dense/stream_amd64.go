//go:build !race

package dense

import "unsafe"

// stream copies bytes, writing whole cache lines past the cache. That spares
// reading the destination first, which doubles the rate of a large copy. Other
// cores see the bytes only after a fence.
func stream(dst, src []byte) {
	const line = 64
	// The head ends at dst's first line boundary, and the body is whole lines.
	toBoundary := int(-uintptr(unsafe.Pointer(&dst[0])) % line)
	head := min(len(src), toBoundary)
	body := (len(src) - head) / line * line
	copy(dst[:head], src)
	if body > 0 {
		streamLines(&dst[head], &src[head], body/line)
	}
	copy(dst[head+body:], src[head+body:])
}

//go:noescape
func streamLines(dst, src *byte, lines int)

func fence()
