package worker

import (
	"errors"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/bench/internal/scalapack"
	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/comm/mpi"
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
	whole := t.Case.Shape
	cube := whole.Share(t.Case.Ranks).Aligned(whole)
	t.addShare(job.Cube, cube)
	if t.Case.IsRoutine() { // which has no one grid
		return
	}

	grid := t.resources.grid
	brick := job.Shape{M: max(1, whole.M/grid.M), N: max(1, whole.N/grid.N), K: max(1, whole.K/grid.K)}
	// A plan that idles most ranks has a brick that is far from a share.
	workers := grid.M * grid.N * grid.K
	if brick != cube && 2*workers > t.Case.Ranks {
		t.addShare(job.Brick, brick)
	}
}

// addShare has every rank multiply its own data of one shape, all at once. The
// time is scaled to an exactly equal share.
func (t *trial) addShare(name string, share job.Shape) {
	c := t.enter(job.Entry{Name: job.Floor, Variant: name})
	library, blasErr := t.blas()
	product, memoryErr := t.newLocalProduct(share)
	err := comm.Agree(t.world, errors.Join(blasErr, memoryErr))
	if !c.ok(err) {
		return
	}
	term := &backend.Term{Gemm: product, First: true, Last: true}
	c.scale = t.Case.MultiplyAdds() / float64(t.Case.Ranks) / share.Volume()
	c.series.Note = share.String() + " on each rank"
	c.run = func() error { return library.Accumulate(term) }
	t.call(c)
}

// blas returns the local multiply that the library used, with as many threads.
func (t *trial) blas() (*cpu.BLAS, error) {
	env, err := settings.FromEnv()
	if err != nil {
		return nil, err
	}
	library := cpu.Gonum()
	if t.resources.backend != "gonum" {
		library, err = cpu.Vendor(env.BLASLib)
		if err != nil {
			return nil, err
		}
	}
	library.SetThreads(t.resources.threads)
	return library, nil
}

// addScaLAPACK times its routine on the very arrays that ours multiplies. They are nil
// if no entry of ours has block-cyclic operands in host memory.
func addScaLAPACK[T dense.Scalar](t *trial, e job.Entry, o *operands[T]) {
	before := host.PSS()
	defer t.chargePeer(before)
	c := t.enter(e)
	library, err := t.openScaLAPACK()
	if o == nil {
		err = errors.New("it needs block-cyclic operands in host memory")
	}
	if err := comm.Agree(t.world, err); err != nil {
		c.retire(job.Absent, err)
		return
	}
	grid, err := library.NewGrid(t.Case.Grid())
	err = comm.Agree(t.world, err)
	if !c.ok(err) {
		return
	}
	t.atEnd(func() error {
		beforeClosing := host.PSS()
		defer t.chargePeer(beforeClosing)
		return grid.Close()
	})
	t.resources.machine = append(t.resources.machine, "ScaLAPACK: "+quote.Path(library.Path()))
	local := t.gemm(o.local)
	c.result = o.result
	c.run = func() error { return grid.Gemm(&local, t.Case.M, t.Case.N, t.Case.K, t.block) }
	if t.Case.IsRoutine() {
		c.run = func() error { return grid.Routine(t.Case.Call(), o.local, t.block) }
	}
	t.call(c)
}

// chargePeer puts down to ScaLAPACK what the process's memory has changed by since
// it was before bytes, so that later cases do not count that as ours.
func (w *worker) chargePeer(before int64) { w.foreign += host.PSS() - before }

func (t *trial) openScaLAPACK() (*scalapack.Library, error) {
	_, isMPI := t.world.(*mpi.Comm)
	if !isMPI {
		return nil, errors.New("it needs an MPI launcher")
	}
	library, err := t.blas()
	if err != nil {
		return nil, err
	}
	pblas, err := scalapack.Open(t.scalapackPath, library.Info().Path)
	if err != nil {
		return nil, errors.New(quote.Path(err.Error())) // the loader's message has paths in it
	}
	return pblas, nil
}
