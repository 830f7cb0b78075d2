//go:build !cgo

package ccall

import "unsafe"

func call(unsafe.Pointer, *[maxArguments]uintptr) int {
	panic("unreachable: no library can be opened without cgo")
}
