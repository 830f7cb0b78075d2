// Package ccall calls the functions of libraries that were opened at run time.
// It serves those whose arguments are all integers or pointers: on 64-bit Linux
// each takes one register or stack word, and a function ignores surplus ones.
package ccall

import (
	"fmt"
	"runtime"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dl"
)

// maxArguments is the number that p?gemm takes.
const maxArguments = 19

// Call calls a function by name and returns its result as a C int. A pointer
// must be converted to uintptr in the call expression itself, which keeps it valid.
//
//go:uintptrescapes
func Call(lib *dl.Lib, name string, arguments ...uintptr) (int, error) {
	function := lib.Sym(name)
	if function == nil {
		return 0, fmt.Errorf("%s has no %s", lib.Path(), name)
	}
	var words [maxArguments]uintptr
	copy(words[:], arguments)
	return call(function, &words), nil
}

// CallFortran calls a subroutine, all of whose arguments are addresses.
func CallFortran(lib *dl.Lib, name string, arguments []unsafe.Pointer) error {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	var words []uintptr
	for _, address := range arguments {
		pinner.Pin(address)
		words = append(words, uintptr(address))
	}
	_, err := Call(lib, name, words...)
	return err
}

// Scalar returns the address of z as a number of the given kind. A real routine
// reads only the real part, which comes first.
func Scalar(kind dense.Kind, z complex128) unsafe.Pointer {
	if kind.Real() == dense.Float32 {
		single := complex64(z)
		return unsafe.Pointer(&single)
	}
	return unsafe.Pointer(&z)
}
