package deal

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/mem"
)

// Grid is a layout.Grid.
type Grid struct{ RowSplits, ColSplits, Owners []int }

// Distribution checks l against a number of ranks, and describes it.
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
	if err := cmp.Or(mem.CheckSize(rows.Len, cols.Len), checkOwners(l.Owners, ranks)); err != nil {
		return nil, err
	}
	return engine.NewDistribution(rows, cols, slices.Clone(l.Owners), nil), nil
}
