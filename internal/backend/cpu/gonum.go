package cpu

import (
	"runtime"
	"sync"
	"sync/atomic"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/gocosma/gocosma/internal/dense"
)

// Gonum returns the back end in pure Go, which is always there and is many
// times slower than a vendor's.
func Gonum() *BLAS { return newCPU(pureGo{}) }

// pureGo hands gonum one cache-sized tile at a time. Left alone, gonum would
// run a real product on every CPU whatever the rank's share, and a complex one
// on a single CPU with no blocking.
type pureGo struct{}

// A tile has fewer than four of gonum's 64×64 blocks, so gonum starts no goroutine.
const tileM, tileN, tileK = 192, 64, 128

func (pureGo) reserve(int) error { return nil }

func (pureGo) has3M() bool { return false }

func (pureGo) info(threads int) Info { return Info{Name: "gonum", Threads: threads} }

func (pureGo) gemm(g dense.Gemm, _ bool, threads int) error {
	job := tileJobs.Get().(*tileJob)
	job.Gemm, job.down = g, (g.C.Rows+tileM-1)/tileM
	job.tiles = job.down * ((g.C.Cols + tileN - 1) / tileN)
	job.next.Store(0)
	for range min(threads, job.tiles, runtime.NumCPU()) - 1 {
		job.helping.Add(1)
		helpers() <- job
	}
	job.work()
	job.helping.Wait()
	job.Gemm = dense.Gemm{}
	tileJobs.Put(job)
	return nil
}

// tileJob is a product whose tiles of C several goroutines take in turn.
type tileJob struct {
	dense.Gemm
	down, tiles int // in a column, and in all
	next        atomic.Int64
	helping     sync.WaitGroup
}

var tileJobs = sync.Pool{New: func() any { return new(tileJob) }}

// helpers returns the queue of goroutines that last, so that a product allocates none.
var helpers = sync.OnceValue(func() chan<- *tileJob {
	jobs := make(chan *tileJob, runtime.NumCPU())
	for range runtime.NumCPU() {
		go func() {
			for job := range jobs {
				job.work()
				job.helping.Done()
			}
		}()
	}
	return jobs
})

func (job *tileJob) work() {
	m, n, k := job.Dims()
	for {
		tile := int(job.next.Add(1)) - 1
		if tile >= job.tiles {
			return
		}
		i, j := tile%job.down*tileM, tile/job.down*tileN
		for l := 0; l < k; l += tileK {
			gonumTile(job.Sub(i, j, l, min(tileM, m-i), min(tileN, n-j), min(tileK, k-l)))
		}
	}
}

func gonumTile(g dense.Gemm) {
	switch g.C.Kind {
	case dense.Float32:
		rowMajor(g, gonum.Implementation.Sgemm)
	case dense.Float64:
		rowMajor(g, gonum.Implementation.Dgemm)
	case dense.Complex64:
		rowMajor(g, gonum.Implementation.Cgemm)
	case dense.Complex128:
		rowMajor(g, gonum.Implementation.Zgemm)
	}
}

type gonumGemm[T dense.Scalar] func(_ gonum.Implementation, opA, opB blas.Transpose, m, n, k int,
	alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int)

// rowMajor runs g on a row-major GEMM, as Cᵀ = op(B)ᵀ·op(A)ᵀ.
func rowMajor[T dense.Scalar](g dense.Gemm, gemm gonumGemm[T]) {
	m, n, k := g.Dims()
	gemm(gonum.Implementation{}, blas.Transpose(letter(g.OpB)), blas.Transpose(letter(g.OpA)), n, m, k,
		dense.Narrow[T](g.Alpha), dense.Slice[T](g.B), g.B.Stride, dense.Slice[T](g.A), g.A.Stride,
		dense.Narrow[T](g.Beta), dense.Slice[T](g.C), g.C.Stride)
}

// letter returns BLAS's name for op.
func letter(op dense.Op) byte {
	return [...]byte{dense.NoTrans: 'N', dense.Trans: 'T', dense.ConjTrans: 'C'}[op]
}
