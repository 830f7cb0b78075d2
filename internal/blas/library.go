package blas

import (
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/gocosma/gocosma/internal/dense"
)

// library is a native BLAS. It is called by its Fortran names: every vendor
// exports those, and a CBLAS wrapper may forward to another library's.
type library struct {
	Info
	known         bool // it is one of the fast ones
	plain, threeM [dense.Complex128 + 1]function
	threads       threadControl
	callers       chan struct{} // a slot for each call that may run at once
}

// symbols looks a function up in one library.
type symbols func(name string) function

func (sym symbols) has(name string) bool { return sym(name).ptr != nil }

func newLibrary(path string, sym symbols) (*library, error) {
	lib := &library{Info: Info{Name: filepath.Base(path), Path: path}, known: true}
	for i, prefix := range []string{"s", "d", "c", "z"} {
		kind := dense.Float32 + dense.Kind(i)
		if !sym.has(prefix + "gemm_") {
			return nil, fmt.Errorf("it has no %sgemm_: name a full BLAS, such as libopenblas.so or libmkl_rt.so", prefix)
		}
		lib.plain[kind], lib.threeM[kind] = sym(prefix+"gemm_"), sym(prefix+"gemm_")
		if kind.IsComplex() {
			lib.threeM[kind] = sym(prefix + "gemm3m_")
		}
	}
	lib.threads.left.L = &lib.threads.mu
	// More callers than CPUs gain nothing, and each holds a large buffer.
	lib.callers = make(chan struct{}, runtime.NumCPU())
	switch {
	case strings.HasPrefix(lib.Name, "libsci"): // first, since it contains parts of the others
		lib.Name = "Cray LibSci"
		lib.threads.useOpenMP(sym)
	case sym.has("openblas_get_config"):
		lib.asOpenBLAS(sym)
	case sym.has("MKL_Set_Num_Threads_Local"):
		lib.asMKL(sym)
	case sym.has("bli_thread_set_num_threads"):
		lib.asBLIS(sym)
	default:
		lib.known = false
		lib.threads.useOpenMP(sym)
	}
	return lib, nil
}

var openBLASVariables = []string{"OPENBLAS_NUM_THREADS", "OPENBLAS_DEFAULT_NUM_THREADS", "GOTO_NUM_THREADS", "OMP_NUM_THREADS"}

func (lib *library) asOpenBLAS(sym symbols) {
	const sequential, openMP = 0, 2
	config := sym("openblas_get_config").text()
	lib.Name, lib.Kernel = "OpenBLAS "+match(`(\d+\.\d+\.\d+)`, config), sym("openblas_get_corename").text()
	// OpenBLAS has buffers for twice this many threads, and crashes past them.
	if most, err := strconv.Atoi(match(`MAX_THREADS=(\d+)`, config)); err == nil {
		lib.callers, lib.threads.most = make(chan struct{}, min(most, cap(lib.callers))), most
	}
	lib.threads.buffer = openBLASBuffer
	switch sym("openblas_get_parallel").get() {
	case sequential: // such a build need not lock its buffers
		lib.callers, lib.threads.get = make(chan struct{}, 1), func() int { return 1 }
	case openMP:
		lib.threads.useOpenMP(sym)
	default:
		lib.threads.use(sym("openblas_get_num_threads").get, sym("openblas_set_num_threads").set, openBLASVariables...)
		lib.threads.onePool = true
	}
}

func (lib *library) asMKL(sym symbols) {
	lib.Name = "MKL " + match(`Version (\S+)`, sym("MKL_Get_Version_String").filled())
	lib.threads.get, lib.threads.perThread = sym("MKL_Get_Max_Threads").get, true
	if !anySet("MKL_NUM_THREADS", "MKL_DOMAIN_NUM_THREADS", "OMP_NUM_THREADS") {
		lib.threads.swap = sym("MKL_Set_Num_Threads_Local").swap
	}
}

func (lib *library) asBLIS(sym symbols) {
	lib.Name = "BLIS"
	if sym.has("bli_info_get_version_str") {
		lib.Name += " " + sym("bli_info_get_version_str").text()
	}
	if sym.has("bli_arch_string") && sym.has("bli_arch_query_id") {
		lib.Kernel = sym("bli_arch_string").textOf(sym("bli_arch_query_id").get())
	}
	if sym.has("bli_info_get_enable_threading") && sym("bli_info_get_enable_threading").get() == 0 {
		lib.threads.get = func() int { return 1 }
		return
	}
	lib.threads.use(sym("bli_thread_get_num_threads").get, sym("bli_thread_set_num_threads").set64,
		"BLIS_NUM_THREADS", "BLIS_NT", "BLIS_JC_NT", "BLIS_IC_NT", "BLIS_JR_NT", "BLIS_IR_NT", "OMP_NUM_THREADS")
}

// match returns the pattern's group in text, or nothing.
func match(pattern, text string) string {
	if groups := regexp.MustCompile(pattern).FindStringSubmatch(text); groups != nil {
		return groups[1]
	}
	return ""
}

func (lib *library) has3M() bool {
	return lib.threeM[dense.Complex64].ptr != nil && lib.threeM[dense.Complex128].ptr != nil
}

func (lib *library) info(threads int) Info {
	info := lib.Info
	info.Threads = lib.threads.effective(threads)
	return info
}

func (lib *library) gemm(g dense.Gemm, threeM bool, threads int) error {
	lib.callers <- struct{}{}
	defer func() { <-lib.callers }()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	threads = lib.threads.effective(threads)
	old, err := lib.threads.enter(threads)
	if err != nil {
		return err
	}
	defer lib.threads.leave(threads, old)
	if threeM {
		lib.threeM[g.C.Kind].gemm(&g)
	} else {
		lib.plain[g.C.Kind].gemm(&g)
	}
	return nil
}
