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
	"fmt"
	"os"
	"strings"
	"sync"
	"unsafe"

	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/internal/guest"
	"github.com/gocosma/gocosma/internal/libmpi"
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

// commLookUp finds the communicator that a handle from C stands for.
type commLookUp func(lib *libmpi.Library, handle uintptr) (libmpi.Comm, error)

// onCommunicator calls f with a C program's communicator, once it is this call's turn.
func onCommunicator(lookUp commLookUp, handle C.MPI_Comm, f func(communicator) error) error {
	lib, err := libmpi.Join()
	if err != nil {
		return err
	}
	mpiComm, err := lookUp(lib, uintptr(handle))
	if err != nil {
		return err
	}
	return turns.collective(mpiComm, func() error { return contexts.with(mpiComm, f) })
}

func abort(name string, err error) {
	fmt.Fprintf(os.Stderr, "cosma: %s: %v\n", name, err)
	mpi.Abort(1)
}

// adoptEnvironment is copyEnvironment for the first call alone.
var adoptEnvironment = sync.OnceFunc(copyEnvironment)

var copyingEnvironment sync.Mutex

// copyEnvironment shows Go the variables that the program has set or unset since it started.
func copyEnvironment() {
	copyingEnvironment.Lock()
	defer copyingEnvironment.Unlock()
	isSet := map[string]bool{}
	for _, entry := range cEnvironment() {
		name, value, _ := strings.Cut(entry, "=")
		isSet[name] = true
		if os.Getenv(name) != value {
			_ = os.Setenv(name, value) // fails only on a name that no setting has
		}
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if !isSet[name] {
			_ = os.Unsetenv(name) // never fails on Linux
		}
	}
}

// cEnvironment copies C's environ, an array of NAME=value that ends with a null pointer.
func cEnvironment() (entries []string) {
	p := C.environment()
	for p != nil && *p != nil {
		entries = append(entries, C.GoString(*p))
		p = (**C.char)(unsafe.Add(unsafe.Pointer(p), unsafe.Sizeof(*p)))
	}
	return entries
}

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
	serve("cosma_release_memory", func() error { return turns.local(contexts.release) })
}
