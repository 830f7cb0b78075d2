// Package blas multiplies matrices in one process, on the CPU. It uses the vendor
// BLAS that it finds at run time, such as OpenBLAS or MKL, or else gonum. So a
// program gets the machine's fast library without linking one.
//
// Package [github.com/gocosma/gocosma/gpu] has the same product on a GPU.
//
// # Settings
//
// These variables are read at the first call. A malformed one makes every call fail.
//
//   - COSMA_BLAS_LIB names the library, in place of the search.
//   - COSMA_BACKEND=gonum keeps to gonum, and COSMA_BACKEND=cpu makes the lack of
//     a vendor's library an error.
//   - COSMA_3M=ON computes complex products from three real ones. They fail if
//     the library has no such routine, as gonum has not.
//
// A product uses all of the process's CPUs, unless OMP_NUM_THREADS or the library's
// own variable gives the library a count. If the program uses the same library, it
// finds its own count again after each call.
package blas

import (
	"gonum.org/v1/gonum/blas"

	"github.com/gocosma/gocosma/internal/local"
	"github.com/gocosma/gocosma/layout"
)

// Transpose says what is done to an operand before it is multiplied. It is gonum's
// type, so gonum's constants serve as well as these.
type Transpose = blas.Transpose

// The values of op(X).
const (
	NoTrans   = blas.NoTrans   // X
	Trans     = blas.Trans     // Xᵀ
	ConjTrans = blas.ConjTrans // Xᴴ, which is Xᵀ for a real type
)

// Gemm computes
//
//	C = alpha·op(A)·op(B) + beta·C
//
// where op(A) is m×k, op(B) is k×n and C is m×n, and tA and tB give the ops. Any
// size may be 0. With alpha = 0, A and B are not read, and with beta = 0, C is not.
// C must not overlap A or B. Wrong arguments give an error and leave C as it was.
//
// Each array may be row-major or column-major. A complex operand with ConjTrans is
// copied first, unless it is stored in the same order as C.
//
// Goroutines may call Gemm at once.
func Gemm[T layout.Scalar](tA, tB Transpose, alpha T, a, b layout.Array[T], beta T, c layout.Array[T]) error {
	lib, err := processLibrary()
	if err != nil {
		return err
	}
	return local.Gemm(lib.multiply, tA, tB, alpha, a, b, beta, c)
}

// Library describes what Gemm runs on, for people: "OpenBLAS 0.3.21 (Haswell),
// 8 threads" or "gonum, 8 threads". If there is an error, Gemm returns it too.
func Library() (string, error) {
	lib, err := processLibrary()
	if err != nil {
		return "", err
	}
	return lib.classical.Info().String(), nil
}
