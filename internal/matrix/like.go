package matrix

import (
	"errors"
	"slices"

	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/machine/resource"
	"github.com/gocosma/gocosma/layout"
)

// Layout returns the layout that puts each element of the view on the ranks that have it now.
// It is the inverse of [Distribution].
func (v View) Layout() layout.Layout {
	d := v.Operand.Dist
	if v.Operand.Op.Transposes() {
		d = d.Transposed()
	}
	var owners []int
	for _, owner := range d.All() {
		owners = append(owners, owner)
	}
	rows, cols := v.Operand.Ranges()
	down, isCyclic := rows.AsCycle()
	if !isCyclic {
		return layout.Grid{RowSplits: rows.AsSplits(), ColSplits: cols.AsSplits(), Owners: owners}
	}
	along, _ := cols.AsCycle() // no layout has one axis of each sort
	if slices.Equal(owners, inOrder(len(owners))) {
		owners = nil
	}
	return layout.BlockCyclic{
		Rows: down.Len, Cols: along.Len,
		BlockRows: down.Block, BlockCols: along.Block,
		FirstRows: down.First, FirstCols: along.First,
		GridRows: down.Coords, GridCols: along.Coords,
		SourceRow: down.Source, SourceCol: along.Source,
		Ranks: owners,
	}
}

// alone returns the view as the whole of a matrix of its own, in private memory.
func (v View) alone() dist.Operand {
	d, _ := Distribution(v.Layout(), v.Storage.registry.rank.Machine.Ranks()) // it is part of a valid one
	whole := dist.Whole(d)
	whole.OnDevice = v.Operand.OnDevice
	return whole
}

// LiesLike reports whether two views have the same layout and place.
func (v View) LiesLike(w View) bool { return v.alone().Key() == w.alone().Key() }

// LargestShare returns the most elements of the view that any rank holds.
func (v View) LargestShare() (most int) {
	byRank := map[int]int{}
	for cell, owner := range v.Operand.Dist.All() {
		byRank[owner] += v.Operand.Elements(cell)
		most = max(most, byRank[owner])
	}
	return most
}

// AllocateLike returns a matrix of zeros that lies like a view. If that is one of a plan's
// own matrices, the plan takes the new one for its own too. It is collective.
func (r *Registry) AllocateLike(v View) (View, error) {
	isWhole := v.Operand == v.Whole().Operand
	if isWhole && v.Operand.Dist.IsShared && r.rank.Machine.Topology.Sharing {
		like, err := r.allocate(v.Storage.Kind, v.Operand, v.Storage.served)
		if !errors.Is(err, resource.ErrSharingStopped) {
			return like, err
		}
	}
	return r.Allocate(v.Storage.Kind, v.alone())
}
