package main

/*
#include "engine.h"
#include "guest.h"
extern char **environ;

// Go cannot refer to the variable itself on Arm.
static inline char **environment(void) { return environ; }
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"unsafe"

	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/guest"
	"github.com/gocosma/gocosma/internal/libmpi"
	"github.com/gocosma/gocosma/layout"
)

func init() { guest.Gate = C.signal_gate }

//export go_introduce
func go_introduce() {}

// serve runs one call from C, which can take neither an error nor a panic: both
// end the job.
func serve(name string, f func() error) {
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

// onCommunicator calls f with the seating of a C program's communicator, once it
// is this call's turn.
func onCommunicator(find func(*libmpi.Library, uintptr) (libmpi.Comm, error), handle C.MPI_Comm, f func(seating) error) error {
	lib, err := libmpi.Join()
	if err != nil {
		return err
	}
	comm, err := find(lib, uintptr(handle))
	if err != nil {
		return err
	}
	return turns.collective(comm, func() error { return teams.with(comm, f) })
}

func abort(name string, err error) {
	fmt.Fprintf(os.Stderr, "cosma: %s: %v\n", name, err)
	mpi.Abort(1)
}

// adoptEnvironment shows Go the variables that the program has set since it started.
var adoptEnvironment = sync.OnceFunc(func() {
	var entries []string
	for p := C.environment(); p != nil && *p != nil; p = (**C.char)(unsafe.Add(unsafe.Pointer(p), unsafe.Sizeof(*p))) {
		entries = append(entries, C.GoString(*p))
	}
	for _, entry := range entries {
		if name, value, _ := strings.Cut(entry, "="); os.Getenv(name) != value {
			_ = os.Setenv(name, value) // fails only on a name that no setting has
		}
	}
})

//export go_join
func go_join() (cause *C.char) {
	serve("start", func() error {
		if _, err := libmpi.Join(); err != nil {
			cause = C.CString(err.Error())
		}
		return nil
	})
	return cause
}

//export go_release
func go_release() {
	serve("cosma_release_memory", func() error { return turns.local(teams.release) })
}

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

// product is the arguments of a C call, in Go's terms.
type product[T dense.Scalar] struct {
	alpha, beta T
	a, b, c     *cosma.Matrix[T]
}

// orient applies the transposition letters.
func (p *product[T]) orient(transa, transb C.char) (err error) {
	p.a, err = oriented(p.a, transa)
	if err != nil {
		return err
	}
	p.b, err = oriented(p.b, transb)
	return err
}

var errSlow = errors.New("there is no GPU and no optimised BLAS to load: set COSMA_BLAS_LIB")

// compute multiplies. If that would be slow it says so, or with declineIfSlow
// returns errSlow. Until it has started, C is as it was.
func (p *product[T]) compute(s seating, declineIfSlow bool) (started bool, err error) {
	slow, err := p.isSlow(s)
	switch {
	case err != nil:
		return false, err
	case slow && declineIfSlow:
		return false, errSlow
	case slow:
		s.warnOfGonum()
	}
	err = cosma.Gemm(s.ctx, p.alpha, p.a, p.b, p.beta, p.c)
	return s.ctx.Last().Started, err
}

// isSlow reports whether some rank would compute with gonum. It is collective.
func (p *product[T]) isSlow(s seating) (bool, error) {
	if !s.lacksBLAS || !s.hasGPUs {
		return s.lacksBLAS, nil
	}
	plan, err := cosma.PlanFor(s.ctx, p.a, p.b, p.c)
	return plan.Report().Backend == cosma.Gonum, err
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
