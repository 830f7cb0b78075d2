package blas

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/gocosma/gocosma/internal/dl"
)

// ErrNotFound says that the search found no vendor BLAS.
var ErrNotFound = errors.New("no fast BLAS found")

// Vendor returns a back end on the library with the given path or soname,
// which may be any BLAS with 32-bit integers. With no name it searches for
// OpenBLAS, MKL, BLIS or Cray LibSci: first in the process, then where the
// loaded modules point, then on the loader's path.
//
// A library is opened once, but every call returns a CPU of its own.
func Vendor(name string) (*CPU, error) {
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

func find(name string) (lib *library, err error) {
	if lib = loaded.byName[name]; lib != nil {
		return lib, nil
	}
	if name == "" {
		lib, err = search(candidates(os.Getenv))
	} else if lib, err = open(name); err != nil {
		err = fmt.Errorf("COSMA_BLAS_LIB=%s: %w; correct the variable, or unset it to have a BLAS searched for", name, err)
	}
	if err == nil {
		loaded.byName[name] = lib
	}
	return lib, err
}

func search(names []string) (*library, error) {
	var passedOver string
	for _, name := range names {
		lib, err := open(name)
		switch {
		case err == nil && lib.known:
			return lib, nil
		case errors.Is(err, errWideIntegers):
			passedOver = fmt.Sprintf(" (%s has 64-bit integers)", name)
		}
	}
	return nil, fmt.Errorf("%w%s: install OpenBLAS (Debian: libopenblas0), or set COSMA_BLAS_LIB to OpenBLAS, MKL, BLIS or Cray LibSci",
		ErrNotFound, passedOver)
}

var (
	fastName = regexp.MustCompile(`^lib(openblas|mkl_rt|blis|sci_)`)

	mklNames    = strings.Fields("libmkl_rt.so libmkl_rt.so.3 libmkl_rt.so.2 libmkl_rt.so.1")
	libSciNames = strings.Fields("libsci_gnu_mp.so libsci_cray_mp.so libsci_intel_mp.so libsci_gnu.so libsci_cray.so libsci_intel.so")
	openNames   = strings.Fields("libopenblas.so.0 libopenblas.so libopenblasp.so.0 libopenblaso.so.0")
	blisNames   = strings.Fields("libblis-mt.so libblis.so libblis-mt.so.5 libblis-mt.so.4 libblis.so.5 libblis.so.4 libblis.so.3")
)

// candidates lists the libraries to try, best first.
func candidates(getenv func(string) string) (names []string) {
	if dgemm := dl.Process().Sym("dgemm_"); dgemm != nil {
		names = append(names, dl.PathOf(dgemm))
	}
	for _, path := range dl.Loaded() {
		if fastName.MatchString(filepath.Base(path)) {
			names = append(names, path)
		}
	}
	for _, module := range []struct {
		variable, dir string
		names         []string
	}{
		{"CRAY_PE_LIBSCI_PREFIX_DIR", "lib", libSciNames},
		{"CRAY_LIBSCI_PREFIX_DIR", "lib", libSciNames},
		{"MKLROOT", "lib", mklNames},
		{"MKLROOT", "lib/intel64", mklNames},
	} {
		if prefix := getenv(module.variable); prefix != "" {
			for _, name := range module.names {
				names = append(names, filepath.Join(prefix, module.dir, name))
			}
		}
	}
	for _, sonames := range [][]string{openNames, mklNames, blisNames, libSciNames, {"libblas.so.3"}} {
		names = append(names, sonames...)
	}
	return names
}

var errWideIntegers = errors.New("it has 64-bit integers (ILP64), which are not supported: name an LP64 build")

// open loads a library and takes GEMM from its own handle, never from whichever
// library the process happens to have bound first.
func open(name string) (*library, error) {
	handle, err := openWithoutPool(name)
	if err != nil {
		return nil, err
	}
	sym := func(name string) function { return function{handle.Sym(name)} }
	dgemm, idamax := sym("dgemm_"), sym("idamax_")
	if lib := loaded.byGemm[dgemm]; lib != nil {
		return lib, nil
	}
	onlySuffixed := dgemm.ptr == nil && (sym("dgemm_64_").ptr != nil || sym("scipy_dgemm_64_").ptr != nil)
	if onlySuffixed || idamax.ptr != nil && idamax.wideIntegers() {
		return nil, errWideIntegers
	}
	lib, err := newLibrary(handle.Path(), sym)
	if err == nil {
		loaded.byGemm[dgemm] = lib
	}
	return lib, err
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
