package cuda

// #include "calls.h"
import "C"

import (
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

func splitKernel(kind dense.Kind) kernel { return kernel{file: "planes", name: "split", kind: kind} }
func mergeKernel(kind dense.Kind) kernel { return kernel{file: "planes", name: "merge", kind: kind} }

func (d *gpuDevice) PreparePlanes(kind dense.Kind) error {
	_, err := d.load(splitKernel(kind))
	if err != nil {
		return err
	}
	_, err = d.load(mergeKernel(kind))
	return err
}

// planesLaunch returns the threads and the arguments for a complex array and its planes.
func planesLaunch(v dense.View, planes unsafe.Pointer) (C.grid, C.planes_arguments) {
	const threads = 256
	g := C.grid{blocks_x: C.uint(dense.Ceil(v.Rows, threads)), blocks_y: C.uint(v.Cols), threads_x: threads, threads_y: 1}
	return g, C.planes_arguments{
		matrix: C.uint64_t(address(v.Ptr)),
		planes: C.uint64_t(address(planes)),
		rows:   C.int64_t(v.Rows),
		cols:   C.int64_t(v.Cols),
		stride: C.int64_t(v.Stride),
	}
}

func (d *gpuDevice) Split(s device.Stream, planes unsafe.Pointer, src dense.View, conjugate bool) error {
	g, arguments := planesLaunch(src, planes)
	arguments.conjugates = C.int64_t(flag(conjugate))
	return d.launch(s, splitKernel(src.Kind), g, unsafe.Pointer(&arguments))
}

func (d *gpuDevice) Merge(s device.Stream, alpha complex128, planes unsafe.Pointer, beta complex128, dst dense.View) error {
	g, arguments := planesLaunch(dst, planes)
	arguments.alpha = scalar(alpha)
	arguments.beta = scalar(beta)
	return d.launch(s, mergeKernel(dst.Kind), g, unsafe.Pointer(&arguments))
}
