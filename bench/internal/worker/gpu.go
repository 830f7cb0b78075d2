package worker

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gocosma/gocosma/bench/internal/cuda"
	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/internal/dense"
)

// xtBlocks lists the block sizes among which cuBLASXt gets its best.
var xtBlocks = []int{8192, 4096, 2048}

// addGPUEntries adds the floor, which rank 0 measures on one GPU's share of the
// product, and cuBLASXt. Both work in pinned host memory.
func addGPUEntries[T dense.Scalar](t *trial, lent *operands[T]) {
	var host dense.Gemm
	var resident [3]cuda.Address
	err := t.alone(func() (err error) {
		var borrowed bool
		if t.device == nil {
			if t.device, err = cuda.Open(); err != nil {
				return err
			}
		}
		if host, borrowed = borrow(t, lent); !borrowed {
			if host, err = t.newPinnedProduct(); err != nil {
				return err
			}
		}
		resident, err = t.allocateLike(&host)
		return err
	})
	if err != nil {
		t.enter(job.Entry{Name: job.Floor}).ok(err)
		return
	}
	t.addGPUFloor(&host, resident)
	if e := (job.Entry{Name: job.CublasXt, Layout: job.Native}); slices.Contains(t.Entries, e) {
		t.addCublasXt(e, &host, resident)
	}
}

// borrow returns the operands of ours if each is one pinned array. Filling and
// pinning another set takes longer than multiplying it.
func borrow[T dense.Scalar](t *trial, o *operands[T]) (dense.Gemm, bool) {
	if o == nil || t.Ranks > 1 {
		return dense.Gemm{}, false
	}
	views, whole := o.whole()
	pageable := func(v dense.View) bool { return !t.device.Pinned(v) }
	return t.gemm(views), whole && !slices.ContainsFunc(views[:], pageable)
}

func (t *trial) newPinnedProduct() (dense.Gemm, error) {
	g, err := t.newLocalProduct(t.Share(max(1, t.engine.gpus)))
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
func (t *trial) allocateLike(g *dense.Gemm) (at [3]cuda.Address, err error) {
	for i, v := range []dense.View{g.A, g.B, g.C} {
		if at[i], err = t.device.Alloc(v.Bytes()); err != nil {
			return at, fmt.Errorf("the floor needs all three operands on the device: %w", err)
		}
		t.atEnd(func() error { return t.device.Free(at[i]) })
	}
	return at, nil
}

func (t *trial) addGPUFloor(g *dense.Gemm, at [3]cuda.Address) {
	add := func(part string, run func() error) {
		c := t.enter(job.Entry{Name: job.Floor, Variant: part})
		c.run, c.solo = run, true
		t.call(c)
	}
	add(job.Upload, func() error {
		err := errors.Join(t.device.Upload(at[0], g.A), t.device.Upload(at[1], g.B))
		if g.Beta != 0 {
			err = errors.Join(err, t.device.Upload(at[2], g.C))
		}
		return err
	})
	add(job.Gemm, func() error { return t.device.Gemm(g, at) })
	add(job.Download, func() error { return t.device.Download(g.C, at[2]) })
	add(job.Duplex, func() error { return t.device.Duplex(g, at) })
}

// addCublasXt runs on a single rank. Its first call tries every block size.
func (t *trial) addCublasXt(e job.Entry, g *dense.Gemm, at [3]cuda.Address) {
	c := t.enter(e)
	c.result = &result{trial: t, blocks: oneBlock(g.C)}
	t.atEnd(t.device.CloseXt)
	var best int
	c.run = func() (err error) {
		best, err = t.bestXtBlock(g)
		return err
	}
	// Whatever follows cuBLASXt on the device is up to a third slower. An untimed
	// upload and product, which leave C alone, take that instead of the next entry.
	c.settle = func() error {
		return errors.Join(t.device.Upload(at[0], g.A), t.device.Upload(at[1], g.B), t.device.Gemm(g, at))
	}
	if t.call(c) {
		c.Note = fmt.Sprintf("blocks of %d, chosen in the first call", best)
		c.run = func() error { return t.device.XtGemm(g, best) }
	}
}

func (t *trial) bestXtBlock(g *dense.Gemm) (best int, err error) {
	// Short calls are repeated, since set-up and noise are a large part of them.
	const tries, enough = 3, 200 * time.Millisecond
	least := time.Duration(math.MaxInt64)
	for _, block := range xtBlocks {
		for try, began := 0, time.Now(); try < tries && time.Since(began) < enough; try++ {
			start := time.Now()
			if err := t.device.XtGemm(g, block); err != nil {
				return 0, err
			}
			if elapsed := time.Since(start); elapsed < least {
				best, least = block, elapsed
			}
		}
	}
	return best, nil
}
