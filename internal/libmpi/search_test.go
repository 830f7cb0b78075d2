package libmpi

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

// madeUpTree creates empty files, hides the machine's own MPIs, and returns the root.
func madeUpTree(t *testing.T, files ...string) string {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for _, file := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, file)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, file), nil, 0o755))
	}
	for _, name := range []string{"CRAY_MPICH_DIR", "I_MPI_ROOT", "I_MPI_PMI_LIBRARY", "PATH", "LD_LIBRARY_PATH", "COSMA_MPI_LIB"} {
		t.Setenv(name, "")
	}
	real := systemPrefix
	systemPrefix = filepath.Join(root, "usr")
	t.Cleanup(func() { systemPrefix = real })
	return root
}

func TestSearchOrder(t *testing.T) {
	const (
		cray     = "cray/lib/libmpi_gnu_123.so.12"
		intel    = "intel/lib/release/libmpi.so.12"
		module   = "module/lib/libmpi.so.12"
		other    = "other/libmpi_cray.so.12"
		sysOpen  = "usr/lib64/libmpi.so.40"
		sysMPICH = "usr/lib64/libmpich.so.12"
	)
	for name, c := range map[string]struct {
		env      string
		protocol protocol
		want     []string
	}{
		"no modules":             {env: "", protocol: noLauncher, want: []string{sysOpen, sysMPICH}},
		"mpirun":                 {env: "CRAY_MPICH_DIR=cray PATH=module/bin", protocol: openRTE, want: []string{sysOpen}},
		"mpiexec":                {env: "", protocol: pmi, want: []string{sysMPICH}},
		"Cray":                   {env: "CRAY_MPICH_DIR=cray LD_LIBRARY_PATH=cray/lib", protocol: pmi, want: []string{cray, sysMPICH}},
		"Cray with PMIx":         {env: "CRAY_MPICH_DIR=cray", protocol: pmix, want: []string{cray, sysOpen}},
		"Intel":                  {env: "I_MPI_ROOT=intel", protocol: pmi, want: []string{intel, sysMPICH}},
		"Intel without PMIx":     {env: "I_MPI_ROOT=intel", protocol: pmix, want: []string{sysOpen}},
		"Intel with PMIx":        {env: "I_MPI_ROOT=intel I_MPI_PMI_LIBRARY=libpmix.so", protocol: pmix, want: []string{intel, sysOpen}},
		"mpicc and library path": {env: "PATH=module/bin LD_LIBRARY_PATH=other", protocol: pmi, want: []string{module, other, sysMPICH}},
		"MPICH without PMIx":     {env: "PATH=module/bin", protocol: pmix, want: []string{sysOpen}},
	} {
		t.Run(name, func(t *testing.T) {
			root := madeUpTree(t, cray, intel, module, other, sysOpen, sysMPICH, "module/bin/mpicc", "cray/lib/libmpi_gtl_cuda.so.0")
			for entry := range strings.FieldsSeq(c.env) {
				name, dir, _ := strings.Cut(entry, "=")
				t.Setenv(name, filepath.Join(root, dir))
			}
			var got []string
			for _, candidate := range candidates(launcher{protocol: c.protocol}) {
				if path, ok := strings.CutPrefix(candidate.name, root+"/"); ok {
					got = append(got, path)
				}
			}
			assert.Equal(t, c.want, got)
		})
	}
}

// library builds some C under a file name, in a directory of its own.
func library(t *testing.T, name, code string) string {
	dir := t.TempDir()
	source := filepath.Join(dir, "mpi.c")
	lib := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(source, []byte(code), 0o644))
	testenv.Run(t, testenv.Program(t, "cc"), "-shared", "-fPIC", "-o", lib, source)
	return lib
}

