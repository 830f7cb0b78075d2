package libmpi

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dl"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/test/testenv"
	"github.com/gocosma/gocosma/internal/wire"
)

func TestLibrary(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, launcher func(testing.TB) testenv.Launcher) {
		constants := os.Getenv("CONSTANTS")
		if constants == "" {
			constants = filepath.Join(t.TempDir(), "constants.so")
			testenv.Run(t, launcher(t).Compiler(t, "mpicc"), "-shared", "-fPIC", "-o", constants, "testdata/constants.c")
		}
		if !testenv.OnRanks(t, launcher, 2, "CONSTANTS="+constants) {
			return
		}
		lib, err := Start()
		require.NoError(t, err)
		defer func() { require.NoError(t, Finalize()) }()
		header, err := dl.Open(constants, false)
		require.NoError(t, err)
		real := func(name string) uintptr { return *(*uintptr)(header.Sym("real_" + name)) }
		world, err := lib.World()
		require.NoError(t, err)

		t.Run("constants", func(t *testing.T) { testConstants(t, lib, real) })
		t.Run("complex types", func(t *testing.T) { testComplexTypes(t, world, real("MPI_DATATYPE_NULL")) })
		t.Run("communicators", func(t *testing.T) { testCommunicators(t, world) })
		t.Run("info", func(t *testing.T) { testInfo(t, world) })
		t.Run("late rank", func(t *testing.T) { testLateRank(t, world) })
	})
}

func testConstants(t *testing.T, l *Library, real func(string) uintptr) {
	for name, ours := range map[string]uintptr{
		"MPI_COMM_WORLD":          l.abi.world,
		"MPI_COMM_SELF":           l.abi.self,
		"MPI_COMM_NULL":           l.abi.commNull,
		"MPI_ERRORS_RETURN":       l.abi.errorsReturn,
		"MPI_MAX":                 l.abi.max,
		"MPI_BYTE":                l.abi.byte,
		"MPI_FLOAT":               l.abi.float,
		"MPI_DOUBLE":              l.abi.double,
		"MPI_CXX_FLOAT_COMPLEX":   l.abi.cxxComplex.ofFloats,
		"MPI_CXX_DOUBLE_COMPLEX":  l.abi.cxxComplex.ofDoubles,
		"MPI_C_FLOAT_COMPLEX":     l.abi.cComplex.ofFloats,
		"MPI_C_DOUBLE_COMPLEX":    l.abi.cComplex.ofDoubles,
		"MPI_STATUS_IGNORE":       l.abi.statusIgnore,
		"MPI_ANY_SOURCE":          uintptr(l.abi.anySource),
		"source_index":            uintptr(l.abi.sourceIndex),
		"MPI_COMM_NULL_COPY_FN":   l.abi.nullCopyAttr,
		"MPI_COMM_NULL_DELETE_FN": l.abi.nullDeleteAttr,
		"MPI_THREAD_SERIALIZED":   threadSerialized,
		"MPI_SUCCESS":             0,
	} {
		assert.Equal(t, real(name), ours, name)
	}
	for level, name := range threadLevels {
		assert.EqualValues(t, real(name), level, name)
	}
	assert.Equal(t, undefinedRank, int(real("MPI_UNDEFINED")))
	assert.LessOrEqual(t, int(max(real("MPI_MAX_ERROR_STRING"), real("MPI_MAX_LIBRARY_VERSION_STRING"))), maxText)
	assert.LessOrEqual(t, int(real("status_ints")), 8)
}

// testComplexTypes takes the complex datatypes away one by one, as if MPI lacked them.
func testComplexTypes(t *testing.T, world Comm, null handle) {
	l := world.lib
	for _, level := range []struct {
		name  string
		spoil *handle
	}{
		{name: "MPI_CXX_DOUBLE_COMPLEX", spoil: new(handle)},
		{name: "MPI_C_DOUBLE_COMPLEX", spoil: &l.abi.cxxComplex.ofDoubles},
		{name: "pairs of MPI_DOUBLE", spoil: &l.abi.cComplex.ofFloats},
	} {
		*level.spoil = null
		require.NoError(t, l.chooseDatatypes())
		assert.Equal(t, level.name, Describe().ComplexType)
		swap(t, world, []complex64{1 + 2i, 3 + 4i, 5 + 6i})
		swap(t, world, []complex128{1 + 2i, 3 + 4i, 5 + 6i})
	}
}

