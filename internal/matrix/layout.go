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
	switch l := dereferenced(l).(type) {
	case layout.BlockCyclic:
		return blockCyclic(l), nil
	case layout.Grid:
		return grid(l), nil
	}
	return nil, fmt.Errorf("a %T has no translation into a distribution", l)
}

// dereferenced returns the layout that l points to, or else l.
func dereferenced(l layout.Layout) layout.Layout {
	switch pointer := l.(type) {
	case *layout.BlockCyclic:
		if pointer != nil {
			return *pointer
		}
	case *layout.Grid:
		if pointer != nil {
			return *pointer
		}
	}
	return l
}

func blockCyclic(l layout.BlockCyclic) *dist.Distribution {
	if l.Ranks != nil {
		return dealt(l, slices.Clone(l.Ranks))
	}
	return dealt(l, inOrder(l.GridRows*l.GridCols))
}

// dealt returns a layout's distribution over a table of owners, which it keeps.
func dealt(l layout.BlockCyclic, owners []int) *dist.Distribution {
	rows := dist.Cyclic(dist.Cycle{Len: l.Rows, Coords: l.GridRows, First: l.FirstRows, Block: l.BlockRows, Source: l.SourceRow})
	cols := dist.Cyclic(dist.Cycle{Len: l.Cols, Coords: l.GridCols, First: l.FirstCols, Block: l.BlockCols, Source: l.SourceCol})
	return dist.New(rows, cols, owners)
}

// inOrder returns the first ranks.
func inOrder(count int) []int {
	ranks := make([]int, count)
	for i := range ranks {
		ranks[i] = i
	}
	return ranks
}

func grid(l layout.Grid) *dist.Distribution {
	rows := dist.Contiguous(slices.Clone(l.RowSplits))
	cols := dist.Contiguous(slices.Clone(l.ColSplits))
	return dist.New(rows, cols, slices.Clone(l.Owners))
}
