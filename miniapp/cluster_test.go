package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

// These tests show the doctor the MPIs and launchers of clusters, as mocks on
// top of the real Open MPI and MPICH.

// diagnosis requires success, and returns the doctor's report.
func (o outcome) diagnosis() (d diagnosis) {
	o.Helper()
	require.NoError(o, json.Unmarshal([]byte(o.text()), &d), o.stdout)
	return d
}

// noMPIHints clears the variables that lead the search to an MPI.
func noMPIHints() []string {
	return []string{"COSMA_MPI_LIB=", "CRAY_MPICH_DIR=", "I_MPI_ROOT=", "LD_LIBRARY_PATH="}
}

// underLauncher runs the doctor on some ranks, which alone have the variables.
func underLauncher(t *testing.T, l testenv.Launcher, ranks int, env ...string) outcome {
	command := slices.Concat([]string{"env"}, noMPIHints(), env, argv(t, "--doctor --json --backend gonum"))
	return finish(t, l.Command(t, ranks, nil, command...))
}

// systemMPICH returns the library that goes with MPICH's launcher.
func systemMPICH(t *testing.T) string {
	return underLauncher(t, testenv.MPICH(t), 1).diagnosis().MPIPath
}

// sharedLibrary builds a library at a path. The arguments are the compiler's,
// and "-" among them stands for the code.
func sharedLibrary(t *testing.T, path, code string, args ...string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	cmd := testenv.Command(t, nil, slices.Concat([]string{testenv.Program(t, "cc"), "-shared", "-fPIC", "-o", path, "-xc"}, args)...)
	cmd.Stdin = strings.NewReader(code)
	testenv.Output(t, cmd)
	return path
}

func symlink(t *testing.T, target, path string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.Symlink(target, path))
	return path
}

func tempDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return dir
}

// crayMPICH builds the mock of Cray MPICH at a path. The real MPICH below it
// goes by another name, or the process would seem to hold two MPIs.
func crayMPICH(t *testing.T, path string) string {
	inner := sharedLibrary(t, filepath.Join(tempDir(t), "libinner.so"), "", "-")
	sharedLibrary(t, path, "", "testdata/cray_mpi.c", "-xnone", "-Wl,--no-as-needed", inner)
	require.NoError(t, os.Remove(inner))
	symlink(t, systemMPICH(t), inner)
	return path
}

func TestCraysGPUTransportLibrary(t *testing.T) {
	const on, gtlCode, gtlFile = "MPICH_GPU_SUPPORT_ENABLED=1", "int mock_gtl;", "/gtl/lib/libmpi_gtl_cuda.so.0"
	root := tempDir(t)
	mpi := crayMPICH(t, root+"/ofi/nvidia/23.3/lib/libmpi_nvidia.so.12")
	module := "CRAY_MPICH_DIR=" + filepath.Dir(filepath.Dir(mpi))
	gtl := sharedLibrary(t, root+"/whole"+gtlFile, gtlCode, "-")
	forAMD := sharedLibrary(t, root+"/libmpi_gtl_hsa.so.0", gtlCode, "-")
	// One GTL needs a driver that is absent, and one calls CUDA without being linked with it.
	driver := sharedLibrary(t, root+"/libdriver.so", "", "-")
	sharedLibrary(t, root+"/driverless"+gtlFile, gtlCode, "-", "-xnone", "-Wl,--no-as-needed", driver)
	require.NoError(t, os.Remove(driver))
	sharedLibrary(t, root+"/unlinked"+gtlFile, gtlCode+"void cudaFree(void); __attribute__((constructor)) void f(void) { cudaFree(); }", "-")

	for name, c := range map[string]struct {
		env      []string
		cause    string // why MPI is not GPU-aware, or "" if it is
		warnings int
	}{
		"found":             {env: []string{on, module, "CRAY_MPICH_ROOTDIR=" + root + "/whole"}},
		"found for a named": {env: []string{on, "COSMA_MPI_LIB=" + mpi, "PE_MPICH_GTL_DIR_nvidia80=-L" + filepath.Dir(gtl)}},
		"switched off":      {env: []string{"MPICH_GPU_SUPPORT_ENABLED=0", module}, cause: "set " + on},
		"absent":            {env: []string{on, module}, cause: "libmpi_gtl_cuda.so.0: cannot open.*load the cray-mpich", warnings: 1},
		"without a driver":  {env: []string{on, module, "CRAY_MPICH_ROOTDIR=" + root + "/driverless"}, cause: "libdriver.so: cannot open", warnings: 1},
		"without CUDA":      {env: []string{on, module, "CRAY_MPICH_ROOTDIR=" + root + "/unlinked"}, cause: "not linked with CUDA.*LD_PRELOAD", warnings: 1},
		"the host links MPI alone": {
			env: []string{on, "LD_PRELOAD=" + mpi, "CRAY_MPICH_ROOTDIR=" + root + "/whole"}, cause: "link with -lmpi_gtl_cuda", warnings: 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := underLauncher(t, testenv.MPICH(t), 2, c.env...)
			d := o.diagnosis()
			assert.Equal(t, "CRAY MPICH 8.1.31.9", d.MPI)
			assert.Equal(t, c.cause == "", d.GPUAware)
			assert.Regexp(t, c.cause, d.GPUUnaware)
			assert.Equal(t, c.warnings, strings.Count(o.stderr, "running without GPU-aware MPI"), o.stderr)
		})
	}

	t.Run("the host has started MPI", func(t *testing.T) {
		for linked, want := range map[string]string{gtl: "yes", forAMD: "no; .*link with -lmpi_gtl_cuda"} {
			o := alone(t, "--doctor --backend gonum", on, "MOCK_HOST_STARTS=1", "UCX_TLS=self,sm", "UCX_ERROR_SIGNALS=", "LD_PRELOAD="+mpi+" "+linked)
			assert.Regexp(t, "GPU-aware MPI +"+want, o.text())
		}
	})
}

