package cuda

// #include "calls.h"
import "C"

import (
	"errors"
	"math"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/ozaki"
)

func linesKernel(name string, kind dense.Kind) kernel {
	return kernel{file: "lines", name: name, kind: kind}
}

func rebuildKernel(kind dense.Kind) kernel {
	return kernel{file: "products", name: "rebuild", kind: kind}
}

var cosinesKernel = kernel{file: "products", name: "least_cosines"}

func (d *gpuDevice) PrepareResidues(kind dense.Kind) error {
	all := [...]kernel{
		linesKernel("measure", kind), linesKernel("magnitudes", kind), linesKernel("residues", kind),
		cosinesKernel, rebuildKernel(kind),
	}
	for _, k := range all {
		if _, err := d.load(k); err != nil {
			return err
		}
	}
	return nil
}

// mapped returns the address at which kernels reach pinned host memory.
func (d *gpuDevice) mapped(p unsafe.Pointer) (C.uint64_t, error) {
	onDevice := d.attribute(p, devicePointer)
	if onDevice == ^word(0) {
		return 0, errors.New("the GPU cannot write to pinned host memory, as emulation needs: turn emulation off")
	}
	return C.uint64_t(onDevice), nil
}

func linesArguments(l device.Lines) C.lines_arguments {
	lineStep, elementStep := dense.Orient(l.Op, 1, l.Array.Stride)
	return C.lines_arguments{
		array:        C.uint64_t(address(l.Array.Ptr)),
		norms:        C.uint64_t(address(l.Norms)),
		planes:       C.uint64_t(address(l.Planes)),
		count:        C.int64_t(l.Count()),
		depth:        C.int64_t(l.Depth()),
		line_step:    C.int64_t(lineStep),
		element_step: C.int64_t(elementStep),
		conjugates:   C.int64_t(flag(l.Op.Conjugates())),
		pitch:        C.int64_t(l.Pitch()),
		plane_bytes:  C.int64_t(l.PlaneBytes),
	}
}

func (d *gpuDevice) Measure(s device.Stream, lines device.Lines, report []ozaki.Norms) error {
	onHost, err := d.mapped(unsafe.Pointer(&report[0]))
	if err != nil {
		return err
	}
	arguments := C.measure_arguments{lines: linesArguments(lines), report: onHost}

	// A block takes as many lines as make its reads whole cache lines, and no more.
	const linesIfStrided, linesIfContiguous = 16, 4
	g := C.grid{
		blocks_x:  C.uint(dense.Ceil(lines.Count(), linesIfStrided)),
		blocks_y:  1,
		threads_x: linesIfStrided,
		threads_y: C.measure_threads / linesIfStrided,
	}
	if arguments.lines.element_step == 1 {
		g.blocks_x = C.uint(dense.Ceil(lines.Count(), linesIfContiguous))
		g.threads_x = C.measure_threads / linesIfContiguous
		g.threads_y = linesIfContiguous
	}
	return d.launch(s, linesKernel("measure", lines.Array.Kind), g, unsafe.Pointer(&arguments))
}

// inChunks returns a block for each chunk of some lines.
func inChunks(l device.Lines) C.grid {
	return C.grid{
		blocks_x:  C.uint(l.Pitch() / C.chunk_depth),
		blocks_y:  C.uint(dense.Ceil(l.Count(), C.chunk_lines)),
		threads_x: C.emulation_threads,
		threads_y: 1,
	}
}

func (d *gpuDevice) Magnitudes(s device.Stream, lines device.Lines) error {
	arguments := C.magnitudes_arguments{lines: linesArguments(lines), radius: C.double(ozaki.MagnitudeRadius(lines.Depth()))}
	return d.launch(s, linesKernel("magnitudes", lines.Array.Kind), inChunks(lines), unsafe.Pointer(&arguments))
}

func (d *gpuDevice) Residues(s device.Stream, lines device.Lines, basis *ozaki.Basis) error {
	arguments := C.residues_arguments{lines: linesArguments(lines), radius: C.double(basis.Radius), count: C.int64_t(len(basis.Moduli))}
	for i, m := range basis.Moduli {
		modulus := &arguments.moduli[i]
		modulus.value = C.float(m.Value)
		modulus.reciprocal = 1 / modulus.value
		modulus.root = C.float(m.Root)
		for digit := range modulus.digit_weights {
			weight := int64(1) << (digit * C.digit_bits) % m.Value
			if 2*weight > m.Value {
				weight -= m.Value
			}
			modulus.digit_weights[digit] = C.float(weight)
		}
	}
	return d.launch(s, linesKernel("residues", basis.Kind), inChunks(lines), unsafe.Pointer(&arguments))
}

