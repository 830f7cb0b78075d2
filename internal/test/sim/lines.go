package sim

import (
	"math/cmplx"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/ozaki"
)

// These reach the memory of an emulated product.

func load(v dense.View, i, j int) complex128 {
	p := v.Sub(i, j, 1, 1).Ptr
	switch v.Kind {
	case dense.Float32:
		return complex(float64(*(*float32)(p)), 0)
	case dense.Float64:
		return complex(*(*float64)(p), 0)
	case dense.Complex64:
		return complex128(*(*complex64)(p))
	}
	return *(*complex128)(p)
}

func store(v dense.View, i, j int, z complex128) {
	p := v.Sub(i, j, 1, 1).Ptr
	switch v.Kind {
	case dense.Float32:
		*(*float32)(p) = float32(real(z))
	case dense.Float64:
		*(*float64)(p) = real(z)
	case dense.Complex64:
		*(*complex64)(p) = complex64(z)
	case dense.Complex128:
		*(*complex128)(p) = z
	}
}

func lineOf(lines device.Lines, i int) []complex128 {
	elements := make([]complex128, lines.Depth())
	for l := range elements {
		row, col := dense.Orient(lines.Op, i, l)
		elements[l] = load(lines.Array, row, col)
		if lines.Op.Conjugates() {
			elements[l] = cmplx.Conj(elements[l])
		}
	}
	return elements
}

func normsOf(lines device.Lines) []ozaki.Norms {
	return unsafe.Slice((*ozaki.Norms)(lines.Norms), lines.Count())
}

// inPlane returns the bytes of line i in a plane.
func inPlane(lines device.Lines, plane, i int) []int8 {
	pitch := lines.Pitch()
	return unsafe.Slice((*int8)(unsafe.Add(lines.Planes, plane*lines.PlaneBytes+i*pitch)), pitch)
}

// inProduct returns column j of the product of a plane.
func inProduct(p device.Products, plane, j int) []int32 {
	return unsafe.Slice((*int32)(unsafe.Add(p.Ptr, 4*(plane*p.Elements()+j*p.Stride()))), p.Rows.Count())
}

// bytesAt and planesView describe device memory, so that its use can be checked.
func bytesAt(p unsafe.Pointer, bytes int) dense.View {
	return dense.View{Ptr: p, Rows: bytes, Cols: 1, Stride: bytes, OnDevice: true}
}

func planesView(lines device.Lines, count, planes int) dense.View {
	return dense.View{Ptr: lines.Planes, Rows: count * lines.Pitch(), Cols: planes, Stride: lines.PlaneBytes, OnDevice: true}
}
