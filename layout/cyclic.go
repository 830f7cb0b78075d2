package layout

import (
	"fmt"
	"slices"

	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/mem"
)

// Replicated, as a SourceRow or SourceCol, gives every row or column of the
// grid a copy of the whole dimension. It is -1, as in ScaLAPACK.
const Replicated = dist.Replicated

// BlockCyclic is ScaLAPACK's layout: blocks are dealt round a grid of ranks, and
// each rank keeps its blocks side by side in one array.
type BlockCyclic struct {
	Rows, Cols           int
	BlockRows, BlockCols int
	// FirstRows and FirstCols are the size of the first block. 0 means a full one.
	FirstRows, FirstCols int
	GridRows, GridCols   int
	// SourceRow and SourceCol are the grid position of the first block, or Replicated.
	SourceRow, SourceCol int
	// Ranks holds the rank at grid position (r, c) at index r·GridCols + c. Nil
	// means that the index is the rank. Ranks outside the grid hold nothing.
	Ranks []int
}

// Replicate gives each of the first ranks a copy of the whole matrix, in one array.
func Replicate(rows, cols, ranks int) BlockCyclic {
	return BlockCyclic{
		Rows: rows, Cols: cols,
		BlockRows: max(rows, 1), BlockCols: max(cols, 1),
		GridRows: ranks, GridCols: 1,
		SourceRow: Replicated, SourceCol: Replicated,
	}
}

// LocalDims returns the size of a rank's array. It is 0×0 for a rank outside
// the grid, and for a layout that is not valid.
func (l BlockCyclic) LocalDims(rank int) (rows, cols int) {
	position := rank
	if l.Ranks != nil {
		position = slices.Index(l.Ranks, rank)
	}
	if l.checkShape() != nil || position < 0 || position/l.GridCols >= l.GridRows {
		return 0, 0
	}
	gridRow, gridCol := position/l.GridCols, position%l.GridCols
	down := dist.Cyclic(dist.Cycle{Len: l.Rows, Coords: l.GridRows, First: l.FirstRows, Block: l.BlockRows, Source: l.SourceRow})
	along := dist.Cyclic(dist.Cycle{Len: l.Cols, Coords: l.GridCols, First: l.FirstCols, Block: l.BlockCols, Source: l.SourceCol})
	return down.Size(gridRow / down.Copies), along.Size(gridCol / along.Copies)
}

func (l BlockCyclic) check(ranks int) error {
	if err := l.checkShape(); err != nil {
		return err
	}
	if l.GridRows > ranks/l.GridCols {
		return fmt.Errorf("a %d×%d grid needs more than the %d ranks that there are", l.GridRows, l.GridCols, ranks)
	}
	if l.Ranks == nil {
		return nil
	}
	return l.checkRankList(ranks)
}

// checkShape checks what does not depend on the ranks.
func (l BlockCyclic) checkShape() error {
	if err := mem.CheckSize(l.Rows, l.Cols); err != nil {
		return err
	}
	switch {
	case l.BlockRows < 1 || l.BlockCols < 1:
		return fmt.Errorf("blocks cannot be %d×%d", l.BlockRows, l.BlockCols)
	case l.FirstRows < 0 || l.FirstCols < 0:
		return fmt.Errorf("the first block cannot be %d×%d", l.FirstRows, l.FirstCols)
	case l.GridRows < 1 || l.GridCols < 1:
		return fmt.Errorf("a grid cannot be %d×%d", l.GridRows, l.GridCols)
	case min(l.SourceRow, l.SourceCol) < Replicated || l.SourceRow >= l.GridRows || l.SourceCol >= l.GridCols:
		return fmt.Errorf("the source (%d, %d) is outside the %d×%d grid", l.SourceRow, l.SourceCol, l.GridRows, l.GridCols)
	}
	return nil
}

// checkRankList requires a different rank at each position of the grid.
func (l BlockCyclic) checkRankList(ranks int) error {
	const rule = "a %d×%d grid needs %d different ranks"
	positions := l.GridRows * l.GridCols
	if len(l.Ranks) != positions {
		return fmt.Errorf(rule+", but Ranks has %d", l.GridRows, l.GridCols, positions, len(l.Ranks))
	}
	if err := checkRanks("Ranks", l.Ranks, ranks); err != nil {
		return err
	}
	seen := make(map[int]bool, positions)
	for i, rank := range l.Ranks {
		if seen[rank] {
			earlier := slices.Index(l.Ranks, rank)
			return fmt.Errorf(rule+", but Ranks[%d] and Ranks[%d] are both %d", l.GridRows, l.GridCols, positions, earlier, i, rank)
		}
		seen[rank] = true
	}
	return nil
}