func TestACUDABuildIsNotTakenForSupport(t *testing.T) {
	dir := tempDir(t)
	openMPI := "LD_PRELOAD=" + sharedLibrary(t, dir+"/open.so", "", "testdata/cuda_mpi.c", "-ldl")
	mpich := "LD_PRELOAD=" + sharedLibrary(t, dir+"/mpich.so", "", "testdata/cuda_mpi.c", "-ldl", "-DMPICH")
	const enabled, mvapich2 = "MOCK_OPAL_CUDA_SUPPORT=1", "MOCK_VERSION=MVAPICH2 Version : 2.3.7"
	onUCX := []string{openMPI, enabled, "OMPI_MCA_pml=ucx", "OMPI_MCA_pml_ucx_tls=any", "OMPI_MCA_pml_ucx_devices=any"}
	for name, c := range map[string]struct {
		launcher func(testing.TB) testenv.Launcher
		env      []string
		cure     string // empty if MPI is GPU-aware
	}{
		"Open MPI":                  {launcher: testenv.OpenMPI, env: []string{openMPI, enabled}},
		"Open MPI, off":             {launcher: testenv.OpenMPI, env: []string{openMPI, "OMPI_MCA_opal_cuda_support=0"}, cure: "OMPI_MCA_opal_cuda_support=1"},
		"Open MPI, UCX_TLS":         {launcher: testenv.OpenMPI, env: onUCX, cure: "UCX_TLS leaves CUDA out"},
		"Open MPI, UCX has no CUDA": {launcher: testenv.OpenMPI, env: append(slices.Clip(onUCX), "UCX_TLS=self,sm,cuda"), cure: "OMPI_MCA_pml=ob1"},
		"MPICH":                     {launcher: testenv.MPICH, env: []string{mpich}},
		"MPICH, off":                {launcher: testenv.MPICH, env: []string{mpich, "MPIR_CVAR_ENABLE_GPU=0"}, cure: "MPIR_CVAR_ENABLE_GPU=0"},
		"MVAPICH2":                  {launcher: testenv.MPICH, env: []string{mpich, mvapich2, "MV2_USE_CUDA=1"}},
		"MVAPICH2, off":             {launcher: testenv.MPICH, env: []string{mpich, mvapich2}, cure: "MV2_USE_CUDA=1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := underLauncher(t, c.launcher(t), 1, append(c.env, "UCX_LOG_LEVEL=error")...).diagnosis()
			assert.Equal(t, c.cure == "", d.GPUAware)
			assert.Contains(t, d.GPUUnaware, c.cure)
		})
	}
}

// installation makes a prefix that has an mpicc, and returns it with the
// variable that puts it on PATH.
func installation(t *testing.T) (prefix, path string) {
	prefix = tempDir(t)
	require.NoError(t, os.Mkdir(prefix+"/bin", 0o755))
	require.NoError(t, os.WriteFile(prefix+"/bin/mpicc", nil, 0o755))
	return prefix, "PATH=" + prefix + "/bin"
}

