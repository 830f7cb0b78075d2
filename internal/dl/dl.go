// Package dl opens shared libraries at run time, so that one binary works with
// whichever MPI, BLAS and CUDA a machine has. Without cgo it finds nothing.
package dl

import (
	"runtime"
	"unsafe"

	"github.com/gocosma/gocosma/internal/host"
)

// Lib is an open library. It is never closed: MPI and CUDA leave threads and
// exit handlers behind that would outlive their code.
type Lib struct {
	handle unsafe.Pointer
	path   string
}

// Open loads a library by path or by soname. With global set, its symbols join
// the scope of [Process].
func Open(name string, global bool) (*Lib, error) {
	// Under OMP_PROC_BIND, an OpenMP runtime binds the thread that loads it to one core.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	binding := host.ThreadBinding()
	defer binding.Restore()
	return open(name, global)
}

// IsLoaded reports whether [Open] would find the library in the process already.
func IsLoaded(name string) bool { return isLoaded(name) }

// Process returns the global scope: the program, what was preloaded into it or
// linked with it, and the libraries opened as global.
func Process() *Lib { return &Lib{} }

// Loaded returns the paths of the libraries in the process, in any scope.
func Loaded() []string { return loaded() }

// Sym returns the address of a symbol of l or its dependencies, or nil.
func (l *Lib) Sym(name string) unsafe.Pointer { return sym(l.handle, name) }

// Path returns the file that l was loaded from. It is empty for [Process].
func (l *Lib) Path() string { return l.path }

// PathOf returns the file that holds a symbol, or "" if there is none.
func PathOf(sym unsafe.Pointer) string { return pathOf(sym) }

// RunExitHandlers runs, and removes, the functions that the library holding a
// symbol has given to atexit. A Go program ends without running them.
func RunExitHandlers(sym unsafe.Pointer) { runExitHandlers(sym) }
