package capi

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

// These test gocosma.h. Its C programs check themselves, and fail their job on a fault.

const (
	apiSource    = "testdata/api/main.c"
	allEquations = "192 equations"
)

// api returns the program in testdata/api.
func (s site) api(t *testing.T) string {
	if kit != "" {
		return s.compile(t, apiSource, []string{"-pthread", "-I" + kit, "-L" + kit, "-Wl,-rpath," + kit, "-lgocosma_c", "-lcosma"})
	}
	return s.compile(t, apiSource, []string{"-pthread"}, testenv.PkgConfig(t, "gocosma_c"), testenv.PkgConfig(t, "cosma"))
}

// apiInInterpreter returns the command line of the same program, loaded privately with
// its MPI and our libraries, as ctypes and Julia load them.
func (s site) apiInInterpreter(t *testing.T, scenario string) []string {
	interpreter := filepath.Join(t.TempDir(), "interpreter")
	testenv.Run(t, "cc", "-o", interpreter, "testdata/interpreter.c", "-ldl")
	module := s.compile(t, apiSource, []string{"-shared", "-fPIC"}, testenv.PkgConfig(t, "gocosma_c"), testenv.PkgConfig(t, "cosma"))
	return []string{interpreter, module, scenario}
}

// apiHost returns testdata/host.c, with its calls of pdgemm going through gocosma.h.
func (s site) apiHost(t *testing.T) string {
	return s.compile(t, "testdata/host.c", stock, []string{"testdata/api/pgemm.c", "-fopenmp"}, testenv.PkgConfig(t, "gocosma_c"), s.scalapack(t))
}

func TestAPIExportsJustItsHeader(t *testing.T) {
	openMPISite(t) // for a machine on which the libraries build
	var declared []string
	for _, match := range regexp.MustCompile(`(gocosma_\w+)\(`).FindAllStringSubmatch(contentOf(t, "gocosma.h"), -1) {
		declared = append(declared, match[1])
	}
	assert.ElementsMatch(t, declared, exportsOf(t, installedLibrary(t, "libgocosma_c.so")))
}

func TestAPIHasTheInstalledVersion(t *testing.T) {
	s := openMPISite(t)
	version := testenv.Run(t, "pkg-config", "--modversion", installedLibrary(t, "pkgconfig/gocosma_c.pc"))
	assert.Regexp(t, `^\d+\.\d+\.\d+\n$`, version)
	assert.Contains(t, s.run(t, job{ranks: 1}, s.api(t), "version"), "version "+version)
}

func TestAPICheckerCanFail(t *testing.T) {
	s := openMPISite(t)
	out := s.run(t, job{ranks: 1}, s.api(t), "spoiled")
	assert.Contains(t, out, "wrong: 0 1 2 3\n")
	assert.Contains(t, out, "in the other order, most are wrong: 1")
	assert.Contains(t, s.fail(t, job{ranks: 1}, s.api(t), "no such scenario"), "FAILED")
}

func TestAPIResults(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		assert.Contains(t, s.run(t, job{ranks: 4}, s.api(t), "host", "contexts"), allEquations)
		s.run(t, job{ranks: 2}, s.api(t), "threads")
		s.run(t, job{ranks: 2}, s.apiInInterpreter(t, "contexts")...)
	})
}

func TestAPIMistakes(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		s.run(t, job{ranks: 3}, s.api(t), "mistakes", "desertion")
		s.run(t, job{ranks: 2}, s.api(t), "outside-mpi")
	})
}

func TestAPIWithoutItsEngine(t *testing.T) {
	const own, others = "cannot load the engine, which belongs beside this library", "rank 2 cannot load the engine"
	eachSite(t, func(t *testing.T, s site) {
		dir := t.TempDir()
		copyFile(t, installedLibrary(t, "libgocosma_c.so"), dir)
		whole := s.apiInInterpreter(t, "without-engine")
		lacking := slices.Concat([]string{"env", "LD_LIBRARY_PATH=" + dir}, whole)

		out := s.run(t, job{ranks: 2}, lacking...)
		assert.Equal(t, 2, strings.Count(out, own), out)

		out = s.run(t, job{ranks: 2}, slices.Concat(whole, []string{":", "-n", "1"}, lacking)...)
		assert.Equal(t, 1, strings.Count(out, own), out)
		assert.Equal(t, 2, strings.Count(out, others), out)
	})
}

func TestAPIWarnsOfASlowBLAS(t *testing.T) {
	s := openMPISite(t)
	out := s.run(t, job{ranks: 1, env: onlyReferenceBLAS(t)}, s.api(t), "spoiled")
	assert.Equal(t, 1, strings.Count(out, "found no optimised BLAS"), out)
}

func TestAPIIsAGuest(t *testing.T) {
	s := openMPISite(t)
	program := s.apiHost(t)
	for _, scenario := range []string{"late-handlers", "awaited-signals", "signal-while-waiting", "state", "rounding"} {
		t.Run(scenario, func(t *testing.T) { s.run(t, job{ranks: 2}, program, scenario) })
	}
	const unavailable = "status 3: gocosma_local_size: "
	t.Run("fork", func(t *testing.T) {
		assert.Contains(t, s.run(t, job{ranks: 1}, program, "fork"), unavailable+"this process was forked")
	})
	t.Run("limits", func(t *testing.T) {
		assert.Contains(t, s.fail(t, job{ranks: 1}, program, "few-threads"), unavailable+"the engine cannot start its threads")
		assert.Contains(t, s.fail(t, job{ranks: 1}, limited("-v", 1500, program, "state")...), unavailable+"ulimit -v leaves less than")
	})
}

func TestAPIKeepsTheCurrentGPU(t *testing.T) {
	s := gpuSite(t)
	out := s.run(t, job{ranks: 2, env: showPlans + onGPU + mockGPUs(t, 2)}, s.apiHost(t), "groups", "2")
	assert.Equal(t, []string{"Mock GPU 1", "Mock GPU 0"}, regexp.MustCompile(`Mock GPU \d`).FindAllString(out, -1))
}

func TestAPIOnGPUArrays(t *testing.T) {
	s := gpuSite(t)
	t.Run("mock", func(t *testing.T) {
		driver := t.TempDir()
		testenv.Run(t, "cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", filepath.Join(driver, "libcuda.so.1"), "testdata/api/mock_cuda.c")
		env := "MOCK_GPUS=1 LD_LIBRARY_PATH=" + driver + ":" + gputest.MockToolkit(t, 12) + "/lib64"
		assert.Contains(t, s.run(t, job{ranks: 4, env: env}, s.api(t), "device"), allEquations)
	})
	t.Run("real", func(t *testing.T) {
		gputest.Real(t)
		assert.Contains(t, s.run(t, job{ranks: 4}, s.api(t), "device"), allEquations)
	})
}
