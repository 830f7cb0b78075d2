package cosma

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/wire"
)

// The blocks of a result must not overlap each other, as they do if a caller cuts
// them from one array and forgets its Stride.

// blockAddress is where a rank has the part of a block that lies in a view.
type blockAddress struct {
	Block              engine.Cell // in the layout's terms
	Rank               int
	Start              uintptr
	Rows, Cols, Stride int
}

func (v view) ownAddresses() (blocks []blockAddress) {
	stored := v.asStored()
	for _, cell := range v.byAddress {
		part := stored.Part(cell, v.cells[v.stored.Index(cell)])
		if v.order == rowMajor {
			cell = engine.Cell{Row: cell.Col, Col: cell.Row}
		}
		if !part.Empty() {
			blocks = append(blocks, blockAddress{Block: cell, Rank: v.ctx.Rank(), Start: uintptr(part.Ptr), Rows: part.Rows, Cols: part.Cols, Stride: part.Stride})
		}
	}
	return blocks
}

// findOverlap returns an error if two blocks have an element in common.
func findOverlap(kind dense.Kind, blocks []blockAddress) error {
	shape := func(b blockAddress) dense.View {
		return dense.View{Rows: b.Rows, Cols: b.Cols, Stride: b.Stride, Kind: kind}
	}
	slices.SortStableFunc(blocks, func(a, b blockAddress) int { return cmp.Compare(a.Start, b.Start) })
	for i, a := range blocks {
		end := a.Start + uintptr(shape(a).Span()*kind.Size())
		for _, b := range blocks[i+1:] {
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

func overlapError(a, b blockAddress) error {
	if a.Block == b.Block {
		return fmt.Errorf("the copies of block (%d, %d) on ranks %d and %d overlap in memory: give each rank an array of its own",
			a.Block.Row, a.Block.Col, a.Rank, b.Rank)
	}
	return fmt.Errorf("blocks (%d, %d) and (%d, %d) overlap in memory: blocks that are cut from one array need its Stride",
		a.Block.Row, a.Block.Col, b.Block.Row, b.Block.Col)
}

// checkDistinct looks for overlap in the whole matrix, which settles it for all
// later calls. If there is any, it counts only within the view.
func (v view) checkDistinct(settled *bool, find func(view) error) error {
	whole := newView(v.storage, v.operand.Dist, v.operand.OnDevice)
	*settled = find(whole) == nil
	if *settled {
		return nil
	}
	return find(v)
}

// checkOwnBlocks compares this rank's blocks of a result.
func (v view) checkOwnBlocks() error {
	if v.distinctOnRank || !v.id.wrapped || len(v.byAddress) < 2 {
		return nil
	}
	return v.checkDistinct(&v.distinctOnRank, func(w view) error { return findOverlap(w.kind, w.ownAddresses()) })
}

// checkAllBlocks compares the blocks of goroutine ranks, which alone can share an
// array. It is collective, unless all ranks have settled it.
func (c *Context) checkAllBlocks(x *call, unanimous bool) error {
	v := x.c
	isSettled := unanimous && (v.distinctOnAll || !v.id.wrapped)
	if isSettled || c.Size() == 1 || !c.conn.Info().InProcess {
		return nil
	}
	return v.checkDistinct(&v.distinctOnAll, func(w view) error {
		overlap, err := wire.Summarize(c.conn, x.step, w.ownAddresses(), func(all [][]blockAddress) error {
			return findOverlap(w.kind, slices.Concat(all...))
		})
		return cmp.Or(err, overlap)
	})
}
