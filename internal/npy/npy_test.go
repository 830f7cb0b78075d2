package npy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/quote"
	"github.com/gocosma/gocosma/internal/test/testenv"
	"github.com/gocosma/gocosma/internal/wire"
)

// fixtures returns the good files that testdata/make.py wrote with NumPy.
func fixtures(t testing.TB) []string {
	paths, err := filepath.Glob("testdata/[biufc][0-9]*.npy")
	require.NoError(t, err)
	require.Len(t, paths, 21)
	return paths
}

// block is rows×cols elements that start at (row, col).
type block struct{ row, col, rows, cols int }

func read[T dense.Scalar](t *testing.T, path string, op dense.Op, b block) []T {
	f, err := Open(path)
	require.NoError(t, err)
	defer f.Close()
	data := make([]T, b.rows*b.cols)
	require.NoError(t, f.Read(dense.ViewOf(data, b.rows, b.cols, b.rows), op, b.row, b.col))
	return data
}

// savedAs returns what testdata/make.py stores for x in a file of one of NumPy's classes.
func savedAs(class byte, x float64) complex128 {
	switch class {
	case 'b':
		return complex(min(1, math.Abs(x)), 0)
	case 'i':
		return complex(x, 0)
	case 'u':
		return complex(2*math.Abs(x), 0)
	case 'f':
		return complex(x/8, 0)
	}
	return complex(x/8, -x)
}

func TestWhatNumPySaves(t *testing.T) {
	for _, path := range fixtures(t) {
		class := filepath.Base(path)[0]
		var want []complex128 // 2×3, by columns
		for _, x := range []float64{0, 3, 1, -40, -2, 127} {
			want = append(want, savedAs(class, x))
		}
		whole := read[complex128](t, path, dense.NoTrans, block{rows: 2, cols: 3})
		assert.Equal(t, want, whole, path)

		conj := func(z complex128) complex64 { return complex64(complex(real(z), -imag(z))) }
		adjoint := read[complex64](t, path, dense.ConjTrans, block{row: 1, col: 1, rows: 2, cols: 1})
		assert.Equal(t, []complex64{conj(want[3]), conj(want[5])}, adjoint, path)

		element := read[float32](t, path, dense.NoTrans, block{row: 1, col: 1, rows: 1, cols: 1})
		assert.Equal(t, []float32{float32(real(want[3]))}, element, path)
	}
	assert.Equal(t, []float64{0x1p-24, 65504, math.Inf(-1)}, []float64{half(1), half(0x7bff), half(0xfc00)})
	assert.True(t, math.IsNaN(half(0x7e00)))
}

func TestPromotionIsNumPys(t *testing.T) {
	table, err := os.ReadFile("testdata/promotion.txt")
	require.NoError(t, err)
	kinds := map[string]dense.Kind{
		"float16":    dense.Float32,
		"float32":    dense.Float32,
		"complex64":  dense.Complex64,
		"complex128": dense.Complex128,
	}
	for line := range strings.Lines(string(table)) {
		words := strings.Fields(line) // two types, and that of their product
		a, errA := parseType(words[0])
		b, errB := parseType(words[1])
		require.NoError(t, errors.Join(errA, errB))
		want, ok := kinds[words[2]]
		if !ok {
			want = dense.Float64
		}
		assert.Equal(t, want, Promote(a, b), line)
	}
}

func withShape(shape string) []byte {
	return frame("{'descr': '<f8', 'fortran_order': False, 'shape': " + shape)
}

func TestBadFiles(t *testing.T) {
	good, err := os.ReadFile("testdata/f8.npy")
	require.NoError(t, err)
	dir := t.TempDir()
	count := 0
	file := func(data []byte) string {
		count++
		path := filepath.Join(dir, fmt.Sprint(count))
		require.NoError(t, os.WriteFile(path, data, 0o600))
		return path
	}
	pipe := filepath.Join(dir, "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	for _, c := range []struct{ path, want string }{
		{path: "testdata/bad-3d.npy", want: `3-D array of shape "(2, 3, 1)"`},
		{path: "testdata/bad-1d.npy", want: "reshape(-1, 1)"},
		{path: "testdata/bad-0d.npy", want: "0-D array"},
		{path: "testdata/bad-text.npy", want: "U1"},
		{path: "testdata/bad-record.npy", want: "is not supported"},
		{path: "testdata/bad-object.npy", want: "is not supported"},
		{path: "testdata/bad-archive.npz", want: ".npz archive"},
		{path: "testdata/absent.npy", want: "no such file"},
		{path: "testdata/make.py", want: "not a .npy file"},
		{path: dir, want: "not a regular file"},
		{path: pipe, want: "not a regular file"},
		{path: file(nil), want: "empty"},
		{path: file(good[:4]), want: "truncated within its header"},
		{path: file(good[:50]), want: "truncated within its header"},
		{path: file(good[:len(good)-1]), want: "2×3 of float64 needs 48 bytes of data, and it has 47"},
		{path: file([]byte("\x93NUMPY\x02\x00\xff\xff\xff\xff")), want: "claims 4294967307 bytes"},
		{path: file([]byte("\x93NUMPY\x09\x00\x00\x00\x00\x00")), want: "version 9"},
		{path: file(withShape("(4294967296, 4294967296), }")), want: "needs 147573952589676412928 bytes"},
		{path: file(withShape("(-1, -1), }")), want: "damaged"},
		{path: file(withShape("(30, 400)}")), want: "30×400"},
		{path: file([]byte("\x93NUMPY\x01\x01\x00\x00\x00\x00")), want: "version 1.1"},
	} {
		_, err := Open(c.path)
		assert.ErrorContains(t, err, "cannot read "+c.path+": ")
		assert.ErrorContains(t, err, c.want)
	}
}

