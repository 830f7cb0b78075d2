package cuda

// #include "calls.h"
import "C"

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

var (
	gemms = [...]string{dense.Float32: "cublasSgemm_v2", dense.Float64: "cublasDgemm_v2", dense.Complex64: "cublasCgemm_v2", dense.Complex128: "cublasZgemm_v2"}
	geams = [...]string{dense.Float32: "cublasSgeam", dense.Float64: "cublasDgeam", dense.Complex64: "cublasCgeam", dense.Complex128: "cublasZgeam"}
	ops   = [...]C.int{dense.NoTrans: 0, dense.Trans: 1, dense.ConjTrans: 2}
)

// handle returns the cuBLAS handle of a stream, once the views are known to fit
// its integers.
func (d *gpuDevice) handle(s device.Stream, views ...dense.View) (word, error) {
	for _, v := range views {
		if max(v.Stride, v.Cols) > math.MaxInt32 {
			return 0, fmt.Errorf("a device array of %d columns and stride %d is past cuBLAS's limit of 2^31-1", v.Cols, v.Stride)
		}
	}
	stream, err := d.stream(s)
	if err != nil {
		return 0, err
	}
	return d.obtain(resource{class: handles, number: int(s)}, func() (word, error) {
		h, err := d.blas.get(d.in, "cublasCreate_v2")
		if err != nil {
			return 0, err
		}
		return h, cmp.Or(d.blas.call(d.in, "cublasSetStream_v2", h, stream), d.blas.call(d.in, "cublasSetMathMode", h, mathMode()))
	})
}

func scalar(z complex128) C.scalar { return C.scalar{re: C.double(real(z)), im: C.double(imag(z))} }

func isSingle(v dense.View) C.int { return flag(v.Kind.Real() == dense.Float32) }

func (d *gpuDevice) Prepare(s device.Stream) error {
	_, err := d.handle(s)
	return err
}

func (d *gpuDevice) Gemm(s device.Stream, g dense.Gemm) error {
	h, err := d.handle(s, g.A, g.B, g.C)
	if err != nil {
		return err
	}
	m, n, k := g.Dims()
	name := gemms[g.C.Kind]
	return d.blas.check(name, C.cuda_gemm(d.in, d.blas.functions[name], isSingle(g.C), h, ops[g.OpA], ops[g.OpB], C.int(m), C.int(n), C.int(k),
		scalar(g.Alpha), address(g.A.Ptr), C.int(g.A.Stride), address(g.B.Ptr), C.int(g.B.Stride),
		scalar(g.Beta), address(g.C.Ptr), C.int(g.C.Stride)))
}

func (d *gpuDevice) Add(s device.Stream, alpha complex128, op dense.Op, src dense.View, beta complex128, dst dense.View) error {
	h, err := d.handle(s, src, dst)
	if err != nil {
		return err
	}
	name := geams[dst.Kind]
	return d.blas.check(name, C.cuda_geam(d.in, d.blas.functions[name], isSingle(dst), h, ops[op], C.int(dst.Rows), C.int(dst.Cols),
		scalar(alpha), address(src.Ptr), C.int(src.Stride), scalar(beta), address(dst.Ptr), C.int(dst.Stride)))
}