func TestEachOfCraysCompilersHasItsName(t *testing.T) {
	for _, compiler := range strings.Fields("cray gnu gnu_123 intel nvidia aocc amd") {
		file := "lib/libmpi_" + compiler + ".so.12"
		root := madeUpTree(t, file, "lib/libmpifort_"+compiler+".so.12", "lib/libmpi_gtl_cuda.so.0")
		t.Setenv("CRAY_MPICH_DIR", root)
		want := candidate{name: filepath.Join(root, file), family: mpich, sitePMIx: true}
		assert.Equal(t, []candidate{want}, installed(launcher{}))
		assert.True(t, isMPI(want.name+".0.0"))
	}
}

func TestAnUnknownVersionIsToldByItsSymbols(t *testing.T) {
	for _, c := range []struct {
		what, name, code string
		want             family
	}{
		{what: "MVAPICH 4", name: "libmpi.so.0", code: "int MPI_Comm_idup, MPIR_Dup_fn;", want: mpich},
		{what: "Open MPI 2", name: "libmpi.so.20", code: "int MPI_Comm_idup, ompi_mpi_comm_world;", want: openMPI},
		{what: "Open MPI 1.4", name: "libmpi.so.0", code: "int ompi_mpi_comm_world;"},
		{what: "another ABI", name: "libmpi.so.1", code: "int MPI_Comm_idup;"},
	} {
		path := library(t, c.name, c.code)
		var want []candidate
		if c.want != "" {
			want = []candidate{{name: path, family: c.want}}
		}
		assert.Equal(t, want, inDir(filepath.Dir(path)), c.what)
	}
}

func TestWhereTheGTLIsLookedFor(t *testing.T) {
	const mpi = "8.1.31/ofi/nvidia/23.3/lib/libmpi_nvidia.so.12"
	root := madeUpTree(t, mpi)
	link := filepath.Join(root, "libmpi_nvidia.so.12") // as in Cray's directory of defaults
	require.NoError(t, os.Symlink(mpi, link))
	t.Setenv("PE_MPICH_GTL_DIR_nvidia90", "")
	t.Setenv("PE_MPICH_GTL_DIR_nvidia80", "-L/a100/gtl/lib")
	t.Setenv("PE_MPICH_GTL_DIR_nvidia70", "")
	t.Setenv("CRAY_MPICH_ROOTDIR", "/module")
	t.Setenv("CRAY_LD_LIBRARY_PATH", "/first:/second")
	fromModules := []string{"/a100/gtl/lib", "/module/gtl/lib", "/first", "/second"}
	ofItsRelease := []string{filepath.Join(root, filepath.Dir(mpi)), filepath.Join(root, "8.1.31/gtl/lib")}
	assert.Equal(t, append(ofItsRelease, fromModules...), gtlDirs(link))
	assert.Equal(t, fromModules, gtlDirs("libmpi_nvidia.so.12"))
}

func TestAnMPICHBuiltWithPMIxFitsPMIx(t *testing.T) {
	lib := library(t, "libmpi.so.12", "int PMIx_Init(void); int MPI_Init(void) { return PMIx_Init(); }")
	assert.True(t, candidate{name: lib, family: mpich}.fits(pmix))
}

// hideSonames leaves the search only names that no machine has.
func hideSonames(t *testing.T) {
	real := sonames
	sonames = []soname{{pattern: "libmadeup.so.40", family: openMPI}}
	t.Cleanup(func() { sonames = real })
}

func TestWithoutAUsableMPI(t *testing.T) {
	madeUpTree(t, "usr/lib/libmadeup.so.40")
	hideSonames(t)
	_, err := Start()
	assert.ErrorIs(t, err, ErrAlone)

	t.Setenv("MPI_LOCALNRANKS", "2")
	t.Setenv("PMI_SIZE", "2")
	_, err = Start()
	assert.Regexp(t, `no MPI library was found for MPICH's mpiexec.*cannot start .*libmadeup.so.40.*COSMA_MPI_LIB`, err)
	assert.Equal(t, Description{Launcher: "MPICH's mpiexec", LauncherRanks: 2, Others: otherThan("")}, Describe())

	t.Setenv("OMPI_COMM_WORLD_SIZE", "2")
	_, err = Start()
	assert.Regexp(t, `for Open MPI's mpirun.*\(.*libmadeup.so.40: .*\)`, err, "says why the file did not load")
}
