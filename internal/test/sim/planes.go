package sim

import (
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

func (d *gpuDevice) PreparePlanes(dense.Kind) error { return d.injectedFailure("PreparePlanes") }

func (d *gpuDevice) Split(s device.Stream, planes unsafe.Pointer, src dense.View, conjugate bool) error {
	dst := planesOf(planes, src)
	work := func() {
		if src.Kind == dense.Complex64 {
			split[complex64, float32](dst, src, conjugate)
		} else {
			split[complex128, float64](dst, src, conjugate)
		}
	}
	return d.submit(s, "Split", work, src, dst)
}

func (d *gpuDevice) Merge(s device.Stream, alpha complex128, planes unsafe.Pointer, beta complex128, dst dense.View) error {
	src := planesOf(planes, dst)
	work := func() {
		if dst.Kind == dense.Complex64 {
			merge[complex64, float32](alpha, src, beta, dst)
		} else {
			merge[complex128, float64](alpha, src, beta, dst)
		}
	}
	return d.submit(s, "Merge", work, dst, src)
}

// planesOf returns the three planes of v, side by side.
func planesOf(planes unsafe.Pointer, v dense.View) dense.View {
	return dense.View{Ptr: planes, Rows: v.Rows, Cols: 3 * v.Cols, Stride: v.Rows, Kind: v.Kind.Real(), OnDevice: true}
}

// thirds returns the elements of each of three planes.
func thirds[R float32 | float64](planes dense.View) (first, second, third []R) {
	all := dense.Slice[R](planes)
	n := len(all) / 3
	return all[:n], all[n : 2*n], all[2*n:]
}

func split[Z complex64 | complex128, R float32 | float64](planes, src dense.View, conjugate bool) {
	elements := dense.Slice[Z](src)
	reals, imaginaries, sums := thirds[R](planes)
	for j := range src.Cols {
		for i := range src.Rows {
			z := complex128(elements[i+j*src.Stride])
			re, im := real(z), imag(z)
			if conjugate {
				im = -im
			}
			at := i + j*src.Rows
			reals[at] = R(re)
			imaginaries[at] = R(im)
			sums[at] = R(re + im)
		}
	}
}

func merge[Z complex64 | complex128, R float32 | float64](alpha complex128, planes dense.View, beta complex128, dst dense.View) {
	elements := dense.Slice[Z](dst)
	ps, qs, rs := thirds[R](planes)
	for j := range dst.Cols {
		for i := range dst.Rows {
			at := i + j*dst.Rows
			p, q, r := float64(ps[at]), float64(qs[at]), float64(rs[at])
			var old complex128
			if beta != 0 {
				old = complex128(elements[i+j*dst.Stride])
			}
			elements[i+j*dst.Stride] = Z(alpha*complex(p-q, r-p-q) + beta*old)
		}
	}
}
