package matrix

import (
	"cmp"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/wire"
)

// Total returns a quantity of all elements of a view, with the same bits on all ranks.
// It is collective.
func (v View) Total(activity string, q dense.Quantity) (dense.Total, error) {
	return totalOf(activity, q, v, v)
}

// Dot returns the total of the products of two views that [View.LiesLike] each other.
// It is collective.
func Dot(activity string, a, b View) (dense.Total, error) {
	return totalOf(activity, dense.Products, a, b)
}

func totalOf(activity string, q dense.Quantity, a, b View) (dense.Total, error) {
	r := a.Storage.registry
	var own dense.Total
	var failure error
	for _, p := range a.parts(FirstCopy) {
		t := dense.Totalling{Quantity: q, A: p.Columns, B: b.partAt(p.cell).Columns}
		if isBetterByRows(t.A) {
			t.A = t.A.Transposed()
			t.B = t.B.Transposed()
		}
		_, cols := t.A.Dims()
		totals := make([]dense.Total, cols)
		failure = cmp.Or(failure, r.addTotals(t, totals))
		for j := range totals {
			own.Merge(&totals[j])
		}
	}
	return r.overRanks(activity, own, failure)
}

// isBetterByRows reports whether all elements are totalled sooner row by row. That is best
// done along memory, unless it gives very many totals of a few elements each.
func isBetterByRows(c dense.Columns) bool {
	alongMemory := c.Array.Cols <= 16*c.Array.Rows
	return alongMemory == c.Op.Transposes()
}

// addTotals is [dense.Totalling.AddTo], on the host or on the GPU.
func (r *Registry) addTotals(t dense.Totalling, totals []dense.Total) error {
	if t.A.Array.OnDevice {
		gpu, _ := r.backends.GPU() // it holds the array, and so is open
		return gpu.AddTotals(t, totals)
	}
	r.onThreads(t.A, func(from, to int) {
		rows, _ := t.A.Dims()
		t.Sub(0, from, rows, to-from).AddTo(totals[from:to])
	})
	return nil
}

// overRanks merges the totals of all ranks, unless one has failed. It is collective.
func (r *Registry) overRanks(activity string, own dense.Total, failure error) (dense.Total, error) {
	if err := r.rank.Conn.Check(activity, failure); err != nil {
		return dense.Total{}, err
	}
	merge := func(a, b dense.Total) dense.Total {
		a.Merge(&b)
		return a
	}
	return wire.Combine(r.rank.Conn, activity, own, merge, unchanged)
}

func unchanged[V any](value V) V { return value }
