package cuda

// #include "calls.h"
// #cgo noescape cuda_launch
// #cgo nocallback cuda_launch
import "C"

import (
	"embed"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// ptx holds what "make ptx" has made of the .cu files. The driver compiles PTX, so
// building the library needs no CUDA toolkit.
//
//go:embed kernels/*.ptx
var ptx embed.FS

// A kernel is a function in a .cu file, such as add_z in kernels/add.cu.
type kernel struct {
	file, name string
	kind       dense.Kind
}

// suffixes end the name of a kernel for each kind. One that serves all has none.
var suffixes = [...]string{dense.Float32: "_s", dense.Float64: "_d", dense.Complex64: "_c", dense.Complex128: "_z"}

// load returns a kernel, which is compiled when first asked for.
func (d *gpuDevice) load(k kernel) (word, error) {
	module, err := d.obtain(resource{class: modules, kernel: kernel{file: k.file}}, func() (word, error) {
		source, err := ptx.ReadFile("kernels/" + k.file + ".ptx")
		if err != nil {
			return 0, err
		}
		return d.getWithText("cuModuleLoadData", string(source))
	})
	if err != nil {
		return 0, err
	}
	return d.obtain(resource{class: functions, kernel: k}, func() (word, error) {
		return d.getWithText("cuModuleGetFunction", k.name+suffixes[k.kind], module)
	})
}

// getWithText calls a function of the driver whose arguments are its output, some
// words and a string.
func (d *gpuDevice) getWithText(name, text string, args ...word) (got word, err error) {
	err = withMemory([]byte(text+"\x00"), func(p word) (err error) {
		got, err = d.cu.get(d.in, name, append(args, p)...)
		return err
	})
	return got, err
}

// gridOver returns the threads of a kernel in which each takes one row of every few
// columns. A block is several columns wide, so that it reads whole sectors of a
// transposed source.
func gridOver(v dense.View) C.grid {
	const (
		height      = 32
		width       = 8
		mostBlocksY = 65535 // CUDA's limit
	)
	return C.grid{
		blocks_x:  C.uint(dense.Ceil(v.Rows, height)),
		blocks_y:  C.uint(min(dense.Ceil(v.Cols, width), mostBlocksY)),
		threads_x: height,
		threads_y: width,
	}
}

// launch queues a kernel. The arguments are its struct from arguments.h.
func (d *gpuDevice) launch(s device.Stream, k kernel, g C.grid, arguments unsafe.Pointer) error {
	stream, err := d.stream(s)
	if err != nil {
		return err
	}
	function, err := d.load(k)
	if err != nil {
		return err
	}
	const name = "cuLaunchKernel"
	return d.cu.check(name, C.cuda_launch(d.in, d.cu.functions[name], function, stream, g, arguments))
}