// swap sends data to the other rank, and expects the same back and no more.
func swap[T dense.Scalar](t *testing.T, world Comm, data []T) {
	link, err := world.Open(world.usualWatch())
	require.NoError(t, err)
	region, err := mem.Private(4096)
	require.NoError(t, err)
	n := len(data)
	memory := unsafe.Slice((*T)(region.Ptr()), 2*n+1)
	copy(memory, data)
	all := wire.Buffer{Ptr: region.Ptr(), Kind: dense.KindOf[T]()}
	conn, err := wire.NewConn(link, environment().Logger(world.Rank), 0)
	require.NoError(t, err)
	var batch wire.Batch
	conn.PostSend(&batch, 1-world.Rank, wire.FirstTag, all.Slice(0, n))
	conn.PostRecv(&batch, 1-world.Rank, wire.FirstTag, all.Slice(n, n))
	require.NoError(t, conn.Wait(&batch, wire.Activity{}))
	assert.Equal(t, slices.Concat(data, data, []T{0}), memory)
	require.NoError(t, conn.Close())
	require.NoError(t, region.Free())
}

func testCommunicators(t *testing.T, world Comm) {
	seen := map[int]bool{}
	for range 3 {
		reversed, err := world.Subset([]int{1, 0})
		require.NoError(t, err)
		assert.Equal(t, 1-world.Rank, reversed.Rank)
		ranks, err := reversed.WorldRanks()
		require.NoError(t, err)
		assert.Equal(t, []int{1, 0}, ranks)
		for range 2 {
			serial, err := reversed.Serial()
			require.NoError(t, err)
			seen[serial] = true
		}
		require.NoError(t, reversed.Free())
	}
	assert.Len(t, seen, 3, "one serial for each communicator, though the handle recurs")
	for _, ranks := range [][]int{nil, {0, 1, 1}, {0, 1, 2}, {1 - world.Rank}} {
		_, err := world.Subset(ranks)
		assert.ErrorContains(t, err, "not distinct ranks")
	}
	otherABI := map[family]uintptr{openMPI: mpichABI.world, mpich: 0x7f0000001000}
	_, err := world.lib.FromC(otherABI[world.lib.abi.family])
	assert.Regexp(t, "Open MPI.*MPICH|MPICH.*Open MPI", err)
}

// testInfo shows that a link of one rank still counts the whole job on its host.
func testInfo(t *testing.T, world Comm) {
	self, err := world.Subset([]int{world.Rank})
	require.NoError(t, err)
	link, err := self.Open(self.usualWatch())
	require.NoError(t, err)
	var info wire.Info
	assert.Zero(t, testing.AllocsPerRun(10, func() { info = link.Info() }))
	assert.Equal(t, world.Rank, info.HostRank)
	assert.Equal(t, 2, info.HostRanks)
	require.NoError(t, link.Close())
	require.NoError(t, self.Free())
}

func testLateRank(t *testing.T, world Comm) {
	patience = 20 * time.Millisecond
	if world.Rank == 1 {
		time.Sleep(time.Second)
	}
	read, write, err := os.Pipe()
	require.NoError(t, err)
	stderr := os.Stderr
	os.Stderr = write
	link, err := world.Open(world.usualWatch())
	os.Stderr = stderr
	require.NoError(t, err)
	require.NoError(t, link.Close())
	require.NoError(t, write.Close())
	said, _ := io.ReadAll(read)
	if world.Rank == 0 {
		assert.Contains(t, string(said), "still waiting for all ranks")
	}
}
