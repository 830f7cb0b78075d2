package mpi_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

type launcherFunc = func(testing.TB) testenv.Launcher

func srun(mpiFlag string) launcherFunc {
	return func(t testing.TB) testenv.Launcher { return testenv.Slurm(t, mpiFlag) }
}

func inAllocation(l launcherFunc) launcherFunc {
	return func(t testing.TB) testenv.Launcher { return l(t).InAllocation(t) }
}

func hello(t *testing.T) string { return testenv.Build(t, "./testdata/hello") }

func TestOneBinaryUnderEveryLauncher(t *testing.T) {
	for name, c := range map[string]struct {
		launcher launcherFunc
		want     string
	}{
		"mpirun":            {launcher: testenv.OpenMPI, want: `"Open MPI's mpirun" on Open MPI`},
		"mpiexec":           {launcher: testenv.MPICH, want: `"MPICH's mpiexec" on MPICH`},
		"srun pmix":         {launcher: srun("pmix"), want: `"srun --mpi=pmix" on Open MPI`},
		"srun pmi2":         {launcher: srun("pmi2"), want: `"srun --mpi=pmi2" on MPICH`},
		"mpirun in salloc":  {launcher: inAllocation(testenv.OpenMPI), want: `"Open MPI's mpirun" on Open MPI`},
		"mpiexec in salloc": {launcher: inAllocation(testenv.MPICH), want: `"MPICH's mpiexec" on MPICH`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out := testenv.Output(t, c.launcher(t).Command(t, 3, nil, hello(t)))
			assert.Equal(t, 3, strings.Count(out, "ranks [0 1 2], launched true by "+c.want), out)
			for rank := range 3 {
				assert.Contains(t, out, fmt.Sprintf("rank %d is %[1]d of 3 on its host", rank))
			}
		})
	}
}

func TestWithoutALauncherTheWorldHasOneRank(t *testing.T) {
	sbatchShell := []string{"SLURM_JOB_ID=7", "SLURM_NTASKS=4", "SLURM_PROCID=0"}
	assert.Contains(t, testenv.Output(t, testenv.Command(t, sbatchShell, hello(t))), "ranks [0], launched false")

	withoutMPI := filepath.Join(t.TempDir(), "hello")
	testenv.Output(t, testenv.Command(t, []string{"CGO_ENABLED=0"}, "go", "build", "-o", withoutMPI, "./testdata/hello"))
	assert.Equal(t, "ranks [0], launched false by \"\" on \n", testenv.Run(t, withoutMPI))
}

// libraryOf returns the MPI library that goes with a launcher.
func libraryOf(t *testing.T, l testenv.Launcher) string {
	linked := testenv.Run(t, "ldd", profiler(t, l))
	path := regexp.MustCompile(`/\S*/libmpi(ch)?\.so\.\d+`).FindString(linked)
	require.NotEmpty(t, path, linked)
	return path
}

func profiler(t *testing.T, l testenv.Launcher) string {
	path := filepath.Join(t.TempDir(), "profiler.so")
	testenv.Run(t, l.Compiler(t, "mpicc"), "-shared", "-fPIC", "-o", path, "testdata/profiler.c")
	return path
}

func TestTheWrongLauncherStopsTheJob(t *testing.T) {
	for name, c := range map[string]struct {
		launcher, library launcherFunc
		want              string
	}{
		"Open MPI under mpiexec": {launcher: testenv.MPICH, library: testenv.OpenMPI, want: `MPICH's mpiexec started 2 ranks, but Open MPI .*libmpi.so.40\) sees 1: .*mpirun`},
		"MPICH under mpirun":     {launcher: testenv.OpenMPI, library: testenv.MPICH, want: `Open MPI's mpirun started 2 ranks, but MPICH .* sees 1: .*mpiexec`},
		"MPICH under pmix":       {launcher: srun("pmix"), library: testenv.MPICH, want: `srun --mpi=pmix started 2 ranks, but MPICH .* sees 1: .*--mpi=pmi2`},
		"srun without PMI":       {launcher: srun("none"), library: testenv.MPICH, want: `srun started 2 ranks, but MPICH .* sees 1: use srun --mpi=pmix`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := []string{"COSMA_MPI_LIB=" + libraryOf(t, c.library(t))}
			out, err := c.launcher(t).Command(t, 2, env, hello(t)).CombinedOutput()
			assert.Error(t, err)
			assert.Regexp(t, c.want, string(out))
			assert.NotContains(t, string(out), "ranks [0]")
		})
	}
}

