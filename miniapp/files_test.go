package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/npy"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

// The fixtures are 2×3 matrices that NumPy saved.
const fixtures = "../internal/npy/testdata/"

func files(flags string) string { return strings.ReplaceAll(flags, "@", fixtures) }

func TestFilesAgreeWithNumPy(t *testing.T) {
	script := []string{testenv.NumPy(t), "testdata/with_numpy.py", t.TempDir()}
	testenv.Run(t, append(script, argv(t, "--ranks 4")...)...)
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

// square multiplies a fixture by its transpose, and takes the path of the result last.
const square = "--a @f8.npy --b @f8.npy --transpose NT --ranks 3 --out "

// requireSquare requires a file to hold the result of square.
func requireSquare(t *testing.T, path string) {
	f, err := npy.Open(path)
	require.NoError(t, err)
	defer f.Close()
	got := make([]float64, 4)
	require.NoError(t, f.Read(dense.ViewOf(got, 2, 2, 2), dense.NoTrans, 0, 0))
	// The fixture is [[0, 1, -2], [3, -40, 127]] / 8.
	require.Equal(t, []float64{5. / 64, -294. / 64, -294. / 64, 17738. / 64}, got)
}

func TestAStrangersFileIsNotOverwritten(t *testing.T) {
	out := filepath.Join(t.TempDir(), "c.npy")
	for range 2 { // the second run replaces the file
		testenv.BesideStranger(t, nil, argv(t, files(square)+out)...)
		requireSquare(t, out)
	}
}

func TestPathsAreBytes(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "d\xe9j\xe0")
	require.NoError(t, os.Mkdir(dir, 0o700))
	out := dir + "/caf\xe9.npy"
	assert.Contains(t, alone(t, files(square)+out).text(), " "+out+"\n")
	requireSquare(t, out)

	// The file is read as A, B and C, and is replaced by itself.
	r := alone(t, fmt.Sprintf("--a %s --b %[1]s --c %[1]s --out %[1]s --alpha 0 --ranks 3 --json", out)).report()
	requireSquare(t, out)
	assert.Equal(t, out, string(r.OutBytes))
	assert.Equal(t, filepath.Dir(dir)+`/d\xe9j\xe0/caf\xe9.npy`, r.Out)
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)

	alone(t, files(square)+dir+"/absent/c.npy").fails(`d\xe9j\xe0/absent/c.npy`)
	alone(t, "--ranks 3 --a "+dir+"/a --b "+out).fails(`cannot read`, `d\xe9j\xe0/a:`)
	contradiction := alone(t, "--ranks 3 -m 5 --a "+out+" --b "+out).fails(`caf\xe9.npy`)
	assert.Equal(t, badUsage, contradiction.state.ExitCode())
}

func TestADanglingLinkIsFollowed(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(dir, "link.npy")
	require.NoError(t, os.Symlink("results/c.npy", link))
	alone(t, files(square)+link).fails("it is a link to", "results/c.npy, whose directory does not exist")

	require.NoError(t, os.Mkdir(dir+"/results", 0o700))
	alone(t, files(square)+link).text()
	requireSquare(t, dir+"/results/c.npy")
	target, err := os.Readlink(link)
	require.NoError(t, err)
	assert.Equal(t, "results/c.npy", target)
}
