package matrix

import (
	"fmt"
	"slices"

	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/layout"
)

// Distribution checks a user's layout against a number of ranks, and translates it
// into the form that the planner knows. No later stage sees the layout itself.
func Distribution(l layout.Layout, ranks int) (*dist.Distribution, error) {
	if err := layout.Check(l, ranks); err != nil {
		return nil, err
	}
	switch l := l.(type) {
	case layout.BlockCyclic:
		return blockCyclic(l), nil
	case *layout.BlockCyclic:
		return blockCyclic(*l), nil
	case layout.Grid:
		return grid(l), nil
	case *layout.Grid:
		return grid(*l), nil
	}
	return nil, fmt.Errorf("a %T has no translation into a distribution", l)
}

func blockCyclic(l layout.BlockCyclic) *dist.Distribution {
	rows := dist.Cyclic(dist.Cycle{Len: l.Rows, Coords: l.GridRows, First: l.FirstRows, Block: l.BlockRows, Source: l.SourceRow})
	cols := dist.Cyclic(dist.Cycle{Len: l.Cols, Coords: l.GridCols, First: l.FirstCols, Block: l.BlockCols, Source: l.SourceCol})
	if l.Ranks != nil {
		return dist.New(rows, cols, slices.Clone(l.Ranks))
	}
	owners := make([]int, l.GridRows*l.GridCols)
	for position := range owners {
		owners[position] = position
	}
	return dist.New(rows, cols, owners)
}

func grid(l layout.Grid) *dist.Distribution {
	rows := dist.Contiguous(slices.Clone(l.RowSplits))
	cols := dist.Contiguous(slices.Clone(l.ColSplits))
	return dist.New(rows, cols, slices.Clone(l.Owners))
}
