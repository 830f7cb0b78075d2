package gputest

import (
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

//go:embed testdata/*.c
var mockSources embed.FS

// MockDriver returns a directory with a mock of libcuda.so.1, for LD_LIBRARY_PATH.
// testdata/cuda.c lists the variables that set it up.
func MockDriver(t *testing.T) string {
	dir := testenv.Dir(t, "mock-driver")
	compileMock(t, "cuda.c", filepath.Join(dir, "libcuda.so.1"))
	return dir
}

// MockToolkit returns a directory for CUDA_HOME, whose lib64 has a mock of one
// major version of cuBLAS.
func MockToolkit(t *testing.T, major int) string {
	lib := testenv.Dir(t, fmt.Sprintf("mock-cuda-%d/lib64", major))
	driver := filepath.Join(MockDriver(t), "libcuda.so.1")
	compileMock(t, "cublas.c", filepath.Join(lib, fmt.Sprint("libcublas.so.", major)), fmt.Sprint("-DMAJOR=", major), driver)
	return filepath.Dir(lib)
}

// MockMachine returns the variables that give a process some mock GPUs with cuBLAS 12.
func MockMachine(t *testing.T, gpus int) []string {
	return []string{fmt.Sprint("MOCK_GPUS=", gpus), "LD_LIBRARY_PATH=" + MockDriver(t) + ":" + MockToolkit(t, 12) + "/lib64"}
}

func compileMock(t *testing.T, source, library string, flags ...string) {
	_, err := os.Stat(library)
	if err == nil {
		return
	}
	text, err := mockSources.ReadFile("testdata/" + source)
	require.NoError(t, err)
	argv := []string{testenv.Program(t, "cc"), "-O1", "-fcx-limited-range", "-shared", "-fPIC", "-Wl,-soname," + filepath.Base(library), "-o", library, "-xc", "-", "-xnone"}
	cmd := testenv.Command(t, nil, append(argv, flags...)...)
	cmd.Stdin = strings.NewReader(string(text))
	testenv.Output(t, cmd)
}
