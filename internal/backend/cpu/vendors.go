package cpu

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/gocosma/gocosma/internal/dl"
)

// vendor is a family of fast libraries.
type vendor struct {
	mark     string   // a function that only they export
	backEnds []string // what FlexiBLAS's names for them contain
	// adopt names a library and takes over its thread control.
	adopt func(*library, symbols)
}

var vendors = []vendor{
	{mark: "openblas_get_config", backEnds: []string{"OPENBLAS"}, adopt: (*library).asOpenBLAS},
	{mark: "MKL_Set_Num_Threads_Local", backEnds: []string{"MKL"}, adopt: (*library).asMKL},
	{mark: "nvpl_blas_set_num_threads_local", backEnds: []string{"NVPL"}, adopt: (*library).asNVPL},
	{mark: "armplversion", backEnds: []string{"ARMPL"}, adopt: (*library).asArmPL},
	{mark: "bli_thread_set_num_threads", backEnds: []string{"BLIS", "AOCL"}, adopt: (*library).asBLIS},
}

// recognise finds out whose library this is. LibSci contains parts of the
// others, and FlexiBLAS exports their functions' names, so those two go first.
func (lib *library) recognise(sym symbols) {
	index := slices.IndexFunc(vendors, func(v vendor) bool { return sym.has(v.mark) })
	switch {
	case strings.HasPrefix(lib.Name, "libsci_"):
		lib.Name = "Cray LibSci"
		lib.followOpenMP(sym)
	case sym.has("flexiblas_current_backend"):
		lib.asFlexiBLAS(sym)
	case index >= 0:
		vendors[index].adopt(lib, sym)
	default:
		lib.known = false
		lib.followOpenMP(sym)
	}
}

// followOpenMP sets threads through OpenMP, if the library is linked with it.
func (lib *library) followOpenMP(sym symbols) { lib.threads.useOpenMP(openMPOf(sym)) }

// openMPOf returns where a library's OpenMP functions are. The loader binds it to
// the program's runtime, where there is one, even if the library brings another.
func openMPOf(sym symbols) symbols {
	const setter = "omp_set_num_threads"
	program := symbolsOf(dl.Process())
	if sym.has(setter) && program.has(setter) {
		return program
	}
	return sym
}

func oneThread() int { return 1 }

var openBLASVariables = []string{"OPENBLAS_NUM_THREADS", "OPENBLAS_DEFAULT_NUM_THREADS", "GOTO_NUM_THREADS", "OMP_NUM_THREADS"}

func (lib *library) asOpenBLAS(sym symbols) {
	// What openblas_get_parallel says of a build.
	const (
		sequential = 0
		openMP     = 2
	)
	config := sym("openblas_get_config").text()
	lib.Name = "OpenBLAS " + match(`(\d+\.\d+\.\d+)`, config)
	lib.Kernel = sym("openblas_get_corename").text()
	// OpenBLAS has buffers for twice this many threads, and crashes past them.
	most, err := strconv.Atoi(match(`MAX_THREADS=(\d+)`, config))
	if err == nil {
		lib.callers = make(chan struct{}, min(most, cap(lib.callers)))
		lib.threads.most = most
	}
	lib.threads.buffer = openBLASBuffer()
	switch sym("openblas_get_parallel").get() {
	case sequential: // such a build need not lock its buffers
		lib.callers = make(chan struct{}, 1)
		lib.threads.get = oneThread
	case openMP:
		lib.followOpenMP(sym)
		lib.mirrorOpenMP(sym)
	default:
		lib.usePool(sym("openblas_get_num_threads").get, sym("openblas_set_num_threads").set)
	}
}

// mirrorOpenMP puts back the count that OpenBLAS reports. Its setter also sets
// OpenMP's count, which has to stay.
func (lib *library) mirrorOpenMP(sym symbols) {
	openMP := openMPOf(sym)
	if !sym.has("goto_set_num_threads") || !openMP.has("omp_set_num_threads") {
		return
	}
	setBoth := sym("goto_set_num_threads").set
	getOpenMP := openMP("omp_get_max_threads").get
	setOpenMP := openMP("omp_set_num_threads").set
	lib.threads.mirror.get = sym("openblas_get_num_threads").get
	lib.threads.mirror.set = func(n int) {
		defer setOpenMP(getOpenMP())
		setBoth(n)
	}
}

