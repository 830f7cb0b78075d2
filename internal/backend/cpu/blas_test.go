package cpu_test

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/backend/cpu"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dl"
	"github.com/gocosma/gocosma/internal/test/blastest"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

// vendor honours COSMA_BLAS_LIB, which runs these tests on another library.
func vendor(t testing.TB) *cpu.BLAS {
	name := os.Getenv("COSMA_BLAS_LIB")
	library, err := cpu.Vendor(name)
	if name == "" && err != nil {
		testenv.Missing(t, "a vendor BLAS")
	}
	require.NoError(t, err)
	return library
}

func onBoth(t *testing.T, test func(*testing.T, *cpu.BLAS)) {
	t.Run("gonum", func(t *testing.T) { test(t, cpu.Gonum()) })
	t.Run("vendor", func(t *testing.T) { test(t, vendor(t)) })
}

func square(n int) *backend.Term {
	view := func() dense.View { return dense.ViewOf(slices.Repeat([]float64{1}, n*n), n, n, n) }
	return &backend.Term{Gemm: dense.Gemm{Alpha: 1, A: view(), B: view(), C: view()}, First: true, Last: true}
}

func TestConform(t *testing.T) {
	onBoth(t, func(t *testing.T, library *cpu.BLAS) {
		for _, threads := range []int{1, 3} {
			library.SetThreads(threads)
			t.Log(library.Info(), library.Info().Path)
			blastest.Conform(t, library)
			blastest.ConformTriangular(t, library)
		}
	})
}

func TestSizesPastACIntAreSplit(t *testing.T) {
	onBoth(t, func(t *testing.T, library *cpu.BLAS) {
		library.SetLimit(15)
		blastest.ConformTriangular(t, library)
		blastest.Conform(t, library)
	})
}

func Test3M(t *testing.T) {
	_, err := cpu.Gonum().With3M()
	assert.ErrorContains(t, err, "gonum has no 3M product")
	library, err := vendor(t).With3M()
	require.NoError(t, err)
	blastest.Conform(t, library)
}

type receiverFunc func(from, to int)

func (f receiverFunc) Finished(from, to int) { f(from, to) }

func TestEarlyColumnsComeBackBeforeTheLastAreComputed(t *testing.T) {
	onBoth(t, func(t *testing.T, library *cpu.BLAS) {
		const n = 2500
		row := make([]float64, n)
		p := square(1)
		p.B = dense.ViewOf(slices.Repeat([]float64{7}, n), 1, n, 1)
		p.C = dense.ViewOf(row, 1, n, 1)
		var lastElement []float64 // when each range came back
		p.Receiver = receiverFunc(func(int, int) { lastElement = append(lastElement, row[n-1]) })
		require.NoError(t, library.Accumulate(p))
		assert.Equal(t, []float64{0, 0, 7}, lastElement)
	})
}

func TestManyRanksAtOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, library *cpu.BLAS) {
		var ranks sync.WaitGroup
		for range 700 { // more than OpenBLAS has buffers
			ranks.Go(func() {
				p := square(110)
				assert.NoError(t, library.Accumulate(p))
				assert.True(t, slices.Equal(slices.Repeat([]float64{110}, 110*110), dense.Slice[float64](p.C)))
			})
		}
		ranks.Wait()
	})
}

func TestRepeatedCallsAllocateNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, library *cpu.BLAS) {
		p := square(130)
		assert.Zero(t, testing.AllocsPerRun(20, func() { _ = library.Accumulate(p) }))
		p.Receiver = receiverFunc(func(int, int) {})
		assert.Zero(t, testing.AllocsPerRun(20, func() { _ = library.Accumulate(p) }))
	})
}

func TestDeviceMemoryIsRefused(t *testing.T) {
	p := square(1)
	p.B.OnDevice = true
	assert.ErrorContains(t, cpu.Gonum().Accumulate(p), "GPU memory")
}

func TestTheHostKeepsItsThreadCount(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	library := vendor(t)
	before := library.LibraryThreads()
	library.SetThreads(before + 2)
	require.NoError(t, library.Accumulate(square(200)))
	assert.Equal(t, before, library.LibraryThreads())
}

// fake builds testdata/fake.c under the given name.
func fake(t *testing.T, name, integer string) string {
	if dl.Process().Sym("malloc") == nil {
		testenv.Missing(t, "cgo")
	}
	path := filepath.Join(t.TempDir(), name)
	testenv.Run(t, testenv.Program(t, "cc"), "-shared", "-fPIC", "-DINT="+integer, "-o", path, "testdata/fake.c")
	return path
}

func TestThreadsHoldOnEveryOSThread(t *testing.T) {
	for userSet, want := range map[string]int{"": 5, "77": 77} {
		t.Setenv("OMP_NUM_THREADS", userSet)
		library, err := cpu.Search(fake(t, "libsci_gnu_mp.so", "int32_t"))
		require.NoError(t, err)
		library.SetThreads(5)
		assert.Equal(t, "Cray LibSci", library.Info().Name)
		assert.Equal(t, want, library.Info().Threads)
		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() {
				runtime.LockOSThread() // and never unlocked, so that each caller has a new thread
				p := square(1)
				assert.NoError(t, library.Accumulate(p))
				assert.EqualValues(t, want, dense.Slice[float64](p.C)[0])
				assert.Equal(t, 77, library.LibraryThreads())
			})
		}
		callers.Wait()
	}
}

func TestUnusableLibraries(t *testing.T) {
	wide := fake(t, "libsci_gnu.so", "int64_t")
	unknown := fake(t, "libslow.so", "int32_t")
	for name, want := range map[string]string{wide: "64-bit integers", "libm.so.6": "no sgemm_", "/absent.so": "No such file"} {
		_, err := cpu.Vendor(name)
		assert.ErrorContains(t, err, "COSMA_BLAS_LIB="+name)
		assert.ErrorContains(t, err, want)
		assert.NotErrorIs(t, err, cpu.ErrNotFound)
	}

	_, err := cpu.Search("/absent.so", unknown, wide)
	assert.ErrorIs(t, err, cpu.ErrNotFound)
	assert.ErrorContains(t, err, "has 64-bit integers): install OpenBLAS")
	_, err = cpu.Vendor(unknown)
	assert.NoError(t, err, "a library that is asked for by name need not be a known one")
}

func TestSearchOrder(t *testing.T) {
	inProcess := vendor(t).Info().Path
	names := cpu.Candidates(func(name string) string { return map[string]string{"MKLROOT": "/mkl"}[name] })
	order := []int{slices.Index(names, inProcess), slices.Index(names, "/mkl/lib/libmkl_rt.so"), slices.Index(names, "libopenblas.so.0")}
	assert.NotContains(t, order, -1)
	assert.IsIncreasing(t, order)
}

func BenchmarkGemm(b *testing.B) {
	const n = 1024
	for _, library := range []*cpu.BLAS{cpu.Gonum(), vendor(b)} {
		for _, threads := range slices.Compact([]int{1, runtime.NumCPU()}) {
			library.SetThreads(threads)
			b.Run(library.Info().String(), func(b *testing.B) {
				p := square(n)
				for b.Loop() {
					require.NoError(b, library.Accumulate(p))
				}
				b.ReportMetric(2*n*n*n*float64(b.N)/float64(b.Elapsed()), "GFLOP/s")
			})
		}
	}
}
