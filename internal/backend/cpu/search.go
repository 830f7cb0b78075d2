package cpu

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gocosma/gocosma/internal/dl"
)

// ErrNotFound says that the search found no vendor BLAS.
var ErrNotFound = errors.New("no fast BLAS found")

// Vendor returns a back end on the library with the given path or soname,
// which may be any BLAS with 32-bit integers. With no name it searches for
// OpenBLAS, MKL, BLIS, AOCL, Cray LibSci, ArmPL, NVPL or FlexiBLAS: first in the
// process, then where the loaded modules point, then on the loader's path.
//
// A library is opened once, but every call returns a BLAS of its own.
func Vendor(name string) (*BLAS, error) {
	loaded.Lock()
	defer loaded.Unlock()
	lib, err := find(name)
	if err != nil {
		return nil, err
	}
	return newCPU(lib), nil
}

// loaded holds the libraries by the address of their dgemm, so that all names
// of one library share its thread count, and by the name that was asked for.
var loaded = struct {
	sync.Mutex
	byGemm map[function]*library
	byName map[string]*library
}{byGemm: map[function]*library{}, byName: map[string]*library{}}

// find returns the library that Vendor is asked for, and remembers it.
func find(name string) (*library, error) {
	if lib, ok := loaded.byName[name]; ok {
		return lib, nil
	}
	lib, err := openOrSearch(name)
	if err != nil {
		return nil, err
	}
	loaded.byName[name] = lib
	return lib, nil
}

func openOrSearch(name string) (*library, error) {
	if name == "" {
		return search(candidates(os.Getenv))
	}
	lib, err := open(name)
	if err != nil {
		return nil, fmt.Errorf("COSMA_BLAS_LIB=%s: %w; correct the variable, or unset it to have a BLAS searched for", name, err)
	}
	return lib, nil
}

// search returns the first of some libraries that is a fast one.
func search(names []string) (*library, error) {
	var passedOver string
	for _, name := range names {
		lib, err := open(name)
		switch {
		case err == nil && lib.known:
			return lib, nil
		case err == nil && lib.slow != "":
			passedOver = fmt.Sprintf(" (%s %s)", lib.Path, lib.slow)
		case errors.Is(err, errWideIntegers):
			passedOver = fmt.Sprintf(" (%s has 64-bit integers)", name)
		}
	}
	return nil, fmt.Errorf("%w%s: install OpenBLAS (Debian: libopenblas0), or set COSMA_BLAS_LIB to OpenBLAS, MKL, BLIS, AOCL, Cray LibSci, ArmPL or NVPL",
		ErrNotFound, passedOver)
}

// The file names of each vendor's libraries, the threaded ones first.
var (
	mklNames    = strings.Fields("libmkl_rt.so libmkl_rt.so.3 libmkl_rt.so.2 libmkl_rt.so.1")
	libSciNames = strings.Fields(`
		libsci_gnu_mp.so libsci_cray_mp.so libsci_intel_mp.so libsci_nvidia_mp.so libsci_aocc_mp.so libsci_amd_mp.so
		libsci_gnu.so libsci_cray.so libsci_intel.so libsci_nvidia.so libsci_aocc.so libsci_amd.so`)
	openNames = strings.Fields("libopenblas.so.0 libopenblas.so libopenblasp.so.0 libopenblaso.so.0")
	blisNames = strings.Fields(`
		libblis-mt.so libblis-mt.so.5 libblis-mt.so.4 libblis-mt.so.3
		libblis.so libblis.so.5 libblis.so.4 libblis.so.3`)
	armPLNames = strings.Fields("libarmpl_lp64_mp.so libarmpl_mp.so libarmpl_lp64.so libarmpl.so")
	nvplNames  = strings.Fields("libnvpl_blas_lp64_gomp.so.0 libnvpl_blas_lp64_seq.so.0")
)

// modules says where a vendor's environment module keeps its libraries.
var modules = []struct {
	variable, dir string
	names         []string
}{
	{variable: "CRAY_PE_LIBSCI_PREFIX_DIR", dir: "lib", names: libSciNames},
	{variable: "CRAY_LIBSCI_PREFIX_DIR", dir: "lib", names: libSciNames},
	{variable: "MKLROOT", dir: "lib", names: mklNames},
	{variable: "MKLROOT", dir: "lib/intel64", names: mklNames},
	{variable: "ARMPL_DIR", dir: "lib", names: armPLNames},
	{variable: "AOCL_ROOT", dir: "lib", names: blisNames},
}

// candidates lists the libraries to try, best first.
func candidates(getenv func(string) string) (names []string) {
	dgemm := dl.Process().Sym("dgemm_")
	if dgemm != nil {
		names = append(names, dl.PathOf(dgemm))
	}
	// That dgemm may be a profiler's, and a library that was loaded privately,
	// as by a Python module, provides none to the process.
	names = append(names, inProcess()...)
	for _, module := range modules {
		prefix := getenv(module.variable)
		if prefix == "" {
			continue
		}
		for _, name := range module.names {
			names = append(names, filepath.Join(prefix, module.dir, name))
		}
	}
	// The last two only lead to some other BLAS, which may be a slow one.
	return slices.Concat(names, nvplNames, armPLNames, openNames, mklNames, blisNames, libSciNames,
		[]string{"libflexiblas.so.3", "libblas.so.3"})
}

var fastName = regexp.MustCompile(`^lib(openblas|mkl_rt|blis|aocl(64)?\.|sci_|armpl|nvpl_blas_i?lp64|flexiblas)`)

// inProcess returns the loaded libraries that have a fast BLAS's name, in the
// order of their loading.
func inProcess() []string {
	return slices.DeleteFunc(dl.Loaded(), func(path string) bool { return !fastName.MatchString(filepath.Base(path)) })
}

var errWideIntegers = errors.New("it has 64-bit integers (ILP64), which are not supported: name an LP64 build")

// open loads a library and takes GEMM from its own handle, never from whichever
// library the process happens to have bound first.
func open(name string) (*library, error) {
	handle, err := openWithoutPool(name)
	if err != nil {
		return nil, err
	}
	sym := symbolsOf(handle)
	dgemm := sym("dgemm_")
	if lib := loaded.byGemm[dgemm]; lib != nil {
		return lib, nil
	}
	if sym.wideIntegers() {
		return nil, errWideIntegers
	}
	lib, err := newLibrary(handle.Path(), sym)
	if err == nil {
		loaded.byGemm[dgemm] = lib
	}
	return lib, err
}

// wideIntegers reports whether the library takes only 64-bit integers.
func (sym symbols) wideIntegers() bool {
	onlySuffixed := !sym.has("dgemm_") && (sym.has("dgemm_64_") || sym.has("scipy_dgemm_64_"))
	return onlySuffixed || sym.has("idamax_") && sym("idamax_").wideIntegers()
}

// openWithoutPool keeps OpenBLAS from starting a thread per CPU as it loads,
// which 64 ranks of a node would all do. Its pool grows when asked.
func openWithoutPool(name string) (*dl.Lib, error) {
	const variable = "OPENBLAS_NUM_THREADS"
	if _, present := os.LookupEnv(variable); !present && !anySet(openBLASVariables...) {
		if err := os.Setenv(variable, "1"); err != nil {
			return nil, err
		}
		defer os.Unsetenv(variable)
	}
	return dl.Open(name, false)
}
