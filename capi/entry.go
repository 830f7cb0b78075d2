package main

/*
#cgo LDFLAGS: -lm
#include "layout.h"
extern char **environ;
*/
import "C"

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"unsafe"

	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/libmpi"
	"github.com/gocosma/gocosma/layout"
)

var calls sync.Mutex

// serve runs one call from C, which can take neither an error nor a panic: both
// end the job.
func serve(name string, f func() error) {
	calls.Lock()
	defer calls.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			abort(name, fmt.Errorf("internal error: %v", cause))
		}
	}()
	adoptEnvironment()
	if err := f(); err != nil {
		abort(name, err)
	}
}

func abort(name string, err error) {
	fmt.Fprintf(os.Stderr, "cosma: %s: %v\n", name, err)
	mpi.Abort(1)
}

// adoptEnvironment shows Go the variables that the program has set since it started.
var adoptEnvironment = sync.OnceFunc(func() {
	var entries []string
	for p := C.environ; p != nil && *p != nil; p = (**C.char)(unsafe.Add(unsafe.Pointer(p), unsafe.Sizeof(*p))) {
		entries = append(entries, C.GoString(*p))
	}
	for _, entry := range entries {
		if name, value, _ := strings.Cut(entry, "="); os.Getenv(name) != value {
			_ = os.Setenv(name, value) // fails only on a name that no setting has
		}
	}
})

//export cosma_internal_join
func cosma_internal_join() (cause *C.char) {
	serve("start", func() error {
		if _, err := libmpi.Join(); err != nil {
			cause = C.CString(err.Error())
		}
		return nil
	})
	return cause
}

//export cosma_internal_release
func cosma_internal_release() { serve("cosma_release_memory", teams.release) }

// oriented applies a BLAS transposition letter.
func oriented[T dense.Scalar](x *cosma.Matrix[T], letter C.char) (*cosma.Matrix[T], error) {
	switch letter {
	case 'N', 'n':
		return x, nil
	case 'T', 't':
		return x.T(), nil
	case 'C', 'c':
		return x.H(), nil
	}
	return nil, fmt.Errorf("the transposition %q is not N, T or C", byte(letter))
}

// gemm multiplies with the letters and scalars of a C call.
func gemm[T dense.Scalar](ctx *cosma.Context, transa, transb C.char, alpha unsafe.Pointer, a, b *cosma.Matrix[T], beta unsafe.Pointer, c *cosma.Matrix[T]) (err error) {
	if a, err = oriented(a, transa); err != nil {
		return err
	}
	if b, err = oriented(b, transb); err != nil {
		return err
	}
	return cosma.Gemm(ctx, *(*T)(alpha), a, b, *(*T)(beta), c)
}

// array views a C program's column-major array, up to its last element.
func array[T dense.Scalar](data unsafe.Pointer, rows, cols, ld int) layout.Array[T] {
	if rows <= 0 || cols <= 0 {
		return layout.Array[T]{}
	}
	a := layout.Array[T]{Rows: rows, Cols: cols, Stride: ld}
	if data != nil && ld >= rows { // otherwise cosma.Wrap names the mistake
		a.Data = unsafe.Slice((*T)(data), (cols-1)*ld+rows)
	}
	return a
}
