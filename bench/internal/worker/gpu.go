package worker

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gocosma/gocosma/bench/internal/cuda"
	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/verify"
)

// xtBlocks lists the block sizes among which cuBLASXt gets its best.
var xtBlocks = []int{8192, 4096, 2048}

// addGPUEntries adds the floor, which rank 0 measures on one GPU's share of the
// product, and cuBLASXt. Both work in pinned host memory: that of the lent
// operands of ours, if there are any and they will do.
func addGPUEntries[T dense.Scalar](t *trial, lent *operands[T]) {
	var host dense.Gemm
	var resident cuda.Operands
	err := comm.OnRoot(t.world, func() (err error) {
		if err := t.openDevice(); err != nil {
			return err
		}
		host, err = pinnedProduct(t, lent)
		if err != nil {
			return err
		}
		resident, err = t.allocateLike(&host)
		return err
	})
	if err != nil {
		floor := t.enter(job.Entry{Name: job.Floor})
		floor.retire(job.Failed, err)
		return
	}
	t.addGPUFloor(&host, resident)
	cublasXt := job.Entry{Name: job.CublasXt, Layout: job.Native}
	if slices.Contains(t.Case.Entries, cublasXt) {
		t.addCublasXt(cublasXt, &host, resident)
	}
}

// openDevice opens the GPU, unless an earlier case has.
func (w *worker) openDevice() (err error) {
	if w.device == nil {
		w.device, err = cuda.Open()
	}
	return err
}

// pinnedProduct returns a product in pinned host memory, borrowed or else new.
func pinnedProduct[T dense.Scalar](t *trial, lent *operands[T]) (dense.Gemm, error) {
	if g, ok := borrow(t, lent); ok {
		return g, nil
	}
	return t.newPinnedProduct()
}

// borrow returns the operands of ours if each is one pinned array. Filling and
// pinning another set takes longer than multiplying it.
func borrow[T dense.Scalar](t *trial, o *operands[T]) (dense.Gemm, bool) {
	if o == nil || t.Case.Ranks > 1 || t.Case.IsRoutine() {
		return dense.Gemm{}, false
	}
	views, whole := o.whole()
	pageable := func(v dense.View) bool { return !t.device.Pinned(v) }
	if !whole || slices.ContainsFunc(views[:], pageable) {
		return dense.Gemm{}, false
	}
	return t.gemm(views), true
}

func (t *trial) newPinnedProduct() (dense.Gemm, error) {
	gpus := max(1, t.resources.gpus)
	g, err := t.newLocalProduct(t.Case.Share(gpus))
	if err != nil {
		return g, err
	}
	for _, v := range []dense.View{g.A, g.B, g.C} {
		if err := t.device.Pin(v); err != nil {
			return g, err
		}
		t.atEnd(func() error { return t.device.Unpin(v) })
	}
	return g, nil
}

// allocateLike allocates room on the device for g's A, B and C.
func (t *trial) allocateLike(g *dense.Gemm) (at cuda.Operands, err error) {
	at.A, err = t.allocateOnDevice(g.A)
	if err != nil {
		return at, err
	}
	at.B, err = t.allocateOnDevice(g.B)
	if err != nil {
		return at, err
	}
	at.C, err = t.allocateOnDevice(g.C)
	return at, err
}

// allocateOnDevice allocates room for an array, until the case ends.
func (t *trial) allocateOnDevice(v dense.View) (cuda.Address, error) {
	address, err := t.device.Alloc(v.Bytes())
	if err != nil {
		return 0, fmt.Errorf("the floor needs all three operands on the device: %w", err)
	}
	t.atEnd(func() error { return t.device.Free(address) })
	return address, nil
}

func (t *trial) addGPUFloor(g *dense.Gemm, at cuda.Operands) {
	add := func(part string, run func() error) {
		c := t.enter(job.Entry{Name: job.Floor, Variant: part})
		c.run = run
		c.solo = true
		c.scale = portion(t.Case.Product, part)
		t.call(c)
	}
	add(job.Upload, func() error {
		err := errors.Join(t.device.Upload(at.A, g.A), t.device.Upload(at.B, g.B))
		if g.Beta != 0 {
			err = errors.Join(err, t.device.Upload(at.C, g.C))
		}
		return err
	})
	add(job.Gemm, func() error { return t.device.Gemm(g, at) })
	add(job.Download, func() error { return t.device.Download(g.C, at.C) })
	if !t.Case.IsRoutine() {
		add(job.Duplex, func() error { return t.device.Duplex(g, at) })
	}
}

// portion returns how much a case needs of one part of its full product's floor.
func portion(p job.Product, part string) float64 {
	if !p.IsRoutine() {
		return 1
	}
	call := p.Call()
	fullResult := float64(p.M) * float64(p.N)
	switch part {
	case job.Gemm:
		return call.MultiplyAdds() / p.Volume()
	case job.Download:
		return call.Elements(indexC) / fullResult
	}
	var read float64
	for _, role := range call.Roles() {
		if role != indexC || p.Beta != 0 || call.IsInPlace() {
			read += call.Elements(role)
		}
	}
	if p.Beta == 0 {
		return read / (p.Elements() - fullResult)
	}
	return read / p.Elements()
}

// addCublasXt runs on a single rank. Its first call tries every block size.
func (t *trial) addCublasXt(e job.Entry, g *dense.Gemm, at cuda.Operands) {
	c := t.enter(e)
	c.result = t.newResult(verify.Held{indexC: oneBlock(g.C)})
	t.atEnd(t.device.CloseXt)
	var best int
	c.run = func() (err error) {
		best, err = t.bestXtBlock(g)
		return err
	}
	// Whatever follows cuBLASXt on the device is up to a third slower. So an untimed
	// upload and product follow it, and not the next entry. They leave the host's C alone.
	c.settle = func() error {
		return errors.Join(t.device.Upload(at.A, g.A), t.device.Upload(at.B, g.B), t.device.Gemm(g, at))
	}
	if t.call(c) {
		c.series.Note = fmt.Sprintf("blocks of %d, chosen in the first call", best)
		c.run = func() error { return t.device.XtGemm(g, best) }
	}
}

func (t *trial) bestXtBlock(g *dense.Gemm) (best int, err error) {
	// Short calls are repeated, since set-up and noise are a large part of them.
	const tries, enough = 3, 200 * time.Millisecond
	least := time.Duration(math.MaxInt64)
	for _, block := range xtBlocks {
		began := time.Now()
		for try := 0; try < tries && time.Since(began) < enough; try++ {
			start := time.Now()
			if err := t.device.XtGemm(g, block); err != nil {
				return 0, err
			}
			elapsed := time.Since(start)
			if elapsed < least {
				best = block
				least = elapsed
			}
		}
	}
	return best, nil
}
