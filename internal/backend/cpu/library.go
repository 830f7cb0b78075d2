package cpu

import (
	"fmt"
	"math"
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
	trmm, trsm    [dense.Complex128 + 1]function // may be missing
	syrk, herk    [dense.Complex128 + 1]function // likewise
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
		lib.trmm[kind] = sym(prefix + "trmm_")
		lib.trsm[kind] = sym(prefix + "trsm_")
		lib.syrk[kind] = sym(prefix + "syrk_")
		lib.herk[kind] = lib.syrk[kind]
		lib.threeM[kind] = lib.plain[kind]
		if kind.IsComplex() {
			lib.herk[kind] = sym(prefix + "herk_")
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
	routine := lib.plain[g.C.Kind]
	if how == threeM {
		routine = lib.threeM[g.C.Kind]
	}
	m, n, k := g.Dims()
	multiplyAdds := float64(m) * float64(n) * float64(k)
	return lib.call(threads, multiplyAdds, func(gate unsafe.Pointer) { routine.gemm(&g, gate) })
}

func (lib *library) routineFor(t dense.Triangular) function {
	if t.Solves {
		return lib.trsm[t.B.Kind]
	}
	return lib.trmm[t.B.Kind]
}

// largestTriangle leaves gonum only small ones, so most of the work is the library's GEMM.
func (lib *library) largestTriangle(t dense.Triangular) int {
	if lib.routineFor(t).ptr == nil {
		return pureGo{}.largestTriangle(t)
	}
	return math.MaxInt
}

func (lib *library) triangular(t dense.Triangular, threads int) error {
	routine := lib.routineFor(t)
	if routine.ptr == nil {
		return pureGo{}.triangular(t, threads)
	}
	multiplyAdds := float64(t.A.Rows) * float64(t.B.Rows) * float64(t.B.Cols) / 2
	return lib.call(threads, multiplyAdds, func(gate unsafe.Pointer) { routine.triangular(&t, gate) })
}

func (lib *library) rankK(g dense.Gemm, triangle dense.Triangle, threads int) (ran bool, err error) {
	routine := lib.syrk[g.C.Kind]
	if g.OpA.Conjugates() || g.OpB.Conjugates() {
		routine = lib.herk[g.C.Kind]
	}
	if routine.ptr == nil {
		return false, nil
	}
	n, _, k := g.Dims()
	multiplyAdds := float64(n) * float64(n) * float64(k) / 2
	return true, lib.call(threads, multiplyAdds, func(gate unsafe.Pointer) { routine.rankK(&g, triangle, gate) })
}

// call runs one routine of the library on so many threads.
func (lib *library) call(threads int, multiplyAdds float64, routine func(gate unsafe.Pointer)) error {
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
	if threads != 1 || multiplyAdds >= longProduct {
		gate = guest.Gate
	}
	routine(gate)
	return nil
}
