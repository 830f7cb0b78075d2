package matrix

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
)

// Overlaps reports whether two views have an element in common: anywhere if they
// are of one matrix, and otherwise in this rank's memory.
func (v View) Overlaps(w View) bool {
	a, b := v.AsStored(), w.AsStored()
	if v.Storage == w.Storage {
		shareRows := max(a.Row, b.Row) < min(a.Row+a.Rows, b.Row+b.Rows)
		shareCols := max(a.Col, b.Col) < min(a.Col+a.Cols, b.Col+b.Cols)
		return shareRows && shareCols
	}
	// Sweep both lists of cells by rising address.
	others := w.Storage.byAddress
	for _, cell := range v.Storage.byAddress {
		for len(others) > 0 && w.Storage.end(others[0]) <= v.Storage.start(cell) {
			others = others[1:]
		}
		for _, other := range others {
			if w.Storage.start(other) >= v.Storage.end(cell) {
				break
			}
			if a.Part(cell, v.Storage.array(cell)).Overlaps(b.Part(other, w.Storage.array(other))) {
				return true
			}
		}
	}
	return false
}

// Address is where a rank has the part of a cell that lies in a view.
type Address struct {
	Cell               dist.Cell // in the layout's terms
	Rank               int
	Start              uintptr
	Rows, Cols, Stride int
}

// Addresses returns where this rank's cells of the view lie.
func (v View) Addresses() (addresses []Address) {
	s := v.Storage
	stored := v.AsStored()
	for _, cell := range s.byAddress {
		part := stored.Part(cell, s.array(cell))
		if part.Empty() {
			continue
		}
		if s.Order == RowMajor {
			cell = cell.Transposed()
		}
		addresses = append(addresses, Address{
			Cell:  cell,
			Rank:  s.registry.rank.Number,
			Start: uintptr(part.Ptr),
			Rows:  part.Rows, Cols: part.Cols, Stride: part.Stride,
		})
	}
	return addresses
}

// FindOverlap returns an error if two cells have an element in common, as they do
// if a caller cuts them from one array and forgets its Stride.
func FindOverlap(kind dense.Kind, addresses []Address) error {
	shape := func(a Address) dense.View {
		return dense.View{Rows: a.Rows, Cols: a.Cols, Stride: a.Stride, Kind: kind}
	}
	slices.SortStableFunc(addresses, func(a, b Address) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Rank, b.Rank))
	})
	for i, a := range addresses {
		end := a.Start + uintptr(shape(a).Span()*kind.Size())
		for _, b := range addresses[i+1:] {
			if b.Start >= end {
				break
			}
			if shape(b).OverlapsAt(int(b.Start-a.Start), shape(a)) {
				return overlapError(a, b)
			}
		}
	}
	return nil
}

func overlapError(a, b Address) error {
	if a.Cell == b.Cell {
		return fmt.Errorf("the copies of block (%d, %d) on ranks %d and %d overlap in memory: give each rank an array of its own",
			a.Cell.Row, a.Cell.Col, a.Rank, b.Rank)
	}
	return fmt.Errorf("blocks (%d, %d) and (%d, %d) overlap in memory: blocks that are cut from one array need its Stride",
		a.Cell.Row, a.Cell.Col, b.Cell.Row, b.Cell.Col)
}