// usePool takes over OpenBLAS's own threads. It cuts the count that the user
// asked for down to the CPUs of the thread that loaded it, which OpenMP may have
// bound to one core. Then the user's count holds here all the same.
func (lib *library) usePool(get func() int, set func(int)) {
	lib.threads.onePool = true
	asked := firstCount(openBLASVariables)
	if get() < min(asked, len(lib.cpus)) {
		lib.threads.use(get, set)
		lib.threads.most = min(asked, cmp.Or(lib.threads.most, asked))
		return
	}
	lib.threads.use(get, set, openBLASVariables...)
}

// firstCount returns the number that the first of some variables to be set begins with, or 0.
func firstCount(variables []string) (count int) {
	for _, name := range variables {
		_, err := fmt.Sscanf(os.Getenv(name), "%d", &count)
		if err == nil {
			break
		}
	}
	return count
}

func (lib *library) asMKL(sym symbols) {
	lib.Name = "MKL " + match(`Version (\S+)`, sym("MKL_Get_Version_String").filled())
	lib.threads.get = sym("MKL_Get_Max_Threads").get
	lib.threads.perThread = true
	if !anySet("MKL_NUM_THREADS", "MKL_DOMAIN_NUM_THREADS", "OMP_NUM_THREADS") {
		lib.threads.swap = sym("MKL_Set_Num_Threads_Local").swap
	}
}

func (lib *library) asNVPL(sym symbols) {
	version := sym("nvpl_blas_get_version").get() // 10203 is 1.2.3
	lib.Name = fmt.Sprintf("NVPL %d.%d.%d", version/10000, version/100%100, version%100)
	get := sym("nvpl_blas_get_max_threads").get
	swap := sym("nvpl_blas_set_num_threads_local").swap
	lib.threads.get = get
	lib.threads.perThread = true

	// The sequential library has the same functions, and ignores the count.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	old := swap(2)
	threaded := get() == 2
	swap(old)
	if threaded && !anySet("OMP_NUM_THREADS") {
		lib.threads.swap = swap
	}
}

func (lib *library) asArmPL(sym symbols) {
	lib.Name = "ArmPL " + sym("armplversion").version()
	lib.threads.get = oneThread // stays so in the build without OpenMP
	lib.followOpenMP(sym)
}

var blisVariables = []string{"BLIS_NUM_THREADS", "BLIS_NT", "BLIS_JC_NT", "BLIS_IC_NT", "BLIS_JR_NT", "BLIS_IR_NT", "OMP_NUM_THREADS"}

// asBLIS also covers AOCL, whose BLAS is AMD's fork of BLIS.
func (lib *library) asBLIS(sym symbols) {
	enabled := func(feature string) bool {
		query := "bli_info_get_enable_" + feature
		return sym.has(query) && sym(query).get() != 0
	}
	var version string // such as "2.0" or "AOCL-BLAS 5.1.0 Build 20250505"
	if sym.has("bli_info_get_version_str") {
		version = sym("bli_info_get_version_str").text()
	}
	lib.Name = strings.TrimSpace("BLIS " + version)
	if strings.HasPrefix(version, "AOCL") {
		lib.Name = "AOCL " + match(`(\d[\d.]*)`, version)
	}
	if sym.has("bli_arch_string") && sym.has("bli_arch_query_id") {
		lib.Kernel = sym("bli_arch_string").textOf(sym("bli_arch_query_id").get())
	}

	fromAOCL4 := strings.HasPrefix(version, "AOCL-B")
	switch {
	case sym.has("bli_info_get_enable_threading") && !enabled("threading"):
		lib.threads.get = oneThread
	case fromAOCL4 && enabled("openmp") && !anySet(blisVariables...):
		// After one call of BLIS's own setter, AOCL would ignore the host's
		// omp_set_num_threads on that thread.
		lib.followOpenMP(sym)
	default:
		lib.threads.use(sym("bli_thread_get_num_threads").get, sym("bli_thread_set_num_threads").set64, blisVariables...)
		lib.threads.perThread = fromAOCL4 || enabled("tls")
	}
}

// match returns the pattern's group in text, or nothing.
func match(pattern, text string) string {
	groups := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if groups == nil {
		return ""
	}
	return groups[1]
}
