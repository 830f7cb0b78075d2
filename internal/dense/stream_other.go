//go:build !amd64 || race

package dense

func stream(dst, src []byte) { copy(dst, src) }

func fence() {}
