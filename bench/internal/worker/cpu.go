package worker

import (
	"errors"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/bench/internal/scalapack"
	"github.com/gocosma/gocosma/internal/blas"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/settings"
)

// addCPUFloor has every rank multiply an equal share of the arithmetic on its
// own data, all at once.
func (t *trial) addCPUFloor() {
	c, share := t.enter(job.Entry{Name: job.Floor}), t.Share(t.Ranks)
	cpu, noBLAS := t.blas()
	product, noMemory := t.newLocalProduct(share)
	if !c.ok(t.conn.Check("floor", errors.Join(noBLAS, noMemory))) {
		return
	}
	panel := &blas.Panel{Gemm: product, First: true, Last: true}
	c.Note, c.run = share.String()+" on each rank", func() error { return cpu.Accumulate(panel) }
	t.call(c)
}

// blas returns the local multiply that the library used, with as many threads.
func (t *trial) blas() (cpu *blas.CPU, err error) {
	s, err := settings.FromEnv()
	if cpu = blas.Gonum(); err == nil && t.engine.backend != "gonum" {
		cpu, err = blas.Vendor(s.BLASLib)
	}
	if err == nil {
		cpu.SetThreads(t.engine.threads)
	}
	return cpu, err
}

// addScaLAPACK times p?gemm on the very arrays that ours multiplies.
func addScaLAPACK[T dense.Scalar](t *trial, e job.Entry, o *operands[T]) {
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
	t.atEnd(grid.Close)
	t.engine.machine = append(t.engine.machine, "ScaLAPACK: "+library.Path())
	local := t.gemm(o.local)
	c.result, c.run = o.result, func() error { return grid.Gemm(&local, t.M, t.N, t.K, t.Block) }
	t.call(c)
}

func (t *trial) openScaLAPACK() (*scalapack.Library, error) {
	if t.conn.Info().InProcess {
		return nil, errors.New("it needs an MPI launcher")
	}
	cpu, err := t.blas()
	if err != nil {
		return nil, err
	}
	return scalapack.Open(t.ScaLAPACK, cpu.Info().Path)
}
