package testenv

import (
	_ "embed" // for the script that starts Slurm
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Launcher starts the ranks of a job on this machine.
type Launcher struct {
	Name string
	// Flavor is the MPI that goes with it, as in the names of Debian's
	// programs and packages: "openmpi" or "mpich".
	Flavor string

	bin  string // the directory of the MPI's programs
	argv func(ranks string) []string
}

// local lets both MPIs run as root, on shared memory, with more ranks than cores.
var local = []string{
	"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
	"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=^tcp,ofi,openib,uct,usnic", "OMPI_MCA_osc=^ucx",
	"OMPI_MCA_mpi_yield_when_idle=1", "OMPI_MCA_odls_base_sigkill_timeout=0",
	"UCX_TLS=self,sm",
}

// OpenMPI returns Open MPI's mpirun.
func OpenMPI(t testing.TB) Launcher {
	t.Helper()
	mpirun := launcherOf(t, "Open MPI", "Open MPI|OpenRTE", "mpirun", "mpirun.openmpi")
	return Launcher{"OpenMPI", "openmpi", filepath.Dir(mpirun), func(ranks string) []string {
		return []string{mpirun, "--oversubscribe", "--bind-to", "none", "-n", ranks}
	}}
}

// MPICH returns MPICH's mpiexec.
func MPICH(t testing.TB) Launcher {
	t.Helper()
	mpiexec := launcherOf(t, "MPICH", "HYDRA", "mpiexec", "mpiexec.mpich")
	return Launcher{"MPICH", "mpich", filepath.Dir(mpiexec), func(ranks string) []string { return []string{mpiexec, "-n", ranks} }}
}

// launcherOf returns the first of the programs whose version text matches.
func launcherOf(t testing.TB, mpi, version string, programs ...string) string {
	t.Helper()
	needCgo(t)
	for _, program := range programs {
		if out, _ := exec.Command(program, "--version").Output(); regexp.MustCompile(version).Match(out) {
			return Program(t, program)
		}
	}
	Missing(t, mpi)
	return ""
}

func needCgo(t testing.TB) {
	t.Helper()
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"}) {
		Missing(t, "cgo, to load MPI")
	}
}

//go:embed with-slurm
var withSlurm string

// Slurm returns srun with the given --mpi flag: "pmix" for Open MPI, "pmi2" for
// MPICH, or "none". Each command gets a private one-node Slurm with 64 CPUs.
func Slurm(t testing.TB, mpiFlag string) Launcher {
	t.Helper()
	mpi := OpenMPI
	if mpiFlag == "pmi2" {
		mpi = MPICH
	}
	slurm := slurmPrefix(t)
	l := mpi(t)
	return Launcher{"srun-" + mpiFlag, l.Flavor, l.bin, func(ranks string) []string {
		return slices.Concat(slurm, []string{"srun", "--mpi=" + mpiFlag, "-n", ranks})
	}}
}

// InAllocation returns l as it runs in the shell of a Slurm allocation.
func (l Launcher) InAllocation(t testing.TB) Launcher {
	t.Helper()
	slurm := slurmPrefix(t)
	return Launcher{l.Name + "-in-salloc", l.Flavor, l.bin, func(ranks string) []string {
		return slices.Concat(slurm, []string{"salloc", "--quiet", "-n", ranks}, l.argv(ranks))
	}}
}

func slurmPrefix(t testing.TB) []string {
	t.Helper()
	for _, program := range []string{"srun", "slurmctld", "slurmd", "munged"} {
		Program(t, program)
	}
	if os.Geteuid() != 0 {
		Missing(t, "root, to start Slurm")
	}
	return []string{"bash", "-c", withSlurm, "with-slurm"}
}

// Command returns a [Command] that runs argv on some ranks. The launcher has
// the extra variables too, and passes them on.
func (l Launcher) Command(t testing.TB, ranks int, env []string, argv ...string) *exec.Cmd {
	return Command(t, slices.Concat(local, env), slices.Concat(l.argv(strconv.Itoa(ranks)), argv)...)
}

// These tell a launched process which test to run, and where to leave a file
// if it passes. Its output cannot tell, since that of all ranks is interleaved.
const (
	onRank   = "GOCOSMA_TEST_ON_RANK"
	passesIn = "GOCOSMA_TEST_PASSES"
)

// OnRanks runs the current test again under a launcher, requires it to pass on
// every rank, and returns false. In those processes it returns true:
//
//	if !testenv.OnRanks(t, testenv.OpenMPI, 4) {
//		return
//	}
//
// A test that starts MPI must also finalise it, or the launcher fails the job.
func OnRanks(t *testing.T, l func(testing.TB) Launcher, ranks int, env ...string) bool {
	t.Helper()
	if os.Getenv(onRank) == t.Name() {
		t.Cleanup(func() {
			if !t.Failed() && !t.Skipped() {
				require.NoError(t, os.WriteFile(filepath.Join(os.Getenv(passesIn), strconv.Itoa(os.Getpid())), nil, 0o644))
			}
		})
		return true
	}
	self, err := os.Executable()
	require.NoError(t, err)
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	dir := t.TempDir()
	env = append(slices.Clip(env), onRank+"="+t.Name(), passesIn+"="+dir)
	out := Output(t, l(t).Command(t, ranks, env, self, "-test.v", "-test.run", only))
	passes, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Equal(t, ranks, len(passes), "ranks that passed:\n%s", out)
	return false
}

// EachMPI runs f as a subtest for Open MPI's launcher and for MPICH's.
func EachMPI(t *testing.T, f func(t *testing.T, launcher func(testing.TB) Launcher)) {
	t.Run("OpenMPI", func(t *testing.T) { f(t, OpenMPI) })
	t.Run("MPICH", func(t *testing.T) { f(t, MPICH) })
}

// Compiler returns the path of a wrapper, such as mpicc, of the launcher's MPI.
func (l Launcher) Compiler(t testing.TB, name string) string {
	t.Helper()
	for _, path := range []string{name + "." + l.Flavor, name} {
		if path = filepath.Join(l.bin, path); exec.Command(path, "--version").Run() == nil {
			return path
		}
	}
	Missing(t, name+" of "+l.Flavor)
	return ""
}
