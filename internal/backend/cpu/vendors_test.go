package cpu_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/backend/cpu"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dl"
	"github.com/gocosma/gocosma/internal/test/localtest"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

// mockFlags holds the file name of each mock, and what makes testdata/vendor.c into it.
var mockFlags = map[string]string{
	"libarmpl_lp64_mp.so":         "-DARMPL",
	"libarmpl_lp64.so":            "-DARMPL -DSEQUENTIAL",
	"libnvpl_blas_lp64_gomp.so.0": "-DNVPL",
	"libnvpl_blas_lp64_seq.so.0":  "-DNVPL -DSEQUENTIAL",
	"libblis-mt.so.5":             "-DAOCL",
	"libblis.so.4":                "-DBLIS",
	"libflexiblas.so.3":           "-DFLEXIBLAS",
	"libsci_nvidia_mp.so":         "",
	"libwrapper.so":               "-DSEQUENTIAL",
	"libomp.so":                   "",
}

// mock returns the path of a mock, which is alone in a directory named lib.
func mock(t *testing.T, file string) string {
	if dl.Process().Sym("malloc") == nil {
		testenv.Missing(t, "cgo")
	}
	path := filepath.Join(testenv.Dir(t, file+"/lib"), file)
	_, err := os.Stat(path)
	if err != nil {
		compile := []string{testenv.Program(t, "cc"), "-shared", "-fPIC", "-o", path, "testdata/vendor.c", "-ldl"}
		testenv.Run(t, append(compile, strings.Fields(mockFlags[file])...)...)
	}
	return path
}

// inOwnProcess runs the test again in a new process, since a library stays
// loaded. It returns true in that process.
func inOwnProcess(t *testing.T, env ...string) bool {
	unset := []string{"OMP_NUM_THREADS=", "OPENBLAS_NUM_THREADS=", "BLIS_NUM_THREADS=", "MKLROOT="}
	return localtest.InOwnProcess(t, append(unset, env...)...)
}

func load(t *testing.T, path string, global bool) *dl.Lib {
	handle, err := dl.Open(path, global)
	require.NoError(t, err)
	return handle
}

// runsOn asks for 5 threads from several OS threads at once. Each call must run
// on want threads, and leave the counts that a mock keeps as they were.
func runsOn(t *testing.T, library *cpu.BLAS, want int, counts *dl.Lib) {
	library.SetThreads(5)
	assert.Equal(t, want, library.Info().Threads)
	var finished, callers sync.WaitGroup
	const n = 6
	finished.Add(n)
	for range n {
		callers.Go(func() {
			runtime.LockOSThread() // and never unlocked, so that each caller has a new thread
			p := square(1)
			assert.NoError(t, library.Accumulate(p))
			assert.EqualValues(t, want, dense.Slice[float64](p.C)[0])
			finished.Done()
			finished.Wait()
			assert.Equal(t, 1, cpu.Ask(counts, "untouched"), "the host's thread counts are put back")
		})
	}
	callers.Wait()
}

func TestTheHostsBLASIsUsed(t *testing.T) {
	for _, c := range []struct {
		file, name string
		env        string
		threads    int
	}{
		{file: "libarmpl_lp64_mp.so", name: "ArmPL 24.10.1", threads: 5},
		{file: "libarmpl_lp64.so", name: "ArmPL 24.10.1", threads: 1},
		{file: "libnvpl_blas_lp64_gomp.so.0", name: "NVPL 0.4.1", threads: 5},
		{file: "libnvpl_blas_lp64_gomp.so.0", name: "NVPL 0.4.1", env: "OMP_NUM_THREADS=77", threads: 77},
		{file: "libnvpl_blas_lp64_seq.so.0", name: "NVPL 0.4.1", threads: 1},
		{file: "libblis-mt.so.5", name: "AOCL 5.1.0", threads: 5},
		{file: "libblis-mt.so.5", name: "AOCL 5.1.0", env: "BLIS_NUM_THREADS=77", threads: 77},
		{file: "libblis.so.4", name: "BLIS 2.0", threads: 5},
		{file: "libflexiblas.so.3", name: "FlexiBLAS 3.4.5 on ATLAS", env: "FLEXIBLAS=atlas", threads: 5},
		{file: "libsci_nvidia_mp.so", name: "Cray LibSci", threads: 5},
	} {
		for _, how := range []string{"linked", "private", "wrapped"} {
			t.Run(c.file+","+c.env+","+how, func(t *testing.T) {
				path := mock(t, c.file)
				wrapper := mock(t, "libwrapper.so")
				if !inOwnProcess(t, strings.Fields(c.env)...) {
					return
				}
				if how == "wrapped" {
					load(t, wrapper, true)
				}
				handle := load(t, path, how != "private")
				library, err := cpu.Vendor("")
				require.NoError(t, err)
				require.Equal(t, path, library.Info().Path)
				assert.Equal(t, c.name, library.Info().Name)
				runsOn(t, library, c.threads, handle)
			})
		}
	}
}