func TestANamedLibraryMustBeAnMPI(t *testing.T) {
	testenv.OpenMPI(t)
	for lib, want := range map[string]string{
		"/nowhere/libmpi.so": "COSMA_MPI_LIB=/nowhere/libmpi.so: .*No such file",
		"libm.so.6":          "COSMA_MPI_LIB=libm.so.6: .* is not a library of MPI",
	} {
		out, err := testenv.Command(t, []string{"COSMA_MPI_LIB=" + lib}, hello(t)).CombinedOutput()
		assert.Error(t, err)
		assert.Regexp(t, want, string(out))
	}
}

func TestAbortEndsEveryRank(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, launcher launcherFunc) {
		var exit *exec.ExitError
		out, err := launcher(t).Command(t, 2, nil, hello(t), "abort").CombinedOutput()
		require.ErrorAs(t, err, &exit)
		assert.Contains(t, string(out), "giving up")
		assert.Equal(t, 7, exit.ExitCode())
	})
}

func TestAPreloadedProfilerSeesTheCalls(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, launcher launcherFunc) {
		l := launcher(t)
		out := testenv.Output(t, l.Command(t, 2, nil, "env", "LD_PRELOAD="+profiler(t, l), hello(t)))
		assert.Equal(t, 2, strings.Count(out, "the profiler saw 2 sends"), out)
	})
}

func TestAHostWithItsOwnMPI(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, launcher launcherFunc) {
		l := launcher(t)
		host := filepath.Join(t.TempDir(), "host")
		testenv.Output(t, testenv.Command(t, []string{"CC=" + l.Compiler(t, "mpicc")}, "go", "build", "-o", host, "./testdata/host"))
		out := testenv.Output(t, l.Command(t, 3, []string{"COSMA_MPI_LIB=" + filepath.Base(libraryOf(t, l))}, host))
		for line, ranks := range map[string]int{
			`members: \[2 0\]`:                                         2,
			`members: \[1\]`:                                           1,
			`before MPI_Init: MPI is not initialised`:                  3,
			`(?m)^Finalize: <nil>`:                                     3,
			`close after MPI_Finalize: <nil>`:                          3,
			`freed: .* has been freed`:                                 3,
			`null: .*MPI_COMM_NULL`:                                    3,
			`foreign: .*(Open MPI.*MPICH|MPICH.*Open MPI)`:             3,
			`garbage: 0x12345678 is not a communicator`:                3,
			`handlers kept: true`:                                      3,
			`recovered: true`:                                          3,
			`(send|open) after MPI_Finalize: MPI is already finalised`: 6,
		} {
			assert.Len(t, regexp.MustCompile(line).FindAllString(out, -1), ranks, "%s in\n%s", line, out)
		}

		other := libraryOf(t, map[string]launcherFunc{"openmpi": testenv.MPICH, "mpich": testenv.OpenMPI}[l.Flavor](t))
		out = testenv.Output(t, l.Command(t, 1, []string{"COSMA_MPI_LIB=" + other}, host))
		assert.Regexp(t, "Init: the program already has .*"+filepath.Base(libraryOf(t, l))+".* names "+other, out)
	})
}

func TestTwoLoadedMPIsAreNamed(t *testing.T) {
	first, second := libraryOf(t, testenv.OpenMPI(t)), libraryOf(t, testenv.MPICH(t))
	out, err := testenv.Command(t, []string{"LD_PRELOAD=" + first + " " + second}, hello(t)).CombinedOutput()
	assert.Error(t, err)
	assert.Contains(t, string(out), "two MPIs are in this process, "+first+" and "+second)
}

func TestUnderTheStrictCgoChecker(t *testing.T) {
	l := testenv.OpenMPI(t)
	strict := filepath.Join(t.TempDir(), "hello")
	testenv.Output(t, testenv.Command(t, []string{"GOEXPERIMENT=cgocheck2"}, "go", "build", "-o", strict, "./testdata/hello"))
	assert.Contains(t, testenv.Output(t, l.Command(t, 2, nil, strict)), "ranks [0 1]")
}
