package sim

import (
	"errors"
	"sync"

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

// update computes dst = alpha·op(src) + beta·dst.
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
			d.machine.count.Uploaded += src.Bytes()
		} else if !dst.OnDevice {
			d.machine.count.Downloaded += src.Bytes()
		}
		if pageable {
			d.machine.count.PageableCopies++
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

func (d *gpuDevice) Prepare(device.Stream) error { return d.injectedFailure("Prepare") }

func (d *gpuDevice) Gemm(s device.Stream, g dense.Gemm) error {
	return d.submit(s, "Gemm", func() {
		m, n, k := g.Dims()
		d.machine.count.MultiplyAdds += m * n * k
		g.A.OnDevice = false
		g.B.OnDevice = false
		g.C.OnDevice = false
		if err := library().Accumulate(&backend.Term{Gemm: g, First: true, Last: true}); err != nil {
			d.queue(s).err = err
		}
	}, g.A, g.B, g.C)
}