func TestAnInstalledBLASIsFound(t *testing.T) {
	for _, c := range []struct{ file, variable, dir string }{
		{file: "libarmpl_lp64_mp.so", variable: "ARMPL_DIR"},
		{file: "libarmpl_lp64.so", variable: "LD_LIBRARY_PATH", dir: "lib"},
		{file: "libnvpl_blas_lp64_gomp.so.0", variable: "LD_LIBRARY_PATH", dir: "lib"},
		{file: "libblis-mt.so.5", variable: "AOCL_ROOT"},
		{file: "libsci_nvidia_mp.so", variable: "CRAY_PE_LIBSCI_PREFIX_DIR"},
	} {
		t.Run(c.file, func(t *testing.T) {
			path := mock(t, c.file)
			prefix := filepath.Dir(filepath.Dir(path))
			if !inOwnProcess(t, c.variable+"="+filepath.Join(prefix, c.dir)) {
				return
			}
			library, err := cpu.Vendor("")
			require.NoError(t, err)
			assert.Equal(t, path, library.Info().Path)
		})
	}
	assert.Contains(t, cpu.Candidates(os.Getenv), "libflexiblas.so.3")
}

func TestThreadsAreSetInTheProgramsOpenMP(t *testing.T) {
	programs := mock(t, "libomp.so")
	armPL := mock(t, "libarmpl_lp64_mp.so") // which has an OpenMP of its own
	if !inOwnProcess(t) {
		return
	}
	openMP := load(t, programs, true)
	library, err := cpu.Vendor(armPL)
	require.NoError(t, err)
	runsOn(t, library, 5, openMP)
}

func TestFlexiBLASIsControlledThroughItsBackEnd(t *testing.T) {
	flexiBLAS := mock(t, "libflexiblas.so.3")
	backEnd := mock(t, "libblis-mt.so.5")
	if !inOwnProcess(t, "FLEXIBLAS="+backEnd) {
		return
	}
	load(t, flexiBLAS, true)
	library, err := cpu.Vendor("")
	require.NoError(t, err)
	assert.Equal(t, flexiBLAS, library.Info().Path)
	assert.Equal(t, "FlexiBLAS 3.4.5 on AOCL 5.1.0", library.Info().Name)
	runsOn(t, library, 5, load(t, backEnd, false))
}

func TestFlexiBLASOnNetlibIsNotFast(t *testing.T) {
	for _, backEnd := range []string{"NETLIB", "__FALLBACK__"} {
		t.Run(backEnd, func(t *testing.T) {
			path := mock(t, "libflexiblas.so.3")
			if !inOwnProcess(t, "FLEXIBLAS="+backEnd) {
				return
			}
			load(t, path, true)
			_, err := cpu.Search(path)
			assert.ErrorIs(t, err, cpu.ErrNotFound)
			assert.ErrorContains(t, err, "slow back end "+backEnd+": set FLEXIBLAS")
			assert.NotContains(t, vendor(t).Info().Name, "FlexiBLAS", "an installed fast BLAS is preferred")

			named, err := cpu.Vendor(path)
			require.NoError(t, err)
			assert.Equal(t, "FlexiBLAS 3.4.5 on "+backEnd+", 1 thread", named.Info().String())
		})
	}
}
