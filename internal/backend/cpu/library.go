package cpu

import (
	"fmt"
	"path/filepath"
	"runtime"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dl"
	"github.com/gocosma/gocosma/internal/guest"
	"github.com/gocosma/gocosma/internal/host"
)

// library is a native BLAS. It is called by its Fortran names: every vendor
// exports those, and a CBLAS wrapper may forward to another library's.
type library struct {
	Info
	known         bool   // it is one of the fast ones
	slow          string // why a library that could be fast is not, with the cure
	plain, threeM [dense.Complex128 + 1]function
	threads       threadControl
	callers       chan struct{} // a slot for each call that may run at once
	cpus          []int         // of the process
}

// symbols looks a function up in one library.
type symbols func(name string) function

func symbolsOf(handle *dl.Lib) symbols {
	return func(name string) function { return function{ptr: handle.Sym(name)} }
}

func (sym symbols) has(name string) bool { return sym(name).ptr != nil }

func newLibrary(path string, sym symbols) (*library, error) {
	lib := &library{Info: Info{Name: filepath.Base(path), Path: path}, known: true}
	for i, prefix := range []string{"s", "d", "c", "z"} {
		kind := dense.Float32 + dense.Kind(i)
		if !sym.has(prefix + "gemm_") {
			return nil, fmt.Errorf("it has no %sgemm_: name a full BLAS, such as libopenblas.so or libmkl_rt.so", prefix)
		}
		lib.plain[kind] = sym(prefix + "gemm_")
		lib.threeM[kind] = lib.plain[kind]
		if kind.IsComplex() {
			lib.threeM[kind] = sym(prefix + "gemm3m_")
		}
	}
	lib.threads.left.L = &lib.threads.mu
	// More callers than CPUs gain nothing, and each holds a large buffer.
	lib.callers = make(chan struct{}, runtime.NumCPU())
	lib.cpus = host.CPUs()
	lib.recognise(sym)
	return lib, nil
}

func (lib *library) has3M() bool {
	return lib.threeM[dense.Complex64].ptr != nil && lib.threeM[dense.Complex128].ptr != nil
}

func (lib *library) info(threads int) Info {
	info := lib.Info
	info.Threads = lib.threads.effective(threads)
	return info
}

// reserve has the library map its buffers now, where a limit might deny them
// later. That takes a product too large for the kernels that need none.
func (lib *library) reserve(threads int) error {
	if !lib.threads.mayLackBuffers(lib.threads.effective(threads)) {
		return nil
	}
	const side = 384
	input := dense.ViewOf(make([]float64, side*side), side, side, side)
	output := dense.ViewOf(make([]float64, side*side), side, side, side)
	return lib.gemm(dense.Gemm{Alpha: 1, A: input, B: input, C: output}, classical, threads)
}

// longProduct is the multiply-adds from which a host's signals would notice the wait.
const longProduct = 1 << 24

func (lib *library) gemm(g dense.Gemm, how method, threads int) error {
	lib.callers <- struct{}{}
	defer func() { <-lib.callers }()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	threads = lib.threads.effective(threads)
	if threads > 1 {
		// Threads that the library starts inherit this one's CPUs.
		binding := host.ThreadBinding()
		defer binding.Restore()
		if binding.Count() < threads {
			host.BindThread(lib.cpus)
		}
	}
	before, err := lib.threads.enter(threads)
	if err != nil {
		return err
	}
	defer lib.threads.leave(threads, before)

	// Threads that the library starts inherit this one's signal mask too, and OpenMP's
	// go on to work for the host. So the gate admits the host's signals during the call.
	var gate unsafe.Pointer
	m, n, k := g.Dims()
	if threads != 1 || float64(m)*float64(n)*float64(k) >= longProduct {
		gate = guest.Gate
	}
	if how == threeM {
		lib.threeM[g.C.Kind].gemm(&g, gate)
	} else {
		lib.plain[g.C.Kind].gemm(&g, gate)
	}
	return nil
}
