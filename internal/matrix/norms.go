package matrix

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/wire"
	"github.com/gocosma/gocosma/layout"
)

// A vectorNorm is a norm of a column, and how to get it from those of its pieces.
type vectorNorm struct {
	quantity dense.Quantity
	of       func(dense.WideSum) float64
	join     func(x, y float64) float64
}

var (
	oneNorm = vectorNorm{quantity: dense.Magnitudes, of: dense.WideSum.Value, join: func(x, y float64) float64 { return x + y }}
	twoNorm = vectorNorm{quantity: dense.Squares, of: dense.WideSum.Sqrt, join: dense.Hypot}
)

func (n vectorNorm) joinAll(into, from []float64) []float64 {
	for j := range into {
		into[j] = n.join(into[j], from[j])
	}
	return into
}

// MaxColumnSum returns the 1-norm of a view, with the same bits on all ranks. It is collective.
func (v View) MaxColumnSum(activity string) (float64, error) {
	var own dense.Total
	failure := v.visitColumnNorms(activity, oneNorm, func(_ int, norms []float64) {
		own.Largest = max(own.Largest, slices.Max(norms))
	})
	all, err := v.Storage.registry.overRanks(activity, own, failure)
	return all.Largest, err
}

// ColumnNorms returns the 2-norm of each column of a view, with the same bits on all
// ranks. It is collective.
func (v View) ColumnNorms(activity string) ([]float64, error) {
	r := v.Storage.registry
	conn := r.rank.Conn
	_, cols := v.Operand.Dims()
	onEveryRank := blockCyclic(layout.Replicate(cols, 1, conn.Size()))
	if err := conn.Check(activity, r.checkRoom(dense.Float64, onEveryRank)); err != nil {
		return nil, err
	}

	type piece struct {
		First int
		Norms []float64
	}
	var own []piece
	failure := v.visitColumnNorms(activity, twoNorm, func(first int, norms []float64) {
		own = append(own, piece{First: first, Norms: norms})
	})
	if err := conn.Check(activity, failure); err != nil {
		return nil, err
	}
	collect := func(a, b []piece) []piece { return append(a, b...) }
	shared, err := wire.Combine(conn, activity, own, collect, func(pieces []piece) []float64 {
		all := make([]float64, cols)
		for _, p := range pieces {
			copy(all[p.First:], p.Norms)
		}
		return all
	})
	return slices.Clone(shared), err // goroutine ranks have all got the same slice
}

// visitColumnNorms shows visit the norms of some consecutive columns at a time, so that each
// column that has elements is seen on one rank. Only ranks that share a column talk to each
// other. It is collective, but its error may be this rank's alone.
func (v View) visitColumnNorms(activity string, n vectorNorm, visit func(first int, norms []float64)) (failure error) {
	r := v.Storage.registry
	rows, cols := v.Operand.Ranges()
	var totals []dense.Total    // of a batch
	partsAt := map[int][]part{} // by column coordinate
	for _, p := range v.parts(FirstCopy) {
		partsAt[p.cell.Col] = append(partsAt[p.cell.Col], p)
	}
	// All ranks take the coordinates in one order, so none waits for another in a circle.
	for _, coord := range slices.Sorted(maps.Keys(partsAt)) {
		var holders []int
		for _, row := range rows.Coords() {
			holders = append(holders, v.firstOwner(dist.Cell{Row: row, Col: coord}))
		}
		slices.Sort(holders)
		holders = slices.Compact(holders)

		for b := range batches(cols, coord, longestBatch) {
			totals = append(totals[:0], make([]dense.Total, b.Len)...)
			own, err := r.normsOfPieces(n, partsAt[coord], b.Span, totals)
			failure = cmp.Or(failure, err) // the others still need this rank
			norms, err := wire.CombineAmong(r.rank.Conn, activity, holders, own, n.joinAll, unchanged)
			if err != nil {
				return err
			}
			if r.rank.Number != holders[0] {
				continue
			}
			for _, run := range b.runs {
				visit(run.Src, norms[run.Dst:][:run.Len])
			}
		}
	}
	return failure
}

// normsOfPieces returns the norms of some columns of parts that lie above each other.
// It works in totals, which has a zero for each.
func (r *Registry) normsOfPieces(n vectorNorm, parts []part, cols dist.Span, totals []dense.Total) (norms []float64, err error) {
	for _, p := range parts {
		height, _ := p.Dims()
		columns := p.Sub(0, cols.Start, height, cols.Len)
		err = cmp.Or(err, r.addTotals(dense.Totalling{Quantity: n.quantity, A: columns, B: columns}, totals))
	}
	norms = make([]float64, cols.Len)
	for j := range norms {
		norms[j] = n.of(totals[j].Real)
	}
	return norms, err
}
