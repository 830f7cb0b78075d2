//go:build !cgo

package cpu

import (
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
)

// function is a C function. Without cgo no library opens, so there is none to call.
type function struct{ ptr unsafe.Pointer }

const noCgo = "blas: a C function in a build without cgo"

func (function) gemm(*dense.Gemm, unsafe.Pointer)                  { panic(noCgo) }
func (function) triangular(*dense.Triangular, unsafe.Pointer)      { panic(noCgo) }
func (function) rankK(*dense.Gemm, dense.Triangle, unsafe.Pointer) { panic(noCgo) }
func (function) wideIntegers() bool                                { panic(noCgo) }
func (function) get() int                                          { panic(noCgo) }
func (function) set(int)                                           { panic(noCgo) }
func (function) set64(int)                                         { panic(noCgo) }
func (function) swap(int) int                                      { panic(noCgo) }
func (function) text() string                                      { panic(noCgo) }
func (function) textOf(int) string                                 { panic(noCgo) }
func (function) filled() string                                    { panic(noCgo) }
func (function) version() string                                   { panic(noCgo) }
