package capi

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

func dropIn(t *testing.T) string { return installedLibrary(t, "libcosma_pxgemm.so") }

func installedLibrary(t *testing.T, name string) string {
	return filepath.Join(testenv.Install(t), "lib", name)
}

// site is one MPI with its ScaLAPACK.
type site struct{ testenv.Launcher }

// eachSite runs f for each MPI, beside the other tests: one small job leaves cores idle.
func eachSite(t *testing.T, f func(*testing.T, site)) {
	t.Parallel()
	testenv.EachMPI(t, func(t *testing.T, launcher func(testing.TB) testenv.Launcher) {
		t.Parallel()
		f(t, site{launcher(t)})
	})
}

// openMPISite serves the tests in which the MPI makes no difference. They too run beside the others.
func openMPISite(t *testing.T) site {
	t.Parallel()
	return site{testenv.OpenMPI(t)}
}

func (s site) scalapack(t *testing.T) []string { return []string{s.ScaLAPACK(t)} }

// A build is a program that several tests may ask for.
type build struct {
	once sync.Once
	path string
}

var (
	buildsLock sync.Mutex
	builds     = map[string]*build{} // by the compiler's command
)

func buildOf(t *testing.T, command []string) *build {
	buildsLock.Lock()
	defer buildsLock.Unlock()
	key := strings.Join(command, " ")
	if builds[key] == nil {
		builds[key] = &build{path: filepath.Join(testenv.Dir(t, "programs"), strconv.Itoa(len(builds)))}
	}
	return builds[key]
}

// compile builds a C or Fortran program, once, and returns its path.
func (s site) compile(t *testing.T, source string, flags ...[]string) string {
	compiler := "mpicc"
	if filepath.Ext(source) == ".f90" {
		compiler = "mpif90"
	}
	command := slices.Concat([]string{s.Compiler(t, compiler), "-O1", source}, slices.Concat(flags...), []string{"-ldl", "-lm"})
	b := buildOf(t, command)
	b.once.Do(func() { testenv.Run(t, append(command, "-o", b.path)...) })
	require.FileExists(t, b.path, "the build has failed")
	return b.path
}

// job is a run of a program. As users do, it preloads into the launcher too.
type job struct {
	ranks   int
	preload string
	env     string // NAME=value words
	dir     string
}

func (s site) try(t *testing.T, j job, argv ...string) (string, error) {
	env := slices.Concat([]string{"OPENBLAS_NUM_THREADS=1", "LD_PRELOAD=" + j.preload}, strings.Fields(j.env))
	cmd := s.Command(t, j.ranks, env, argv...)
	cmd.Dir = j.dir
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (s site) run(t *testing.T, j job, argv ...string) string {
	t.Helper()
	out, err := s.try(t, j, argv...)
	require.NoError(t, err, "%s", tail(out))
	return out
}

// fail runs a job that must fail.
func (s site) fail(t *testing.T, j job, argv ...string) string {
	t.Helper()
	out, err := s.try(t, j, argv...)
	require.Error(t, err, "%s", tail(out))
	return out
}

func tail(out string) string { return out[max(0, len(out)-4000):] }

// requireEngine checks in a log that the engine computed every call, and at least some.
func requireEngine(t *testing.T, log string, least int) {
	t.Helper()
	calls := 0
	for line := range strings.Lines(log) {
		if strings.Contains(line, "cosma: ") {
			require.Contains(t, line, "path=engine")
			calls++
		}
	}
	require.GreaterOrEqual(t, calls, least)
}

func TestTheLibrariesExportOnlyTheirInterface(t *testing.T) {
	testenv.OpenMPI(t) // for a machine on which the libraries build
	for lib, pattern := range map[string]string{
		dropIn(t):                          `^(p[sdcz]gemm_{0,2}|P[SDCZ]GEMM_?)$`,
		installedLibrary(t, "libcosma.so"): `^(cosma_|COSMA_P|[sdcz]multiply_using_layout$)`,
	} {
		names := strings.Fields(testenv.Run(t, "nm", "--dynamic", "--defined-only", "--format=just-symbols", lib))
		assert.GreaterOrEqual(t, len(names), 20)
		for _, name := range names {
			assert.Regexp(t, pattern, name)
		}
	}
	engine := installedLibrary(t, "libgocosma.so")
	assert.Equal(t, "gocosma_engine\n", testenv.Run(t, "nm", "--dynamic", "--defined-only", "--format=just-symbols", engine))
}

func TestExamples(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		c := s.compile(t, "../examples/c/multiply.c", testenv.PkgConfig(t, "cosma"))
		assert.Contains(t, s.run(t, job{ranks: 3}, c), "0 wrong elements")

		blockCyclic := s.compile(t, "../examples/c/block_cyclic.c", testenv.PkgConfig(t, "gocosma_c"))
		assert.Contains(t, s.run(t, job{ranks: 3}, blockCyclic), " 0 wrong elements")

		fortran := s.compile(t, "../examples/fortran/multiply.f90", testenv.PkgConfig(t, "cosma_pxgemm"), s.scalapack(t))
		out := s.run(t, job{ranks: 4, env: "COSMA_DIM_THRESHOLD=0 COSMA_LOG=1"}, fortran)
		assert.Contains(t, out, "0 wrong elements")
		requireEngine(t, out, 1)
	})
}

func copyFile(t *testing.T, from, dir string) {
	data, err := os.ReadFile(from)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, filepath.Base(from)), data, 0o755))
}
