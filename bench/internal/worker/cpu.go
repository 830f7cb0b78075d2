package worker

import (
	"errors"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/bench/internal/scalapack"
	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/backend/cpu"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/quote"
	"github.com/gocosma/gocosma/internal/settings"
)

// addCPUFloor adds the two shapes of an equal share of the arithmetic that may
// suit the BLAS best: the most cube-like, and the brick of the plan's own grid.
func (t *trial) addCPUFloor() {
	cube, grid := t.Share(t.Ranks).Aligned(t.Shape), t.engine.grid
	brick := job.Shape{M: max(1, t.M/grid.M), N: max(1, t.N/grid.N), K: max(1, t.K/grid.K)}
	t.addShare(job.Cube, cube)
	// A plan that idles most ranks has a brick that is far from a share.
	if brick != cube && 2*grid.M*grid.N*grid.K > t.Ranks {
		t.addShare(job.Brick, brick)
	}
}

// addShare has every rank multiply its own data of one shape, all at once. The
// time is scaled to an exactly equal share.
func (t *trial) addShare(name string, share job.Shape) {
	c := t.enter(job.Entry{Name: job.Floor, Variant: name})
	library, noBLAS := t.blas()
	product, noMemory := t.newLocalProduct(share)
	if !c.ok(t.conn.Check("floor", errors.Join(noBLAS, noMemory))) {
		return
	}
	panel := &backend.Panel{Gemm: product, First: true, Last: true}
	c.scale = t.Volume() / float64(t.Ranks) / share.Volume()
	c.Note, c.run = share.String()+" on each rank", func() error { return library.Accumulate(panel) }
	t.call(c)
}

// blas returns the local multiply that the library used, with as many threads.
func (t *trial) blas() (library *cpu.BLAS, err error) {
	s, err := settings.FromEnv()
	if library = cpu.Gonum(); err == nil && t.engine.backend != "gonum" {
		library, err = cpu.Vendor(s.BLASLib)
	}
	if err == nil {
		library.SetThreads(t.engine.threads)
	}
	return library, err
}

// addScaLAPACK times p?gemm on the very arrays that ours multiplies.
func addScaLAPACK[T dense.Scalar](t *trial, e job.Entry, o *operands[T]) {
	defer t.chargePeer(host.PSS())
	c := t.enter(e)
	library, err := t.openScaLAPACK()
	if o == nil {
		err = errors.New("it needs block-cyclic operands in host memory")
	}
	if err := t.conn.Check("ScaLAPACK", err); err != nil {
		c.Status, c.Note = job.Absent, err.Error()
		return
	}
	grid, err := library.NewGrid(t.Grid())
	if !c.ok(t.conn.Check("BLACS", err)) {
		return
	}
	t.atEnd(func() error {
		defer t.chargePeer(host.PSS())
		return grid.Close()
	})
	t.engine.machine = append(t.engine.machine, "ScaLAPACK: "+quote.Path(library.Path()))
	local := t.gemm(o.local)
	c.result, c.run = o.result, func() error { return grid.Gemm(&local, t.M, t.N, t.K, t.Block) }
	t.call(c)
}

// chargePeer keeps the memory gained or lost since before out of our later figures.
func (w *worker) chargePeer(before int64) { w.foreign += host.PSS() - before }

func (t *trial) openScaLAPACK() (*scalapack.Library, error) {
	if t.conn.Info().InProcess {
		return nil, errors.New("it needs an MPI launcher")
	}
	library, err := t.blas()
	if err != nil {
		return nil, err
	}
	pblas, err := scalapack.Open(string(t.ScaLAPACK), library.Info().Path)
	if err != nil {
		return nil, errors.New(quote.Path(err.Error())) // the loader's message has paths in it
	}
	return pblas, nil
}
