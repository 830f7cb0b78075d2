//go:build !race

package dense

import "unsafe"

// stream copies bytes, writing whole cache lines past the cache. That spares
// reading the destination first, which doubles the rate of a large copy. Other
// cores see the bytes only after a fence.
func stream(dst, src []byte) {
	const line = 64
	head := min(len(src), int(-uintptr(unsafe.Pointer(&dst[0]))%line))
	body := (len(src) - head) / line * line
	if copy(dst[:head], src); body > 0 {
		streamLines(&dst[head], &src[head], body/line)
	}
	copy(dst[head+body:], src[head+body:])
}

//go:noescape
func streamLines(dst, src *byte, lines int)

func fence()
