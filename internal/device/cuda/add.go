package cuda

// #include "calls.h"
import "C"

import (
	"math"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// Add leaves to cuBLAS what cuBLAS can do.
func (d *gpuDevice) Add(s device.Stream, sum device.Sum) error {
	if sum.Alpha == 0 {
		// cuBLAS checks the stride even of an array that it does not read.
		sum.Src = sum.Dst
		sum.Op = dense.NoTrans
	}
	if sum.Mask.Triangle == dense.Full && sum.Op != dense.Conj && fitsCublas(sum.Src) && fitsCublas(sum.Dst) {
		return d.geam(s, sum)
	}
	arguments := addArguments(sum)
	return d.launch(s, kernel{file: "add", name: "add", kind: sum.Dst.Kind}, gridOver(sum.Dst), unsafe.Pointer(&arguments))
}

func addArguments(sum device.Sum) C.add_arguments {
	down, across := dense.Orient(sum.Op, 1, sum.Src.Stride)
	arguments := C.add_arguments{
		dst:        C.uint64_t(address(sum.Dst.Ptr)),
		src:        C.uint64_t(address(sum.Src.Ptr)),
		rows:       C.int64_t(sum.Dst.Rows),
		cols:       C.int64_t(sum.Dst.Cols),
		dst_stride: C.int64_t(sum.Dst.Stride),
		src_down:   C.int64_t(down),
		src_across: C.int64_t(across),
		conjugates: C.int64_t(flag(sum.Op.Conjugates())),
		lowest:     math.MinInt64,
		highest:    math.MaxInt64,
		alpha:      scalar(sum.Alpha),
		beta:       scalar(sum.Beta),
	}
	switch sum.Mask.Triangle {
	case dense.Upper:
		arguments.lowest = C.int64_t(sum.Mask.Diagonal)
	case dense.Lower:
		arguments.highest = C.int64_t(sum.Mask.Diagonal)
	}
	return arguments
}
