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
	trmms = [...]string{dense.Float32: "cublasStrmm_v2", dense.Float64: "cublasDtrmm_v2", dense.Complex64: "cublasCtrmm_v2", dense.Complex128: "cublasZtrmm_v2"}
	trsms = [...]string{dense.Float32: "cublasStrsm_v2", dense.Float64: "cublasDtrsm_v2", dense.Complex64: "cublasCtrsm_v2", dense.Complex128: "cublasZtrsm_v2"}
	ops   = [...]C.int{dense.NoTrans: 0, dense.Trans: 1, dense.ConjTrans: 2}
)

func fitsCublas(v dense.View) bool { return max(v.Stride, v.Cols) <= math.MaxInt32 }

// handle returns the cuBLAS handle of a stream, once the views are known to fit
// its integers.
func (d *gpuDevice) handle(s device.Stream, views ...dense.View) (word, error) {
	for _, v := range views {
		if !fitsCublas(v) {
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

func scalar(z complex128) C.scalar {
	if z == 0 {
		// cuBLAS may not take a zero with a sign, such as the conjugate of 0, for
		// zero. It would then read what it should overwrite.
		return C.scalar{}
	}
	return C.scalar{re: C.double(real(z)), im: C.double(imag(z))}
}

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

func (d *gpuDevice) Triangular(s device.Stream, t dense.Triangular) error {
	h, err := d.handle(s, t.A, t.B)
	if err != nil {
		return err
	}
	flags := C.triangle_flags{
		side:     flag(t.OpB.Transposes()),        // CUBLAS_SIDE_RIGHT is 1
		fill:     flag(t.Triangle == dense.Upper), // CUBLAS_FILL_MODE_UPPER is 1
		op:       ops[t.OpOfBLAS()],
		diagonal: flag(t.IsUnit), // CUBLAS_DIAG_UNIT is 1
	}
	name := trmms[t.B.Kind]
	if t.Solves {
		name = trsms[t.B.Kind]
	}
	return d.blas.check(name, C.cuda_triangular(d.in, d.blas.functions[name], isSingle(t.B), flag(t.Solves), h, flags,
		C.int(t.B.Rows), C.int(t.B.Cols), scalar(t.Alpha), address(t.A.Ptr), C.int(t.A.Stride), address(t.B.Ptr), C.int(t.B.Stride)))
}

func (d *gpuDevice) geam(s device.Stream, sum device.Sum) error {
	src, dst := sum.Src, sum.Dst
	h, err := d.handle(s, src, dst)
	if err != nil {
		return err
	}
	name := geams[dst.Kind]
	return d.blas.check(name, C.cuda_geam(d.in, d.blas.functions[name], isSingle(dst), h, ops[sum.Op], C.int(dst.Rows), C.int(dst.Cols),
		scalar(sum.Alpha), address(src.Ptr), C.int(src.Stride), scalar(sum.Beta), address(dst.Ptr), C.int(dst.Stride)))
}
