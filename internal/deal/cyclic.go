package deal

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/mem"
)

// Replicated is the source of a dimension that every row or column of the grid holds.
const Replicated = -1

// BlockCyclic is a layout.BlockCyclic.
type BlockCyclic struct {
	Rows, Cols, BlockRows, BlockCols, FirstRows, FirstCols int
	GridRows, GridCols, SourceRow, SourceCol               int
	Ranks                                                  []int
}

// LocalDims returns the size of a rank's array, or 0×0 if it has none.
func (l BlockCyclic) LocalDims(rank int) (rows, cols int) {
	position := rank
	if l.Ranks != nil {
		position = slices.Index(l.Ranks, rank)
	}
	down, along, err := l.axes()
	if err != nil || position < 0 || position/l.GridCols >= l.GridRows {
		return 0, 0
	}
	return down.Size(position / l.GridCols / down.Copies), along.Size(position % l.GridCols / along.Copies)
}

// Distribution checks l against a number of ranks, and describes it.
func (l BlockCyclic) Distribution(ranks int) (*engine.Distribution, error) {
	rows, cols, err := l.axes()
	if err != nil {
		return nil, err
	}
	if l.GridRows > ranks/l.GridCols {
		return nil, fmt.Errorf("a %d×%d grid needs more than the %d ranks that there are", l.GridRows, l.GridCols, ranks)
	}
	owners, err := l.owners(ranks)
	if err != nil {
		return nil, err
	}
	return engine.NewDistribution(rows, cols, owners, nil), nil
}

// owners returns the rank at each position of the grid, row by row.
func (l BlockCyclic) owners(ranks int) ([]int, error) {
	positions := l.GridRows * l.GridCols
	if l.Ranks == nil {
		owners := make([]int, positions)
		for i := range owners {
			owners[i] = i
		}
		return owners, nil
	}
	const rule = "a %d×%d grid needs %d different ranks"
	if len(l.Ranks) != positions {
		return nil, fmt.Errorf(rule+", but Ranks has %d", l.GridRows, l.GridCols, positions, len(l.Ranks))
	}
	err := checkOwners("Ranks", l.Ranks, ranks)
	if err != nil {
		return nil, err
	}
	seen := make([]bool, ranks)
	for i, rank := range l.Ranks {
		if seen[rank] {
			earlier := slices.Index(l.Ranks, rank)
			return nil, fmt.Errorf(rule+", but Ranks[%d] and Ranks[%d] are both %d", l.GridRows, l.GridCols, positions, earlier, i, rank)
		}
		seen[rank] = true
	}
	return slices.Clone(l.Ranks), nil
}

func (l BlockCyclic) axes() (rows, cols engine.Axis, err error) {
	switch err = mem.CheckSize(l.Rows, l.Cols); {
	case err != nil:
	case l.BlockRows < 1 || l.BlockCols < 1:
		err = fmt.Errorf("blocks cannot be %d×%d", l.BlockRows, l.BlockCols)
	case l.FirstRows < 0 || l.FirstCols < 0:
		err = fmt.Errorf("the first block cannot be %d×%d", l.FirstRows, l.FirstCols)
	case l.GridRows < 1 || l.GridCols < 1:
		err = fmt.Errorf("a grid cannot be %d×%d", l.GridRows, l.GridCols)
	case min(l.SourceRow, l.SourceCol) < Replicated || l.SourceRow >= l.GridRows || l.SourceCol >= l.GridCols:
		err = fmt.Errorf("the source (%d, %d) is outside the %d×%d grid", l.SourceRow, l.SourceCol, l.GridRows, l.GridCols)
	}
	return cyclicAxis(l.Rows, l.BlockRows, l.FirstRows, l.GridRows, l.SourceRow),
		cyclicAxis(l.Cols, l.BlockCols, l.FirstCols, l.GridCols, l.SourceCol), err
}

func cyclicAxis(n, block, first, grid, source int) engine.Axis {
	a := engine.Axis{Len: n, Classes: grid, First: min(cmp.Or(first, block), n+1), Block: min(block, n+1), Source: source, Copies: 1}
	if source == Replicated {
		a.Classes, a.Source, a.Copies = 1, 0, grid
	}
	return a
}
