package npy

import (
	"bufio"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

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

func read[T dense.Scalar](t *testing.T, path string, op dense.Op, row, col, rows, cols int) []T {
	f, err := Open(path)
	require.NoError(t, err)
	defer f.Close()
	data := make([]T, rows*cols)
	require.NoError(t, f.Read(dense.ViewOf(data, rows, cols, rows), op, row, col))
	return data
}

func TestWhatNumPySaves(t *testing.T) {
	for _, path := range fixtures(t) {
		var want []complex128
		for _, x := range []float64{0, 3, 1, -40, -2, 127} {
			want = append(want, map[byte]complex128{
				'b': complex(min(1, math.Abs(x)), 0), 'i': complex(x, 0), 'u': complex(2*math.Abs(x), 0),
				'f': complex(x/8, 0), 'c': complex(x/8, -x),
			}[filepath.Base(path)[0]])
		}
		assert.Equal(t, want, read[complex128](t, path, dense.NoTrans, 0, 0, 2, 3), path)
		conj := func(z complex128) complex64 { return complex64(complex(real(z), -imag(z))) }
		assert.Equal(t, []complex64{conj(want[3]), conj(want[5])}, read[complex64](t, path, dense.ConjTrans, 1, 1, 2, 1), path)
		assert.Equal(t, []float32{float32(real(want[3]))}, read[float32](t, path, dense.NoTrans, 1, 1, 1, 1), path)
	}
	assert.Equal(t, []float64{0x1p-24, 65504, math.Inf(-1)}, []float64{half(1), half(0x7bff), half(0xfc00)})
	assert.True(t, math.IsNaN(half(0x7e00)))
}

func TestPromotionIsNumPys(t *testing.T) {
	table, err := os.ReadFile("testdata/promotion.txt")
	require.NoError(t, err)
	for line := range strings.Lines(string(table)) {
		words := strings.Fields(line)
		a, errA := parseType(words[0])
		b, errB := parseType(words[1])
		require.NoError(t, errors.Join(errA, errB))
		want, ok := map[string]dense.Kind{
			"float16": dense.Float32, "float32": dense.Float32, "complex64": dense.Complex64, "complex128": dense.Complex128,
		}[words[2]]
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
	dir, count := t.TempDir(), 0
	file := func(data []byte) string {
		count++
		path := filepath.Join(dir, fmt.Sprint(count))
		require.NoError(t, os.WriteFile(path, data, 0o600))
		return path
	}
	pipe := filepath.Join(dir, "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	for _, c := range [][2]string{
		{"testdata/bad-3d.npy", `3-D array of shape "(2, 3, 1)"`},
		{"testdata/bad-1d.npy", "reshape(-1, 1)"},
		{"testdata/bad-0d.npy", "0-D array"},
		{"testdata/bad-text.npy", "U1"},
		{"testdata/bad-record.npy", "is not supported"},
		{"testdata/bad-object.npy", "is not supported"},
		{"testdata/bad-archive.npz", ".npz archive"},
		{"testdata/absent.npy", "no such file"},
		{"testdata/make.py", "not a .npy file"},
		{dir, "not a regular file"},
		{pipe, "not a regular file"},
		{file(nil), "empty"},
		{file(good[:4]), "truncated within its header"},
		{file(good[:50]), "truncated within its header"},
		{file(good[:len(good)-1]), "2×3 of float64 needs 48 bytes of data, and it has 47"},
		{file([]byte("\x93NUMPY\x02\x00\xff\xff\xff\xff")), "claims 4294967307 bytes"},
		{file([]byte("\x93NUMPY\x09\x00\x00\x00\x00\x00")), "version 9"},
		{file(withShape("(4294967296, 4294967296), }")), "needs 147573952589676412928 bytes"},
		{file(withShape("(-1, -1), }")), "damaged"},
		{file(withShape("(30, 400)}")), "30×400"},
		{file([]byte("\x93NUMPY\x01\x01\x00\x00\x00\x00")), "version 1.1"},
	} {
		_, err := Open(c[0])
		assert.ErrorContains(t, err, "cannot read "+c[0]+": ")
		assert.ErrorContains(t, err, c[1])
	}
}

// save writes a column-major matrix from one rank per column slab. Just before
// the commit, each rank asks fail for its error.
func save(path string, data []float64, rows, cols int, unnamed bool, fail func(rank int) error) error {
	const ranks = 3
	return comm.Run(ranks, func(world comm.Comm) error {
		link, _ := wire.Open(world)
		conn, err := wire.NewConn(link, slog.Default(), 0)
		if err != nil {
			return err
		}
		defer conn.Close()
		out, err := create(conn, path, dense.Float64, rows, cols, unnamed)
		if err != nil {
			return err
		}
		from, to := world.Rank()*cols/ranks, (world.Rank()+1)*cols/ranks
		err = out.Write(dense.ViewOf(data, rows, cols, rows).Sub(0, from, rows, to-from), dense.NoTrans, 0, from)
		return out.Commit(errors.Join(err, fail(world.Rank())))
	})
}

func succeed(int) error { return nil }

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
	data := read[float64](t, "testdata/f8.npy", dense.NoTrans, 0, 0, 2, 3)
	for _, unnamed := range []bool{true, false} {
		dir := filepath.Join(t.TempDir(), "not UTF-8: \xe9")
		require.NoError(t, os.Mkdir(dir, 0o700))
		path := filepath.Join(dir, "caf\xe9.npy")
		require.NoError(t, save(path, data, 2, 3, unnamed, succeed))
		requireOnly(t, path, want)

		err := save(path, make([]float64, 6), 2, 3, unnamed, func(rank int) error { return []error{nil, nil, syscall.ENOSPC}[rank] })
		assert.ErrorContains(t, err, "rank 2: cannot write "+quote.Path(path)+": no space")
		requireOnly(t, path, want)

		// Replacing a file through a link keeps the link and the mode.
		link := filepath.Join(t.TempDir(), "link.npy")
		require.NoError(t, errors.Join(os.WriteFile(path, nil, 0), os.Chmod(path, 0o604), os.Symlink(path, link)))
		require.NoError(t, save(link, data, 2, 3, unnamed, succeed))
		requireOnly(t, path, want)
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.EqualValues(t, 0o604, info.Mode())
	}
}

func TestLargeAndEmptyMatricesComeBack(t *testing.T) {
	for _, shape := range [][2]int{{40, 3*longestRun + 7}, {pieceSize + 5, 1}, {0, 4}} {
		rows, cols, path := shape[0], shape[1], filepath.Join(t.TempDir(), "c.npy")
		data := make([]float64, rows*cols)
		for i := range data {
			data[i] = float64(i)
		}
		require.NoError(t, save(path, data, rows, cols, true, succeed))
		assert.Equal(t, data, read[float64](t, path, dense.NoTrans, 0, 0, rows, cols))
	}
}

func TestBadDestinations(t *testing.T) {
	dir := t.TempDir()
	assert.ErrorContains(t, save(dir, nil, 0, 0, true, succeed), "not a regular file")
	assert.ErrorContains(t, save(dir+"/absent/c.npy", nil, 0, 0, true, succeed), "directory does not exist")
	assert.ErrorContains(t, save(dir+"/absent/", nil, 0, 0, true, succeed), "no such file")
}

// The test runs itself as a writer that stops just before its commit.
func TestASignalLeavesOnlyTheOldFile(t *testing.T) {
	if path := os.Getenv("WRITE_TO"); path != "" {
		t.Fatal(save(path, make([]float64, 6), 2, 3, os.Getenv("UNNAMED") == "true", func(int) error {
			fmt.Println("written")
			_, err := os.Stdin.Read(make([]byte, 1))
			return err
		}))
	}
	for signal, unnamed := range map[syscall.Signal]bool{syscall.SIGKILL: true, syscall.SIGTERM: false} {
		path := filepath.Join(t.TempDir(), "c.npy")
		if f, _ := createUnnamed(filepath.Dir(path)); f == nil && unnamed {
			t.Log("not trying SIGKILL: this file system has no unnamed files")
			continue
		}
		require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
		cmd := testenv.Command(t, []string{"WRITE_TO=" + path, fmt.Sprint("UNNAMED=", unnamed)}, os.Args[0], "-test.run", t.Name())
		_, errIn := cmd.StdinPipe()
		stdout, errOut := cmd.StdoutPipe()
		require.NoError(t, errors.Join(errIn, errOut, cmd.Start()))
		line, _ := bufio.NewReader(stdout).ReadString('\n')
		require.Equal(t, "written\n", line)
		require.NoError(t, cmd.Process.Signal(signal))
		require.Error(t, cmd.Wait())
		requireOnly(t, path, []byte("old"))
	}
}
