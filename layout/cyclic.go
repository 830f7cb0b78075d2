package layout

import "github.com/gocosma/gocosma/internal/deal"

// Replicated, as a SourceRow or SourceCol, gives every row or column of the
// grid a copy of the whole dimension. It is -1, as in ScaLAPACK.
const Replicated = deal.Replicated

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

// LocalDims returns the size of a rank's array. It is 0×0 for a rank outside
// the grid, and for a layout that is not valid.
func (l BlockCyclic) LocalDims(rank int) (rows, cols int) { return deal.BlockCyclic(l).LocalDims(rank) }