func (d *gpuDevice) MultiplyPlanes(s device.Stream, p device.Products, planes int) error {
	h, err := d.handle(s)
	if err != nil {
		return err
	}
	// On an H100, cuBLAS has faster kernels for one large product than for a batch.
	batch := planes
	isLarge := min(p.Rows.Count(), p.Cols.Count()) > 512 && p.Rows.Depth() > 1024 && p.Elements() > 2048*2048
	if isLarge {
		batch = 1
	}
	const name = "cublasGemmStridedBatchedEx"
	for first := 0; first < planes && err == nil; first += batch {
		err = d.blas.check(name, C.cuda_int8_gemm(d.in, d.blas.functions[name], h, C.int8_gemm{
			m:        C.int(p.Stride()),
			n:        C.int(p.Cols.Count()),
			k:        C.int(p.Rows.Pitch()),
			count:    C.int(batch),
			a:        address(p.Rows.Planes) + word(first*p.Rows.PlaneBytes),
			b:        address(p.Cols.Planes) + word(first*p.Cols.PlaneBytes),
			c:        address(p.Ptr) + word(first*p.Elements()*C.sizeof_int32_t),
			a_stride: C.longlong(p.Rows.PlaneBytes),
			b_stride: C.longlong(p.Cols.PlaneBytes),
		}))
	}
	return err
}

func productsArguments(p device.Products) C.products_arguments {
	return C.products_arguments{
		products:  C.uint64_t(address(p.Ptr)),
		row_norms: C.uint64_t(address(p.Rows.Norms)),
		col_norms: C.uint64_t(address(p.Cols.Norms)),
		rows:      C.int64_t(p.Rows.Count()),
		cols:      C.int64_t(p.Cols.Count()),
		stride:    C.int64_t(p.Stride()),
	}
}

func (d *gpuDevice) LeastCosines(s device.Stream, p device.Products, report []float64) error {
	onHost, err := d.mapped(unsafe.Pointer(&report[0]))
	if err != nil {
		return err
	}
	arguments := C.cosines_arguments{products: productsArguments(p), report: onHost, radius: C.double(ozaki.MagnitudeRadius(p.Rows.Depth()))}
	g := C.grid{blocks_x: C.uint(p.Cols.Count()), blocks_y: 1, threads_x: C.emulation_threads, threads_y: 1}
	return d.launch(s, cosinesKernel, g, unsafe.Pointer(&arguments))
}

func (d *gpuDevice) Rebuild(s device.Stream, p device.Products, basis *ozaki.Basis, alpha, beta complex128, dst dense.View) error {
	arguments := C.rebuild_arguments{
		products:              productsArguments(p),
		dst:                   C.uint64_t(address(dst.Ptr)),
		dst_stride:            C.int64_t(dst.Stride),
		alpha:                 scalar(alpha),
		beta:                  scalar(beta),
		radius:                C.double(basis.Radius),
		product:               limbs(basis.Product),
		reciprocal_of_product: C.double(1 / basis.Product.Rounded()),
		count:                 C.int64_t(len(basis.Moduli)),
	}
	for i, m := range basis.Moduli {
		arguments.moduli[i] = C.rebuilding_modulus{
			value:            C.int32_t(m.Value),
			reciprocal:       C.int32_t((math.MaxUint32 + 1) / m.Value),
			weight:           limbs(m.Weight),
			imaginary_weight: limbs(m.ImaginaryWeight),
		}
	}
	g := C.grid{
		blocks_x:  C.uint(dense.Ceil(dst.Rows, C.emulation_threads)),
		blocks_y:  C.uint(dst.Cols),
		threads_x: C.emulation_threads,
		threads_y: 1,
	}
	return d.launch(s, rebuildKernel(dst.Kind), g, unsafe.Pointer(&arguments))
}

func limbs(x ozaki.Limbs) (converted [C.most_limbs]C.double) {
	for i, limb := range x {
		converted[i] = C.double(limb)
	}
	return converted
}
