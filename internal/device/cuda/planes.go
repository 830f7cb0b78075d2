package cuda

// #include "calls.h"
import "C"

import (
	_ "embed"
	"strings"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// planesPTX holds the kernels of the 3M method. The driver compiles PTX, so
// building the library needs no CUDA toolkit.
//
//go:embed planes.ptx
var planesPTX string

// planesTypes fills in the blanks of planesPTX for each complex kind.
var planesTypes = map[dense.Kind]*strings.Replacer{
	dense.Complex64:  strings.NewReplacer("$real", "f32", "$size", "4", "$narrow", "cvt.rn.f32.f64"),
	dense.Complex128: strings.NewReplacer("$real", "f64", "$size", "8", "$narrow", "mov.f64"),
}

// The names of the kernels.
var (
	splitName = C.CString("split")
	mergeName = C.CString("merge")
)

func (d *gpuDevice) PreparePlanes(kind dense.Kind) error {
	_, err := d.planesModule(kind)
	return err
}

// planesModule returns planes.ptx, compiled for a complex kind.
func (d *gpuDevice) planesModule(kind dense.Kind) (word, error) {
	return d.obtain(resource{class: modules, number: int(kind)}, func() (module word, err error) {
		source := planesTypes[kind].Replace(planesPTX) + "\x00"
		err = withMemory([]byte(source), func(p word) (err error) {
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
	module, err := d.planesModule(v.Kind)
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
	sign := 1 + 0i // of the imaginary parts; the kernel takes it in alpha's place
	if conjugate {
		sign = -1
	}
	return d.launch(s, splitName, src, planes, sign, 0)
}

func (d *gpuDevice) Merge(s device.Stream, alpha complex128, planes unsafe.Pointer, beta complex128, dst dense.View) error {
	return d.launch(s, mergeName, dst, planes, alpha, beta)
}
