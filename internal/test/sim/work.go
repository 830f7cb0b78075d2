package sim

import (
	"errors"
	"sync"
	"unsafe"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/backend/cpu"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// library does the simulated GPUs' products.
var library = sync.OnceValue(func() *cpu.BLAS {
	if vendor, err := cpu.Vendor(""); err == nil {
		return vendor
	}
	return cpu.Gonum()
})

func update(alpha complex128, op dense.Op, src dense.View, beta complex128, dst dense.View) {
	c := dense.Copy{Dst: dst, Src: src, Rows: []dense.Run{{Len: dst.Rows}}, Cols: []dense.Run{{Len: dst.Cols}}, Op: op, Alpha: alpha, Beta: beta}
	c.Part(0, 1)
}

// Copy blocks if the host memory is not pinned, as CUDA's does.
func (d *gpuDevice) Copy(s device.Stream, dst, src dense.View) error {
	pageable := !dst.OnDevice && !d.IsPinned(dst) || !src.OnDevice && !d.IsPinned(src)
	err := d.submit(s, "Copy", func() {
		update(1, dense.NoTrans, src, 0, dst)
		if !src.OnDevice {
			d.count.Uploaded += src.Bytes()
		} else if !dst.OnDevice {
			d.count.Downloaded += src.Bytes()
		}
		if pageable {
			d.count.PageableCopies++
		}
	}, dst, src)
	if err == nil && pageable {
		return d.Sync(s)
	}
	return err
}

func (d *gpuDevice) Add(s device.Stream, alpha complex128, op dense.Op, src dense.View, beta complex128, dst dense.View) error {
	if op == dense.Conj {
		return errors.New("sim: cuBLAS cannot conjugate without transposing")
	}
	return d.submit(s, "Add", func() { update(alpha, op, src, beta, dst) }, dst, src)
}

func (d *gpuDevice) Gemm(s device.Stream, g dense.Gemm) error {
	return d.submit(s, "Gemm", func() {
		g.A.OnDevice, g.B.OnDevice, g.C.OnDevice = false, false, false
		if err := library().Accumulate(&backend.Panel{Gemm: g, First: true, Last: true}); err != nil {
			d.queue(s).err = err
		}
	}, g.A, g.B, g.C)
}

// planesOf returns the three planes of v, side by side.
func planesOf(planes unsafe.Pointer, v dense.View) dense.View {
	return dense.View{Ptr: planes, Rows: v.Rows, Cols: 3 * v.Cols, Stride: v.Rows, Kind: v.Kind.Real(), OnDevice: true}
}

// eachElement calls f with every element of v and the three reals that go with it.
func eachElement(v, planes dense.View, f func(z *complex128, reals *[3]float64)) {
	if v.Kind == dense.Complex64 {
		walk[complex64, float32](v, planes, f)
	} else {
		walk[complex128, float64](v, planes, f)
	}
}

func walk[Z complex64 | complex128, R float32 | float64](v, planes dense.View, f func(*complex128, *[3]float64)) {
	zs, rs, each := dense.Slice[Z](v), dense.Slice[R](planes), v.Rows*v.Cols
	for at := range each {
		element := &zs[at%v.Rows+at/v.Rows*v.Stride]
		z, reals := complex128(*element), [3]float64{float64(rs[at]), float64(rs[at+each]), float64(rs[at+2*each])}
		if f(&z, &reals); Z(z) != *element {
			*element = Z(z)
		}
		rs[at], rs[at+each], rs[at+2*each] = R(reals[0]), R(reals[1]), R(reals[2])
	}
}

func (d *gpuDevice) Split(s device.Stream, planes unsafe.Pointer, src dense.View, conjugate bool) error {
	return d.submit(s, "Split", func() {
		eachElement(src, planesOf(planes, src), func(z *complex128, reals *[3]float64) {
			re, im := real(*z), imag(*z)
			if conjugate {
				im = -im
			}
			*reals = [3]float64{re, im, re + im}
		})
	}, src, planesOf(planes, src))
}

func (d *gpuDevice) Merge(s device.Stream, alpha complex128, planes unsafe.Pointer, beta complex128, dst dense.View) error {
	return d.submit(s, "Merge", func() {
		eachElement(dst, planesOf(planes, dst), func(z *complex128, r *[3]float64) {
			if beta == 0 {
				*z = 0
			}
			*z = alpha*complex(r[0]-r[1], r[2]-r[0]-r[1]) + beta**z
		})
	}, dst, planesOf(planes, dst))
}
