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

func add(sum device.Sum) {
	c := dense.Copy{
		Dst: sum.Dst, Src: sum.Src,
		Rows: []dense.Run{{Len: sum.Dst.Rows}}, Cols: []dense.Run{{Len: sum.Dst.Cols}},
		Op: sum.Op, Alpha: sum.Alpha, Beta: sum.Beta, Mask: sum.Mask,
	}
	c.Part(0, 1)
}

// Copy blocks if the host memory is not pinned, as CUDA's does.
func (d *gpuDevice) Copy(s device.Stream, dst, src dense.View) error {
	pageable := !dst.OnDevice && !d.IsPinned(dst) || !src.OnDevice && !d.IsPinned(src)
	err := d.submit(s, "Copy", func() {
		if !pageable && !(d.machine.isReachable(dst) && d.machine.isReachable(src)) {
			d.queue(s).err = errors.New("sim: memory was unpinned before its copy")
		}
		add(device.Sum{Dst: dst, Src: src, Alpha: 1})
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

func (d *gpuDevice) Add(s device.Stream, sum device.Sum) error {
	if sum.Alpha == 0 {
		sum.Src = sum.Dst
	}
	return d.submit(s, "Add", func() { add(sum) }, sum.Dst, sum.Src)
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

func (d *gpuDevice) Triangular(s device.Stream, t dense.Triangular) error {
	if t.OpOfBLAS() == dense.Conj || t.OpB.Conjugates() {
		return errors.New("sim: cuBLAS cannot conjugate B, nor A without transposing it")
	}
	return d.submit(s, "Triangular", func() {
		order, columns := t.Dims()
		d.machine.count.MultiplyAdds += order * (order + 1) / 2 * columns
		t.A.OnDevice = false
		t.B.OnDevice = false
		err := library().ApplyTriangular(&t)
		if err != nil {
			d.queue(s).err = err
		}
	}, t.A, t.B)
}
