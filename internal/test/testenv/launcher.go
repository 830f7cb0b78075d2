package testenv

import (
	_ "embed" // for the script that starts Slurm
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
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

	bin   string // the directory of the MPI's programs
	argv  func(ranks string) []string
	spins bool // its waiting ranks keep their cores, unless they are made to yield
}

// LocalMPI returns the variables that let both MPIs run as root, on shared
// memory, with more ranks than cores. A [Launcher] sets them itself.
func LocalMPI() []string {
	return []string{
		"OMPI_ALLOW_RUN_AS_ROOT=1",
		"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
		"OMPI_MCA_pml=ob1",
		"OMPI_MCA_btl=^tcp,ofi,openib,uct,usnic",
		"OMPI_MCA_osc=^ucx",
		"UCX_TLS=self,sm",
		"OMPI_MCA_mpi_yield_when_idle=1",
		"OMPI_MCA_odls_base_sigkill_timeout=0", // a failed job ends without a pause
		"HWLOC_PLUGINS_PATH=" + os.DevNull,     // or each rank loads X11, OpenCL and an XML parser
	}
}

// OpenMPI returns Open MPI's mpirun.
func OpenMPI(t testing.TB) Launcher {
	t.Helper()
	mpirun := launcherOf(t, "Open MPI", "Open MPI|OpenRTE", "mpirun", "mpirun.openmpi")
	argv := func(ranks string) []string {
		return []string{mpirun, "--oversubscribe", "--bind-to", "none", "-n", ranks}
	}
	return Launcher{Name: "OpenMPI", Flavor: "openmpi", bin: filepath.Dir(mpirun), argv: argv}
}

// MPICH returns MPICH's mpiexec.
func MPICH(t testing.TB) Launcher {
	t.Helper()
	mpiexec := launcherOf(t, "MPICH", "HYDRA", "mpiexec", "mpiexec.mpich")
	argv := func(ranks string) []string { return []string{mpiexec, "-n", ranks} }
	return Launcher{Name: "MPICH", Flavor: "mpich", bin: filepath.Dir(mpiexec), argv: argv, spins: true}
}

// launcherOf returns the first of the programs whose version text matches.
func launcherOf(t testing.TB, mpi, version string, programs ...string) string {
	t.Helper()
	needCgo(t)
	for _, program := range programs {
		out, _ := exec.Command(program, "--version").Output()
		if regexp.MustCompile(version).Match(out) {
			return Program(t, program)
		}
	}
	Missing(t, mpi)
	return ""
}

func needCgo(t testing.TB) {
	t.Helper()
	info, ok := debug.ReadBuildInfo()
	if ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"}) {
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
	l.Name = "srun-" + mpiFlag
	l.argv = func(ranks string) []string {
		return slices.Concat(slurm, []string{"srun", "--mpi=" + mpiFlag, "-n", ranks})
	}
	return l
}

// InAllocation returns l as it runs in the shell of a Slurm allocation.
func (l Launcher) InAllocation(t testing.TB) Launcher {
	t.Helper()
	slurm := slurmPrefix(t)
	allocated := l
	allocated.Name += "-in-salloc"
	allocated.argv = func(ranks string) []string {
		return slices.Concat(slurm, []string{"salloc", "--quiet", "-n", ranks}, l.argv(ranks))
	}
	return allocated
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
	env = append(LocalMPI(), env...)
	if l.spins && ranks > runtime.NumCPU() {
		env = append(env, preloadYield(t, env))
	}
	cmd := Command(t, env, slices.Concat(l.argv(strconv.Itoa(ranks)), argv)...)
	cmd.SysProcAttr = ownAutogroup()
	return cmd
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
	short := "-test.short=" + strconv.FormatBool(testing.Short())
	out := Output(t, l(t).Command(t, ranks, env, self, "-test.v", short, "-test.run", only))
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
	for _, file := range []string{name + "." + l.Flavor, name} {
		path := filepath.Join(l.bin, file)
		if exec.Command(path, "--version").Run() == nil {
			return path
		}
	}
	Missing(t, name+" of "+l.Flavor)
	return ""
}

// ScaLAPACK returns the linker's flag for Debian's ScaLAPACK on the launcher's MPI.
func (l Launcher) ScaLAPACK(t testing.TB) string {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/*/libscalapack-" + l.Flavor + ".so")
	if found == nil {
		Missing(t, "Debian's ScaLAPACK for "+l.Flavor)
	}
	return "-lscalapack-" + l.Flavor
}
