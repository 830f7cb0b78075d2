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
	err := cmp.Or(checkSplits("RowSplits", l.RowSplits), checkSplits("ColSplits", l.ColSplits))
	if err != nil {
		return nil, err
	}
	rows := engine.SplitAxis(slices.Clone(l.RowSplits))
	cols := engine.SplitAxis(slices.Clone(l.ColSplits))
	if len(l.Owners) != rows.Classes*cols.Classes {
		return nil, fmt.Errorf("%d×%d blocks need %d owners, not %d", rows.Classes, cols.Classes, rows.Classes*cols.Classes, len(l.Owners))
	}
	err = cmp.Or(mem.CheckSize(rows.Len, cols.Len), checkOwners("Owners", l.Owners, ranks))
	if err != nil {
		return nil, err
	}
	return engine.NewDistribution(rows, cols, slices.Clone(l.Owners), nil), nil
}

// checkSplits names the first fault in the field with the given name.
func checkSplits(field string, splits []int) error {
	const rule = "the splits must rise from 0 to the matrix's size"
	if len(splits) < 2 {
		return fmt.Errorf("%s, but %s has fewer than 2 entries", rule, field)
	}
	if splits[0] != 0 {
		return fmt.Errorf("%s, but %s[0] is %d", rule, field, splits[0])
	}
	for i := 1; i < len(splits); i++ {
		if splits[i] < splits[i-1] {
			return fmt.Errorf("%s, but %s[%d] is %d, after %d", rule, field, i, splits[i], splits[i-1])
		}
	}
	return nil
}
