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

// pureGo hands gonum one cache-sized block at a time. Left alone, gonum would
// run a real product on every CPU whatever the rank's share, and a complex one
// on a single CPU with no blocking.
type pureGo struct{}

// A block has fewer than four of gonum's own, which are 64×64, so gonum starts no goroutine.
const (
	blockM = 192
	blockN = 64
	blockK = 128
)

func (pureGo) reserve(int) error { return nil }

func (pureGo) has3M() bool { return false }

func (pureGo) info(threads int) Info { return Info{Name: "gonum", Threads: threads} }

func (pureGo) gemm(g dense.Gemm, _ method, threads int) error {
	job := blockJobs.Get().(*blockJob)
	job.product = g
	job.blockRows = dense.Ceil(g.C.Rows, blockM)
	job.blocks = job.blockRows * dense.Ceil(g.C.Cols, blockN)
	job.next.Store(0)
	for range min(threads, job.blocks, runtime.NumCPU()) - 1 {
		job.helping.Add(1)
		helpers() <- job
	}
	job.work()
	job.helping.Wait()
	job.product = dense.Gemm{}
	blockJobs.Put(job)
	return nil
}

// blockJob is a product whose blocks of C several goroutines take in turn.
type blockJob struct {
	product   dense.Gemm
	blockRows int          // the blocks in a column of C
	blocks    int          // in all
	next      atomic.Int64 // the first block that nobody has taken
	helping   sync.WaitGroup
}

var blockJobs = sync.Pool{New: func() any { return new(blockJob) }}

// helpers returns the queue of goroutines that last, so that a product allocates none.
var helpers = sync.OnceValue(func() chan<- *blockJob {
	jobs := make(chan *blockJob, runtime.NumCPU())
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

func (job *blockJob) work() {
	m, n, k := job.product.Dims()
	for {
		block := int(job.next.Add(1)) - 1
		if block >= job.blocks {
			return
		}
		i := block % job.blockRows * blockM
		j := block / job.blockRows * blockN
		for l := 0; l < k; l += blockK {
			gonumBlock(job.product.Sub(i, j, l, min(blockM, m-i), min(blockN, n-j), min(blockK, k-l)))
		}
	}
}

func gonumBlock(g dense.Gemm) {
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

// rankK declines, since gonum's runs on one CPU with no blocking.
func (pureGo) rankK(dense.Gemm, dense.Triangle, int) (ran bool, err error) { return false, nil }

// largestTriangle is small, since gonum applies a triangle on one CPU with no blocking.
func (pureGo) largestTriangle(dense.Triangular) int { return 64 }

func (pureGo) triangular(t dense.Triangular, _ int) error {
	switch t.B.Kind {
	case dense.Float32:
		mirrored(t, gonum.Implementation.Strmm, gonum.Implementation.Strsm)
	case dense.Float64:
		mirrored(t, gonum.Implementation.Dtrmm, gonum.Implementation.Dtrsm)
	case dense.Complex64:
		mirrored(t, gonum.Implementation.Ctrmm, gonum.Implementation.Ctrsm)
	case dense.Complex128:
		mirrored(t, gonum.Implementation.Ztrmm, gonum.Implementation.Ztrsm)
	}
	return nil
}

type gonumTriangular[T dense.Scalar] func(_ gonum.Implementation, side blas.Side, uplo blas.Uplo, op blas.Transpose,
	diag blas.Diag, m, n int, alpha T, a []T, lda int, b []T, ldb int)

// mirrored runs t on a row-major routine, which applies Aᵀ to Bᵀ from the other side.
func mirrored[T dense.Scalar](t dense.Triangular, trmm, trsm gonumTriangular[T]) {
	routine := trmm
	if t.Solves {
		routine = trsm
	}
	routine(gonum.Implementation{}, side(t.OpB^dense.Trans), uplo(t.Triangle.Transposed()),
		blas.Transpose(letter(t.OpOfBLAS())), diag(t.IsUnit),
		t.B.Cols, t.B.Rows, dense.Narrow[T](t.Alpha), dense.Slice[T](t.A), t.A.Stride, dense.Slice[T](t.B), t.B.Stride)
}

// side returns BLAS's letter for where A stands when it is applied to op(B) from the left.
func side(op dense.Op) blas.Side {
	if op.Transposes() {
		return blas.Right
	}
	return blas.Left
}

// uplo returns BLAS's letter for a triangle.
func uplo(t dense.Triangle) blas.Uplo {
	if t == dense.Upper {
		return blas.Upper
	}
	return blas.Lower
}

// diag returns BLAS's letter for a diagonal.
func diag(isUnit bool) blas.Diag {
	if isUnit {
		return blas.Unit
	}
	return blas.NonUnit
}

// letter returns BLAS's name for op.
func letter(op dense.Op) byte {
	return [...]byte{dense.NoTrans: 'N', dense.Trans: 'T', dense.ConjTrans: 'C'}[op]
}
