package capi

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

const (
	keepAll     = "COSMA_DIM_THRESHOLD=0"
	fallsBack   = "goes to ScaLAPACK"
	onCPU       = " COSMA_BACKEND=cpu"
	showPlans   = " COSMA_LOG=debug"
	freeThreads = " OPENBLAS_NUM_THREADS= OMP_NUM_THREADS="
)

// host returns testdata/host.c on stock ScaLAPACK, for the drop-in to be preloaded into.
func (s site) host(t *testing.T) string {
	return s.compile(t, "testdata/host.c", stock, []string{"-fopenmp"}, s.scalapack(t))
}

// prefixedHost returns the same program, calling libcosma.so.
func (s site) prefixedHost(t *testing.T) string {
	return s.compile(t, "testdata/host.c", []string{"-DPREFIXED", "-fopenmp"}, testenv.PkgConfig(t, "cosma"), s.scalapack(t))
}

// debianLibraries returns a directory of Debian's alternatives, such as "blas".
func debianLibraries(t *testing.T, name string) string {
	found, _ := filepath.Glob("/usr/lib/*-linux-gnu/" + name)
	if found == nil {
		testenv.Missing(t, "Debian's "+name+" libraries")
	}
	return found[0]
}

func TestSignalsBelongToTheHost(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		plain := s.host(t)
		prefixed := s.prefixedHost(t)
		for _, scenario := range []string{"late-handlers", "awaited-signals", "signal-while-waiting", "state"} {
			t.Run(scenario, func(t *testing.T) {
				assert.NotContains(t, s.run(t, job{ranks: 2, preload: dropIn(t), env: keepAll}, plain, scenario), fallsBack)
				s.run(t, job{ranks: 2}, prefixed, scenario)
			})
		}
	})
}

func TestCallsAfterAnAbandonedOneGoToScaLAPACK(t *testing.T) {
	s := openMPISite(t)
	out := s.run(t, job{ranks: 1, preload: dropIn(t), env: keepAll + onCPU}, s.host(t), "abandoned")
	assert.Contains(t, out, fallsBack+": a signal handler has interrupted an earlier product")
}

func TestDirectedRoundingGoesToScaLAPACK(t *testing.T) {
	s := openMPISite(t)
	out := s.run(t, job{ranks: 2, preload: dropIn(t), env: keepAll}, s.host(t), "rounding")
	assert.Equal(t, 1, strings.Count(out, fallsBack+": the program has set a rounding mode"))
	s.run(t, job{ranks: 2}, s.prefixedHost(t), "rounding")
}

func TestTheEngineIsFoundThroughALink(t *testing.T) {
	s := openMPISite(t)
	link := filepath.Join(t.TempDir(), "libcosma_pxgemm.so")
	require.NoError(t, os.Symlink(dropIn(t), link))
	requireEngine(t, s.run(t, job{ranks: 1, preload: link, env: takeAll}, s.host(t), "cube", "16"), 1)
}

func TestASharedBLASKeepsItsThreads(t *testing.T) {
	s := openMPISite(t)
	program := s.host(t)
	for _, build := range []string{"openblas-pthread", "openblas-openmp"} {
		env := takeAll + freeThreads + " LD_LIBRARY_PATH=" + debianLibraries(t, build)
		requireEngine(t, s.run(t, job{ranks: 1, preload: dropIn(t), env: env}, program, "state"), 3)
	}
}

func TestAForkedChildGoesToScaLAPACK(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		out := s.run(t, job{ranks: 1, preload: dropIn(t), env: takeAll}, s.host(t), "fork")
		assert.Contains(t, out, "the child ended with 0")
		assert.Equal(t, 1, strings.Count(out, fallsBack+": this process was forked"))
		assert.Equal(t, 2, strings.Count(out, "path=engine"), "the parent goes on")
	})
}

func TestAForkedChildWithNoScaLAPACKIsTold(t *testing.T) {
	s := openMPISite(t)
	out := s.run(t, job{ranks: 1}, s.prefixedHost(t), "fork")
	assert.Contains(t, out, "cosma: PDGEMM: this process was forked")
	assert.Contains(t, out, "the child ended with 1")
}

