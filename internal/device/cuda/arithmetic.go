package cuda

// #include "calls.h"
import "C"

import (
	"cmp"
	_ "embed"
	"fmt"
	"math"
	"strings"
	"unsafe"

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
	return d.obtain(resource{handles, int(s)}, func() (word, error) {
		h, err := d.blas.get(d.in, "cublasCreate_v2")
		if err != nil {
			return 0, err
		}
		return h, cmp.Or(d.blas.call(d.in, "cublasSetStream_v2", h, stream), d.blas.call(d.in, "cublasSetMathMode", h, mathMode()))
	})
}

func scalar(z complex128) C.scalar { return C.scalar{C.double(real(z)), C.double(imag(z))} }

func isSingle(v dense.View) C.int { return flag(v.Kind.Real() == dense.Float32) }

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

// planesPTX holds the kernels of the 3M method. The driver compiles PTX, so
// building the library needs no CUDA toolkit.
//
//go:embed planes.ptx
var planesPTX string

var splitName, mergeName = C.CString("split"), C.CString("merge")

func (d *gpuDevice) Prepare(s device.Stream, kind dense.Kind, threeM bool) error {
	_, err := d.handle(s)
	if err == nil && threeM {
		_, err = d.planes(kind)
	}
	return err
}

// planes returns planes.ptx, compiled for a complex kind.
func (d *gpuDevice) planes(kind dense.Kind) (word, error) {
	return d.obtain(resource{modules, int(kind)}, func() (module word, err error) {
		size := kind.Real().Size()
		narrow := map[int]string{4: "cvt.rn.f32.f64", 8: "mov.f64"}[size]
		source := strings.NewReplacer("$real", fmt.Sprint("f", 8*size), "$size", fmt.Sprint(size), "$narrow", narrow).Replace(planesPTX)
		err = withMemory(append([]byte(source), 0), func(p word) (err error) {
			module, err = d.cu.get(d.in, "cuModuleLoadData", p)
			return err
		})
		return module, err
	})
}

// launch runs a kernel of planes.ptx over a complex array.
func (d *gpuDevice) launch(s device.Stream, name *C.char, v dense.View, planes unsafe.Pointer, alpha, beta complex128) error {
	stream, err := d.stream(s)
	if err != nil {
		return err
	}
	module, err := d.planes(v.Kind)
	if err != nil {
		return err
	}
	kernel, err := d.cu.get(d.in, "cuModuleGetFunction", module, address(unsafe.Pointer(name)))
	if err != nil {
		return err
	}
	return d.cu.check("cuLaunchKernel", C.cuda_launch(d.in, d.cu.functions["cuLaunchKernel"], kernel, stream,
		address(v.Ptr), word(v.Stride), word(v.Rows), word(v.Cols), address(planes), scalar(alpha), scalar(beta)))
}

func (d *gpuDevice) Split(s device.Stream, planes unsafe.Pointer, src dense.View, conjugate bool) error {
	sign := complex(float64(1-2*flag(conjugate)), 0)
	return d.launch(s, splitName, src, planes, sign, 0)
}

func (d *gpuDevice) Merge(s device.Stream, alpha complex128, planes unsafe.Pointer, beta complex128, dst dense.View) error {
	return d.launch(s, mergeName, dst, planes, alpha, beta)
}
