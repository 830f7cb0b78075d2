//go:build !cgo || !linux

package dl

import (
	"fmt"
	"unsafe"
)

func open(name string, _ bool) (*Lib, error) {
	return nil, fmt.Errorf("%s: loading libraries needs a Linux build with CGO_ENABLED=1", name)
}

func isLoaded(string) bool                      { return false }
func loaded() []string                          { return nil }
func sym(unsafe.Pointer, string) unsafe.Pointer { return nil }
func pathOf(unsafe.Pointer) string              { return "" }
func runExitHandlers(unsafe.Pointer)            {}