// save writes a column-major matrix from one rank per column slab. Just before
// the commit, each rank asks fail for its error.
func save(path string, data []float64, rows, cols int, mode draftMode, fail func(rank int) error) error {
	return saveUntil(context.Background(), path, data, rows, cols, mode, fail)
}

func saveUntil(ctx context.Context, path string, data []float64, rows, cols int, mode draftMode, fail func(rank int) error) error {
	const ranks = 3
	return comm.RunContext(ctx, ranks, func(world comm.Comm) error {
		conn, err := wire.Connect(world, slog.Default(), 0)
		if err != nil {
			return err
		}
		defer conn.Close()
		out, err := create(conn, path, dense.Float64, rows, cols, mode)
		if err != nil {
			return err
		}
		from, to := world.Rank()*cols/ranks, (world.Rank()+1)*cols/ranks
		slab := dense.ViewOf(data, rows, cols, rows).Sub(0, from, rows, to-from)
		err = out.Write(slab, dense.NoTrans, 0, from)
		return out.Commit(errors.Join(err, fail(world.Rank())))
	})
}

func succeed(int) error { return nil }

func fullDiskOnRank2(rank int) error {
	if rank == 2 {
		return syscall.ENOSPC
	}
	return nil
}

// requireOnly requires a directory to hold one file, with the given contents.
func requireOnly(t *testing.T, path string, want []byte) {
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, entries, 1)
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestOutputIsWhatNumPyWrites(t *testing.T) {
	want, err := os.ReadFile("testdata/f8.npy")
	require.NoError(t, err)
	data := read[float64](t, "testdata/f8.npy", dense.NoTrans, block{rows: 2, cols: 3})
	for _, mode := range []draftMode{unnamedIfPossible, hiddenOnly} {
		dir := filepath.Join(t.TempDir(), "not UTF-8: \xe9")
		require.NoError(t, os.Mkdir(dir, 0o700))
		path := filepath.Join(dir, "caf\xe9.npy")
		require.NoError(t, save(path, data, 2, 3, mode, succeed))
		requireOnly(t, path, want)

		err := save(path, make([]float64, 6), 2, 3, mode, fullDiskOnRank2)
		assert.ErrorContains(t, err, "rank 2: cannot write "+quote.Path(path)+": no space")
		requireOnly(t, path, want)

		// Replacing a file through a link keeps the link and the mode.
		link := filepath.Join(t.TempDir(), "link.npy")
		require.NoError(t, os.WriteFile(path, nil, 0))
		require.NoError(t, os.Chmod(path, 0o604))
		require.NoError(t, os.Symlink(path, link))
		require.NoError(t, save(link, data, 2, 3, mode, succeed))
		requireOnly(t, path, want)
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.EqualValues(t, 0o604, info.Mode())
	}
}

func TestLargeAndEmptyMatricesComeBack(t *testing.T) {
	for _, whole := range []block{{rows: 40, cols: 3*longestRun + 7}, {rows: pieceSize + 5, cols: 1}, {rows: 0, cols: 4}} {
		rows, cols := whole.rows, whole.cols
		path := filepath.Join(t.TempDir(), "c.npy")
		data := make([]float64, rows*cols)
		for i := range data {
			data[i] = float64(i)
		}
		require.NoError(t, save(path, data, rows, cols, unnamedIfPossible, succeed))
		assert.Equal(t, data, read[float64](t, path, dense.NoTrans, whole))
	}
}

func TestBadDestinations(t *testing.T) {
	dir := t.TempDir()
	assert.ErrorContains(t, save(dir, nil, 0, 0, unnamedIfPossible, succeed), "not a regular file")
	assert.ErrorContains(t, save(dir+"/absent/c.npy", nil, 0, 0, unnamedIfPossible, succeed), "directory does not exist")
	assert.ErrorContains(t, save(dir+"/absent/", nil, 0, 0, unnamedIfPossible, succeed), "no such file")
}

// The ranks are cancelled before their commit, and stay busy until the draft has gone.
func TestACancellationRemovesTheDraftAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "c.npy")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	hasNoDraft := func() bool {
		drafts, _ := filepath.Glob(filepath.Dir(path) + "/.gocosma-*")
		return len(drafts) == 0
	}
	err := saveUntil(ctx, path, make([]float64, 6), 2, 3, hiddenOnly, func(rank int) error {
		if rank == 0 {
			assert.False(t, hasNoDraft())
			cancel()
		}
		assert.Eventually(t, hasNoDraft, time.Minute, time.Millisecond)
		return nil
	})
	assert.ErrorIs(t, err, context.Canceled)
	requireOnly(t, path, []byte("old"))
}

// The test runs itself as a writer that stops just before its commit.
func TestAKillLeavesOnlyTheOldFile(t *testing.T) {
	if path := os.Getenv("WRITE_TO"); path != "" {
		stop := func(int) error {
			fmt.Println("written")
			_, err := os.Stdin.Read(make([]byte, 1))
			return err
		}
		t.Fatal(save(path, make([]float64, 6), 2, 3, unnamedIfPossible, stop))
	}
	path := filepath.Join(t.TempDir(), "c.npy")
	f, _ := createUnnamed(filepath.Dir(path))
	if f == nil {
		t.Log("not trying SIGKILL: this file system has no unnamed files")
		return
	}
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	cmd := testenv.Command(t, []string{"WRITE_TO=" + path}, os.Args[0], "-test.run", t.Name())
	_, errIn := cmd.StdinPipe()
	stdout, errOut := cmd.StdoutPipe()
	require.NoError(t, errors.Join(errIn, errOut, cmd.Start()))
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	require.Equal(t, "written\n", line)
	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())
	requireOnly(t, path, []byte("old"))
}
