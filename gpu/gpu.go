// Package gpu multiplies matrices that are in host memory on one NVIDIA GPU. It
// overlaps uploads, products and downloads, and takes matrices that are larger
// than the GPU's memory in parts. It needs no ranks, and no CUDA toolkit to build:
// the driver and cuBLAS are opened at run time.
//
// Any slice will do. One from [Alloc] is pinned, and crosses the bus faster.
//
// Package [github.com/gocosma/gocosma/blas] has the same product on the CPU.
//
// # Settings
//
// [Open] reads these variables. A malformed one is an error.
//
//   - COSMA_GPU_MAX_MEMORY limits the GPU memory that is used.
//   - COSMA_GPU_MAX_TILE_M, _N and _K limit the part that is on the GPU at once.
//   - COSMA_GPU_STREAMS is the number of streams that multiply.
//   - COSMA_GPU_MEMORY_PINNING=OFF makes Alloc return ordinary memory. It also keeps a
//     process with one or two CPUs from pinning large slices for the time of a call.
//   - COSMA_CPU_MAX_MEMORY, if set, cuts the pinned buffers through which
//     ordinary memory travels from 384 MiB to 12 MiB.
//   - COSMA_3M=ON computes complex products from three real ones.
//   - COSMA_EMULATION=ON computes large products on the INT8 tensor cores. See [WithEmulation].
package gpu

import (
	"gonum.org/v1/gonum/blas"

	"github.com/gocosma/gocosma/internal/local"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/layout"
)

// ErrMemory is wrapped by every error for want of memory, on the host or on the
// GPU. It is the same error as cosma.ErrMemory.
var ErrMemory = mem.ErrExhausted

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
// C must not overlap A or B. Wrong arguments, or a want of memory, give an error
// and leave C as it was. If the GPU fails during the product, C may hold anything.
//
// Each array may be row-major or column-major. A complex operand with ConjTrans is
// copied first, unless it is stored in the same order as C.
//
// Gemm returns when C is complete. Goroutines may call it at once, and take turns.
func Gemm[T layout.Scalar](d *Device, tA, tB Transpose, alpha T, a, b layout.Array[T], beta T, c layout.Array[T]) error {
	if err := d.enter(); err != nil {
		return err
	}
	defer d.leave()
	d.backend.ResetTally()
	return local.Gemm(d.multiply, tA, tB, alpha, a, b, beta, c)
}