func TestTheDoctorKnowsWhichMPIIsMeant(t *testing.T) {
	l := testenv.MPICH(t)
	system := systemMPICH(t)

	t.Run("libmpi.so.0 beside mpicc", func(t *testing.T) {
		prefix, path := installation(t)
		library := symlink(t, system, prefix+"/lib/libmpi.so.0")
		assert.Equal(t, library, underLauncher(t, l, 2, path).diagnosis().MPIPath)
	})
	t.Run("libmpi.so.0 beside the launcher", func(t *testing.T) {
		prefix, _ := installation(t)
		library := symlink(t, system, prefix+"/lib/libmpi.so.0")
		// A copy of the shell stands in for the launcher's program, and another for a wrapper script.
		proxy := prefix + "/bin/hydra_pmi_proxy"
		testenv.Run(t, "cp", testenv.Program(t, "sh"), proxy)
		const asChild = `"$@"; exit`
		command := slices.Concat([]string{proxy, "-c", asChild, "-", "sh", "-c", asChild, "-"}, argv(t, "--doctor --json --backend gonum"))
		assert.Equal(t, library, finish(t, l.Command(t, 2, nil, command...)).diagnosis().MPIPath)
	})
	t.Run("a wrapper on PATH", func(t *testing.T) {
		_, path := installation(t)
		assert.Empty(t, underLauncher(t, l, 2, path).diagnosis().Problems)
	})
	t.Run("an MPI that is too old", func(t *testing.T) {
		prefix, path := installation(t)
		sharedLibrary(t, prefix+"/lib/libmpi.so.0", "int ompi_mpi_comm_world;", "-")
		o := underLauncher(t, l, 2, path).fails("1 problem")
		assert.Regexp(t, "the system's "+system+" is in use, but the mpicc on PATH belongs to "+prefix+".*COSMA_MPI_LIB", o.stdout)
		assert.Empty(t, underLauncher(t, l, 1, path, "COSMA_MPI_LIB="+system).diagnosis().Problems, "the cure works")
	})
	t.Run("an MPI that does not load", func(t *testing.T) {
		prefix, path := installation(t)
		sharedLibrary(t, prefix+"/lib/libmpi.so.12", "extern int fabric; int *needed = &fabric;", "-")
		o := underLauncher(t, l, 2, path).fails("1 problem")
		assert.Regexp(t, "did not load .*"+prefix+"/lib/libmpi.so.12: undefined symbol: fabric.*load the modules", o.stdout)
	})
	t.Run("an MPI of another launcher", func(t *testing.T) {
		prefix, path := installation(t)
		sharedLibrary(t, prefix+"/lib/libmpi.so.40", "", "-")
		notes := strings.Join(underLauncher(t, l, 1, path).diagnosis().Notes, "\n")
		assert.Regexp(t, prefix+", whose MPI does not fit MPICH's mpiexec: .*its own launcher", notes)
	})
}

// TestMpirunRsh has MPICH's mpiexec speak as mpirun_rsh does, through PMI_PORT
// and PMI_ID, and gives the ranks that launcher's variables in place of its own.
func TestMpirunRsh(t *testing.T) {
	const disguise = `unset MPI_LOCALNRANKS MPI_LOCALRANKID
		PMI_PORT=127.0.0.1:${PMI_PORT##*:} MPIRUN_NPROCS=3 MV2_COMM_WORLD_SIZE=3 MV2_COMM_WORLD_RANK=$PMI_ID exec "$@"`
	command := slices.Concat([]string{"-pmi-port", "sh", "-c", disguise, "-"}, argv(t, "--doctor --json --backend gonum"))
	d := finish(t, testenv.MPICH(t).Command(t, 3, nil, command...)).diagnosis()
	assert.Equal(t, "MVAPICH's mpirun_rsh", d.Launcher)
	assert.Equal(t, 3, d.Ranks)
}

func TestTheDoctorNamesTheHostsBLAS(t *testing.T) {
	needBLAS(t)
	dir := tempDir(t)
	// The mocks compute nothing, so the doctor also finds their products wrong.
	for macro, want := range map[string]string{
		"ARMPL":     `ArmPL 24\.10\.1, \d+ thread`,
		"NVPL":      `NVPL 0\.4\.1, \d+ thread`,
		"AOCL":      `AOCL 5\.1\.0, \d+ thread`,
		"FLEXIBLAS": `FlexiBLAS 3\.4\.5 on ATLAS, \d+ thread`,
	} {
		mock := sharedLibrary(t, filepath.Join(dir, macro+".so"), "", "../internal/backend/cpu/testdata/vendor.c", "-ldl", "-D"+macro)
		o := alone(t, "--doctor --backend cpu", "LD_PRELOAD="+mock, "FLEXIBLAS=ATLAS", "UCX_TLS=self,sm")
		assert.Regexp(t, "BLAS +"+want+".*"+mock, o.stdout)
	}
}
