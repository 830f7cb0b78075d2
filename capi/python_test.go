package capi

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

const pythonExample = "../examples/python"

// python returns the command line that runs a script on the example's module, with our
// libraries in a directory. Debian builds mpi4py on Open MPI.
func python(t *testing.T, libraries, script string) []string {
	const debians = "/usr/bin/python3"
	if exec.Command(debians, "-c", "import mpi4py, numpy").Run() != nil {
		testenv.Missing(t, "Debian's python3-mpi4py and python3-numpy")
	}
	return []string{"env", "LD_LIBRARY_PATH=" + libraries, "PYTHONPATH=" + pythonExample, debians, "-B", "-m", "mpi4py", script}
}

func TestThePythonExample(t *testing.T) {
	s := openMPISite(t)
	out := s.run(t, job{ranks: 3}, python(t, installedLibrary(t, ""), filepath.Join(pythonExample, "multiply.py"))...)
	assert.Contains(t, out, "is refused: gocosma_gemm: sizes do not match: A is 100×200, B is 300×100 and C is 300×200")
	assert.Contains(t, out, " has 0 wrong elements")
}

func TestThePythonModule(t *testing.T) {
	s := openMPISite(t)
	out := s.run(t, job{ranks: 3}, python(t, installedLibrary(t, ""), "testdata/binding.py")...)
	assert.Equal(t, 3, strings.Count(out, "all checks passed"), out)
}

func TestPythonWithoutTheLibraries(t *testing.T) {
	s := openMPISite(t)
	withoutEngine := t.TempDir()
	copyFile(t, installedLibrary(t, "libgocosma_c.so"), withoutEngine)
	for libraries, want := range map[string]string{
		withoutEngine: "UNAVAILABLE: gocosma_context_create: (rank 1 )?cannot load the engine",
		t.TempDir():   "UNAVAILABLE: rank 1: libgocosma_c.so: cannot open",
	} {
		const script = "testdata/unavailable.py"
		argv := slices.Concat(python(t, installedLibrary(t, ""), script), []string{":", "-n", "1"}, python(t, libraries, script))
		assert.Regexp(t, "(?s)"+want+".*"+want, s.run(t, job{ranks: 1}, argv...))
	}
}
