package layout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gocosma/gocosma/internal/engine"
)

// Grid cuts a matrix at any rows and columns, and gives each block to any rank.
// A rank keeps each of its blocks in an array of its own. Blocks may be empty,
// but there is at least one.
type Grid struct {
	// RowSplits and ColSplits rise from 0 to the matrix's size. Block (r, c) has
	// the rows from RowSplits[r] up to RowSplits[r+1], and likewise the columns.
	RowSplits, ColSplits []int
	// Owners holds the blocks' ranks, row by row.
	Owners []int
}

// RowSlabs gives rank r the next heights[r] whole rows.
func RowSlabs(cols int, heights ...int) Grid {
	splits, owners := slabs(heights)
	return Grid{splits, []int{0, cols}, owners}
}

// ColSlabs gives rank r the next widths[r] whole columns.
func ColSlabs(rows int, widths ...int) Grid {
	splits, owners := slabs(widths)
	return Grid{[]int{0, rows}, splits, owners}
}

func slabs(sizes []int) (splits, owners []int) {
	splits = []int{0}
	for rank, size := range sizes {
		splits, owners = append(splits, splits[rank]+size), append(owners, rank)
	}
	return splits, owners
}

// Single gives the whole matrix to one rank.
func Single(rows, cols, rank int) Grid { return Grid{[]int{0, rows}, []int{0, cols}, []int{rank}} }

// Distribution implements [Layout].
func (l Grid) Distribution(ranks int) (*engine.Distribution, error) {
	for _, splits := range [][]int{l.RowSplits, l.ColSplits} {
		if len(splits) < 2 || splits[0] != 0 || !slices.IsSorted(splits) {
			return nil, fmt.Errorf("the splits %v must rise from 0 to the matrix's size", splits)
		}
	}
	rows, cols := engine.SplitAxis(slices.Clone(l.RowSplits)), engine.SplitAxis(slices.Clone(l.ColSplits))
	if len(l.Owners) != rows.Classes*cols.Classes {
		return nil, fmt.Errorf("%d×%d blocks need %d owners, not %d", rows.Classes, cols.Classes, rows.Classes*cols.Classes, len(l.Owners))
	}
	if err := cmp.Or(checkSize(rows.Len, cols.Len), checkOwners(l.Owners, ranks)); err != nil {
		return nil, err
	}
	return engine.NewDistribution(rows, cols, slices.Clone(l.Owners), nil), nil
}
