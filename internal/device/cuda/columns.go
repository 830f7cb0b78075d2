package cuda

// #include "calls.h"
import "C"

import (
	"math/bits"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

func columnsArgument(c dense.Columns) C.columns {
	rows, cols := c.Dims()
	down, across := c.Steps()
	return C.columns{
		array:      C.uint64_t(address(c.Array.Ptr)),
		rows:       C.int64_t(rows),
		cols:       C.int64_t(cols),
		down:       C.int64_t(down),
		across:     C.int64_t(across),
		conjugates: C.int64_t(flag(c.Op.Conjugates())),
	}
}

// powerOfTwo returns the least that is n or more.
func powerOfTwo(n int) int { return 1 << bits.Len(uint(n-1)) }

func (d *gpuDevice) TotalColumns(s device.Stream, totals unsafe.Pointer, t dense.Totalling, shares int) error {
	// A block takes a few columns, each with several lanes. Its x runs along memory.
	const warp = 32
	rows, cols := t.A.Dims()
	lanes := min(powerOfTwo(rows), C.totals_threads)
	if t.A.Op.Transposes() {
		lanes = C.totals_threads / min(powerOfTwo(cols), warp)
	}
	width := C.totals_threads / lanes
	alongMemory, other := dense.Orient(t.A.Op, lanes, width)
	g := C.grid{
		blocks_x:  C.uint(dense.Ceil(cols, width)),
		blocks_y:  C.uint(shares),
		threads_x: C.uint(alongMemory),
		threads_y: C.uint(other),
	}
	arguments := C.totals_arguments{
		a:             columnsArgument(t.A),
		b:             columnsArgument(t.B),
		totals:        C.uint64_t(address(totals)),
		quantity:      C.int64_t(t.Quantity),
		is_transposed: C.int64_t(flag(t.A.Op.Transposes())),
	}
	return d.launch(s, kernel{file: "columns", name: "totals", kind: t.A.Array.Kind}, g, unsafe.Pointer(&arguments))
}

func (d *gpuDevice) ScaleColumns(s device.Stream, c dense.Columns, factors dense.View) error {
	down, across := dense.Orient(c.Op, 0, 1)
	arguments := C.scale_arguments{
		array:          C.uint64_t(address(c.Array.Ptr)),
		rows:           C.int64_t(c.Array.Rows),
		cols:           C.int64_t(c.Array.Cols),
		stride:         C.int64_t(c.Array.Stride),
		factors:        C.uint64_t(address(factors.Ptr)),
		factors_down:   C.int64_t(down),
		factors_across: C.int64_t(across),
	}
	return d.launch(s, kernel{file: "columns", name: "scale", kind: c.Array.Kind}, gridOver(c.Array), unsafe.Pointer(&arguments))
}
