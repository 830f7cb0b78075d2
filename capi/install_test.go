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

var installation sync.Once

// installed returns the prefix of a "make install", which the tests share.
func installed(t *testing.T) string {
	prefix, make := testenv.Dir(t, "prefix"), testenv.Program(t, "make")
	testenv.Program(t, "cc")
	installation.Do(func() {
		testenv.Run(t, make, "-C", "..", "install", "PREFIX="+prefix, "BUILD="+testenv.Dir(t, "build"))
	})
	require.FileExists(t, filepath.Join(prefix, "lib/pkgconfig/cosma_pxgemm.pc"), "make install has failed")
	return prefix
}

func dropIn(t *testing.T) string { return filepath.Join(installed(t), "lib/libcosma_pxgemm.so") }

func pkgConfig(t *testing.T, name string) []string {
	env := []string{"PKG_CONFIG_PATH=" + filepath.Join(installed(t), "lib/pkgconfig")}
	return strings.Fields(testenv.Output(t, testenv.Command(t, env, testenv.Program(t, "pkg-config"), "--cflags", "--libs", name)))
}

// site is one MPI with its ScaLAPACK.
type site struct {
	testenv.Launcher
	testers string // the directory of Netlib's test programs
	helper  string // a library to preload, if any
}

func newSite(t *testing.T, launcher testenv.Launcher) site {
	s := site{Launcher: launcher}
	found, _ := filepath.Glob("/usr/lib/*/scalapack/" + s.Flavor + "-tests")
	if found == nil {
		testenv.Missing(t, "Debian's scalapack-mpi-test")
	}
	s.testers = found[0]
	if s.Flavor == "mpich" {
		s.helper = filepath.Join(t.TempDir(), "yield.so")
		testenv.Run(t, "cc", "-shared", "-fPIC", "-o", s.helper, "testdata/yield.c", "-ldl")
	}
	return s
}

func eachSite(t *testing.T, f func(*testing.T, site)) {
	testenv.EachMPI(t, func(t *testing.T, launcher func(testing.TB) testenv.Launcher) { f(t, newSite(t, launcher(t))) })
}

// openMPISite serves the tests in which the MPI makes no difference.
func openMPISite(t *testing.T) site { return newSite(t, testenv.OpenMPI(t)) }

func (s site) scalapack() []string { return []string{"-lscalapack-" + s.Flavor} }

// compiled holds the paths of the programs that have been built, by their command.
var compiled = map[string]string{}

// compile builds a C or Fortran program, once, and returns its path.
func (s site) compile(t *testing.T, source string, flags ...[]string) string {
	compiler := "mpicc"
	if filepath.Ext(source) == ".f90" {
		compiler = "mpif90"
	}
	command := slices.Concat([]string{s.Compiler(t, compiler), "-O1", source}, slices.Concat(flags...), []string{"-ldl", "-lm"})
	key := strings.Join(command, " ")
	if compiled[key] == "" {
		program := filepath.Join(testenv.Dir(t, "programs"), strconv.Itoa(len(compiled)))
		testenv.Run(t, append(command, "-o", program)...)
		compiled[key] = program
	}
	return compiled[key]
}

// job is a run of a program. As users do, it preloads into the launcher too.
type job struct {
	ranks   int
	preload string
	env     string // NAME=value words
	dir     string
}

func (s site) try(t *testing.T, j job, argv ...string) (string, error) {
	env := slices.Concat([]string{"OPENBLAS_NUM_THREADS=1", "LD_PRELOAD=" + j.preload + " " + s.helper}, strings.Fields(j.env))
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
		dropIn(t): `^(p[sdcz]gemm_{0,2}|P[SDCZ]GEMM_?)$`,
		filepath.Join(installed(t), "lib/libcosma.so"): `^(cosma_|COSMA_P|[sdcz]multiply_using_layout$)`,
	} {
		names := strings.Fields(testenv.Run(t, "nm", "--dynamic", "--defined-only", "--format=just-symbols", lib))
		assert.GreaterOrEqual(t, len(names), 20)
		for _, name := range names {
			assert.Regexp(t, pattern, name)
		}
	}
	engine := filepath.Join(installed(t), "lib/libgocosma.so")
	assert.Equal(t, "gocosma_engine\n", testenv.Run(t, "nm", "--dynamic", "--defined-only", "--format=just-symbols", engine))
}

func TestExamples(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		c := s.compile(t, "../examples/c/multiply.c", pkgConfig(t, "cosma"))
		assert.Contains(t, s.run(t, job{ranks: 3}, c), "0 wrong elements")

		fortran := s.compile(t, "../examples/fortran/multiply.f90", pkgConfig(t, "cosma_pxgemm"), s.scalapack())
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