// limited returns a command line that runs under a ulimit of some MiB.
func limited(option string, mib int, argv ...string) []string {
	return append([]string{"sh", "-c", fmt.Sprintf(`ulimit %s %d && exec "$@"`, option, mib<<10), "sh"}, argv...)
}

func TestALimitIsMetBeforeCIsTouched(t *testing.T) {
	s := openMPISite(t)
	program := s.host(t)
	preloaded := job{ranks: 2, preload: dropIn(t), env: takeAll}
	for _, mib := range []int{1000, 1300, 1600, 2000} {
		out := s.run(t, preloaded, limited("-v", mib, program, "cube", "1100")...)
		assert.Equal(t, 1, strings.Count(out, fallsBack+": ulimit -v leaves less than"), out)
	}
	requireEngine(t, s.run(t, preloaded, limited("-v", 10000, program, "cube", "1100")...), 1)

	assert.Contains(t, s.run(t, preloaded, limited("-d", 350, program, "cube", "100")...), fallsBack+": ulimit -d leaves less than")

	t.Run("after the program has grown", func(t *testing.T) {
		var paths string
		for _, left := range []string{"100", "140", "180", "400"} {
			out := s.run(t, preloaded, limited("-v", 10000, program, "grown", left)...)
			assert.LessOrEqual(t, strings.Count(out, fallsBack), 1, out)
			paths += regexp.MustCompile(`PZGEMM path=\w+`).FindString(out) + " "
		}
		assert.Regexp(t, "^PZGEMM path=fallback .* PZGEMM path=engine $", paths)
	})
	t.Run("on many cores", func(t *testing.T) {
		manyCores := job{ranks: 2, preload: dropIn(t), env: keepAll + " GOMAXPROCS=64"}
		s.run(t, manyCores, limited("-v", 10000, program, "grown-for-long", "200")...)
	})
	t.Run("threads", func(t *testing.T) {
		out := s.run(t, job{ranks: 1, preload: dropIn(t), env: keepAll}, program, "few-threads")
		assert.Contains(t, out, fallsBack+": the engine cannot start its threads")
	})
	t.Run("file size", func(t *testing.T) {
		out := s.run(t, job{ranks: 2, preload: dropIn(t), env: keepAll}, program, "small-files")
		assert.Regexp(t, "send messages instead.*ulimit -f", out)
	})
	t.Run("with no ScaLAPACK to go to", func(t *testing.T) {
		prefixed := s.prefixedHost(t)
		assert.Contains(t, s.fail(t, job{ranks: 2}, limited("-v", 1500, prefixed, "cube", "100")...), "cosma: PZGEMM: ulimit -v leaves less than")
		s.run(t, job{ranks: 2}, limited("-v", 2600, prefixed, "cube", "100")...)
	})
}

func TestARanksCPUsAreThoseItWasGiven(t *testing.T) {
	cpus := runtime.NumCPU()
	if cpus < 2 {
		testenv.Missing(t, "two CPUs")
	}
	s := openMPISite(t)
	program := s.host(t)
	const env = keepAll + showPlans + freeThreads + onCPU // CUDA would start threads of its own
	for _, binding := range []string{"OMP_PROC_BIND=true OMP_PLACES=threads", "OMP_PLACES=threads OMP_NUM_THREADS=2"} {
		out := s.run(t, job{ranks: 1, preload: dropIn(t), env: env + " " + binding}, program, "cpus")
		assert.Contains(t, out, fmt.Sprintf("the caller has 1 CPUs, and new threads %d\n", cpus))
		assert.Regexp(t, `device="OpenBLAS.* \d+ threads" threads=([2-9]|\d\d)`, out)
	}

	out := s.run(t, job{ranks: 1, preload: dropIn(t), env: env}, "taskset", "-c", strconv.Itoa(host.CPUs()[0]), program, "cpus")
	assert.Contains(t, out, "the caller has 1 CPUs, and new threads 1\n", "a rank that is given one keeps to it")
	assert.Contains(t, out, "threads=1\n")

	out = s.run(t, job{ranks: 1, preload: dropIn(t), env: env}, program, "self-bound")
	assert.Contains(t, out, "the caller has 1 CPUs, and new threads 1\n", "so does one that binds itself")
	assert.Contains(t, out, "threads=1\n")
}

