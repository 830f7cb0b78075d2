package routine

import (
	"math"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/backend/cpu"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/run"
	"github.com/gocosma/gocosma/internal/matrix"
)

// A share is one worker's part of a lower triangle. The rows are cut into slabs of
// about one height, and each slab into shares of one area. For nine workers:
//
//	0
//	0 0
//	1 2 3
//	1 2 3 3
//	4 5 6 7 8
//	4 5 6 7 8 8
type share struct {
	// cols ends before the slab's block on the diagonal.
	rows, cols dist.Span
	// hasDiagonal is set if the triangle of that block belongs to the share too.
	hasDiagonal bool
}

// shareOf cuts slabs off the bottom of the triangle until it finds the worker's.
func shareOf(order, workers, worker int) share {
	// The worker's slab is that of the workers from first to end-1.
	first, end := workers, workers
	for first > worker {
		first, end = workersAbove(first), first
	}
	// The first workers have a triangle of their own, whose area goes with their number.
	orderFor := func(some int) int { return int(float64(order) * math.Sqrt(float64(some)/float64(workers))) }
	top := orderFor(first)
	height := orderFor(end) - top
	shares, place := end-first, worker-first

	meanWidth := top + height/2 // of the slab's rows, up to the diagonal
	left := min(top, dist.EvenSplit(meanWidth, shares, place))
	right := min(top, dist.EvenSplit(meanWidth, shares, place+1))
	return share{
		rows:        dist.Span{Start: top, Len: height},
		cols:        dist.Span{Start: left, Len: right - left},
		hasDiagonal: place == shares-1,
	}
}

// workersAbove returns how many workers are left once the lowest slab has been cut off
// their triangle. It is the highest slab whose block on the diagonal fits in one share.
// Such a block's order is 1/√workers of the triangle's.
func workersAbove(workers int) int {
	side := math.Sqrt(float64(workers)) - 1
	return int(math.Ceil(side * side))
}

// A dealtTriangle is the step in which the CPUs of the only node compute a triangle
// of alpha·A·Aᵀ, a share each. Both matrices are arrays in shared memory.
type dealtTriangle struct {
	a, product matrix.View
	triangle   dense.Triangle
	blas       *cpu.BLAS
}

// dealTriangle adds that step, after one that copies A as it is stored.
func (u *update) dealTriangle(a, product matrix.View) {
	op := dense.NoTrans
	if a.AsStored().Op.Transposes() {
		op = u.mirrorOp()
	}
	n, k := a.Operand.Dims()
	shared := u.newScratch(input, u.oneArray(n, k, op), false).Apply(op)
	u.copy(dense.Full, a, shared)
	u.steps = append(u.steps, &dealtTriangle{a: shared, product: product, triangle: u.triangle})
}

func (*dealtTriangle) plan(*Program) error { return nil }

func (d *dealtTriangle) reserve(p *Program) (err error) {
	d.blas, err = p.composer.backends.CPU(p.asked.Kind)
	if err == nil {
		err = d.blas.Reserve(nil)
	}
	return p.composer.rank.Conn.Check("reserving memory", err)
}

func (d *dealtTriangle) run(p *Program) (run.Stats, error) {
	op := d.a.AsStored().Op
	a := arrayOf(d.a)
	whole := dense.Gemm{Alpha: p.asked.Alpha, OpA: op, A: a, OpB: op ^ p.mirrorOp(), B: a, C: arrayOf(d.product)}
	n, _, k := whole.Dims()
	rank := p.composer.rank
	own := shareOf(n, rank.Machine.Ranks(), rank.Number)
	rows, cols := own.rows, own.cols
	if d.triangle == dense.Upper {
		rows, cols = cols, rows
	}
	return p.compute(func() (err error) {
		if rows.Len > 0 && cols.Len > 0 {
			err = d.blas.Accumulate(&backend.Term{Gemm: whole.Sub(rows.Start, cols.Start, 0, rows.Len, cols.Len, k)})
		}
		slab := own.rows
		if err == nil && own.hasDiagonal && slab.Len > 0 {
			err = d.blas.MultiplyTriangle(whole.Sub(slab.Start, slab.Start, 0, slab.Len, slab.Len, k), d.triangle)
		}
		return err
	})
}
