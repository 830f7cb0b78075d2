package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/testenv"
)

// The fixtures are 2×3 matrices that NumPy saved.
const fixtures = "../internal/npy/testdata/"

func files(flags string) string { return strings.ReplaceAll(flags, "@", fixtures) }

func TestFilesAgreeWithNumPy(t *testing.T) {
	for _, python := range []string{"python3", "/usr/bin/python3"} {
		if exec.Command(python, "-c", "import numpy").Run() == nil {
			testenv.Run(t, append([]string{python, "testdata/with_numpy.py", t.TempDir()}, argv(t, "--ranks 4")...)...)
			return
		}
	}
	testenv.Missing(t, "NumPy")
}

func TestFilesGiveSizesAndType(t *testing.T) {
	r := alone(t, files("--a @i2.npy --b @c8-big-fortran.npy --transpose TN -m 3 --test --json")).correct()
	assert.Equal(t, []int{3, 3, 2}, []int{r.M, r.N, r.K})
	assert.Equal(t, "zfloat", r.Type)
	assert.Len(t, r.Times, 1)
}

func TestAFailedRunKeepsTheOldFile(t *testing.T) {
	dir := t.TempDir()
	out := filepath.Join(dir, "c.npy")
	require.NoError(t, os.WriteFile(out, []byte("old"), 0o600))
	run := func(flags string, env ...string) outcome {
		return alone(t, files(flags)+" --ranks 3 --out "+out, env...)
	}
	const good = "--a @f8.npy --b @f8.npy --transpose NT"
	run("--a @f8.npy --b @f4.npy").fails("f8.npy is 2×3", "f4.npy is 2×3", "3 and 2")
	run("--a @f8.npy --b @bad-3d.npy").fails("bad-3d.npy", "3-D")
	run(good+" --c @i4.npy").fails("i4.npy is 2×3", "product is 2×2")
	run(good + " -k 5").fails("-k 3")
	run("--a @c8.npy --b @f8.npy --transpose NT -t double").fails("imaginary parts of", "c8.npy")
	run(good+" --test", faulty(t, "wrong", "")...).fails("wrong result")
	full := append([]string{"sh", "-c", `ulimit -f 0; exec "$@"`, "sh"}, argv(t, files(good)+" --out "+out)...)
	finish(t, testenv.Command(t, nil, full...)).fails("cannot write "+out, "too large")
	alone(t, files(good)+" --out "+dir+"/absent/c.npy").fails("directory does not exist")

	kept, err := os.ReadFile(out)
	require.NoError(t, err)
	assert.Equal(t, "old", string(kept))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}