func TestGroupsShareTheirNode(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		out := s.run(t, job{ranks: 2, preload: dropIn(t), env: keepAll + showPlans + freeThreads}, s.host(t), "groups")
		assert.Equal(t, 2, strings.Count(out, fmt.Sprintf(" threads=%d\n", host.EvenShare(2))), out)
		assert.NotContains(t, out, fmt.Sprintf(" threads=%d\n", max(2, runtime.NumCPU())))
	})
}

func TestThreadsWithAGridEachDoNotCross(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		requireEngine(t, s.run(t, job{ranks: 2, preload: dropIn(t), env: takeAll}, s.host(t), "crossing"), 202)
		s.run(t, job{ranks: 3}, s.prefixedHost(t), "crossing")
	})
}

func TestWideIntegersAreForwardedOrNamed(t *testing.T) {
	t.Parallel()
	const cause = "this ScaLAPACK has 64-bit integers"
	dir := t.TempDir()
	library := filepath.Join(dir, "libwide.so")
	program := filepath.Join(dir, "program")
	preload := []string{"LD_PRELOAD=" + dropIn(t)}
	testenv.Run(t, "cc", "-shared", "-fPIC", "-o", library, "testdata/wide.c")

	testenv.Run(t, "cc", "-DPROGRAM=pdgemm_", "-o", program, "testdata/wide.c", library)
	for _, n := range []string{"500", "1700"} {
		out := testenv.Output(t, testenv.Command(t, preload, program, n))
		assert.Contains(t, out, "C(1, 1) is "+n)
		assert.Equal(t, 1, strings.Count(out, fallsBack+": "+cause))
	}

	build := []string{"cc", "-DPROGRAM=cosma_pdgemm", "-o", program, "testdata/wide.c"}
	testenv.Run(t, slices.Concat(build, testenv.PkgConfig(t, "cosma"), []string{"-Wl,--no-as-needed", library})...)
	out, err := testenv.Command(t, nil, program, "500").CombinedOutput()
	assert.Error(t, err)
	assert.Contains(t, string(out), "cosma: PDGEMM: "+cause)
}

// onlyReferenceBLAS returns a variable under which every BLAS is Netlib's.
func onlyReferenceBLAS(t *testing.T) string {
	dir := t.TempDir()
	reference := debianLibraries(t, "blas")
	for _, name := range []string{"libopenblas.so.0", "libopenblas.so"} {
		require.NoError(t, os.Symlink(filepath.Join(reference, "libblas.so.3"), filepath.Join(dir, name)))
	}
	return "LD_LIBRARY_PATH=" + strings.Join([]string{dir, reference, debianLibraries(t, "lapack")}, ":")
}

func TestASlowPathSaysSo(t *testing.T) {
	const warning = "its products run on gonum"
	s := openMPISite(t)
	env := onlyReferenceBLAS(t)
	layouts := s.compile(t, "testdata/grids.c", testenv.PkgConfig(t, "cosma"))
	for name, out := range map[string]string{
		"a threshold":  s.run(t, job{ranks: 2, preload: dropIn(t), env: env + " " + keepAll}, s.host(t), "awaited-signals"),
		"cosma_p?gemm": s.run(t, job{ranks: 2, env: env}, s.prefixedHost(t), "awaited-signals"),
	} {
		assert.Equal(t, 1, strings.Count(out, warning), "%s: %s", name, out)
	}
	assert.Contains(t, s.run(t, job{ranks: 4, env: env}, layouts), warning)
	assert.NotContains(t, s.run(t, job{ranks: 2, env: env + " COSMA_BACKEND=gonum"}, s.prefixedHost(t), "cube", "16"), warning)
	assert.NotContains(t, s.run(t, job{ranks: 2}, s.prefixedHost(t), "cube", "16"), warning)
}
