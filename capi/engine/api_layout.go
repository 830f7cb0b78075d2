package main

// #include "engine.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/gocosma/gocosma/layout"
)

// apiLayout is a valid layout from C. Its lists are the program's, and last only for the call.
type apiLayout interface {
	asGiven() layout.Layout
	// sizes returns those of a rank's arrays.
	sizes(rank int) []size
	// transposed returns the layout of the transposed matrix in the same arrays. For
	// each array that it asks of a rank, it also returns the index among those of sizes.
	transposed(rank int) (l layout.Layout, arrays []int)
}

type size struct{ rows, cols int }

func (s size) String() string { return fmt.Sprintf("%d×%d", s.rows, s.cols) }
func (s size) isEmpty() bool  { return s.rows == 0 || s.cols == 0 }

var errNoLayout = errors.New("the layout is a null pointer")

// mostRanks is the most that an MPI can number.
const mostRanks = math.MaxInt32

func localSize(r *request) error {
	l, err := readBlockCyclic(r.block_cyclic, mostRanks)
	switch {
	case err != nil:
		return err
	case r.rank < 0:
		return fmt.Errorf("there is no rank %d", r.rank)
	case r.rows == nil || r.cols == nil:
		return errors.New("the place for the rows or the columns is a null pointer")
	}
	rows, cols := l.LocalDims(int(r.rank))
	*r.rows = C.int64_t(rows)
	*r.cols = C.int64_t(cols)
	return nil
}

type blockCyclicLayout struct{ layout.BlockCyclic }

func readBlockCyclic(given *C.gocosma_block_cyclic, ranks int) (l blockCyclicLayout, err error) {
	if given == nil {
		return l, errNoLayout
	}
	l.BlockCyclic = layout.BlockCyclic{
		Rows: int(given.rows), Cols: int(given.cols),
		BlockRows: int(given.block_rows), BlockCols: int(given.block_cols),
		GridRows: int(given.grid_rows), GridCols: int(given.grid_cols),
		SourceRow: int(given.source_row), SourceCol: int(given.source_col),
	}
	// The grid must be sound before it gives the length of the list.
	err = layout.Check(l.BlockCyclic, ranks)
	if err != nil || given.ranks == nil {
		return l, err
	}
	l.Ranks, err = list[int]("ranks", unsafe.Pointer(given.ranks), l.GridRows*l.GridCols)
	if err != nil {
		return l, err
	}
	return l, layout.Check(l.BlockCyclic, ranks)
}

func (l blockCyclicLayout) asGiven() layout.Layout { return l.BlockCyclic }

func (l blockCyclicLayout) sizes(rank int) []size {
	rows, cols := l.LocalDims(rank)
	return []size{{rows: rows, cols: cols}}
}

func (l blockCyclicLayout) transposed(int) (layout.Layout, []int) {
	t := layout.BlockCyclic{
		Rows: l.Cols, Cols: l.Rows,
		BlockRows: l.BlockCols, BlockCols: l.BlockRows,
		GridRows: l.GridCols, GridCols: l.GridRows,
		SourceRow: l.SourceCol, SourceCol: l.SourceRow,
		Ranks: byColumns(l.GridRows, l.GridCols),
	}
	if l.Ranks != nil {
		for i, position := range t.Ranks {
			t.Ranks[i] = l.Ranks[position]
		}
	}
	return t, []int{0}
}

// byColumns lists, column by column, the indices of a table that is stored row by
// row. For 2 rows and 3 columns that is 0, 3, 1, 4, 2, 5.
func byColumns(rows, cols int) []int {
	indices := make([]int, 0, rows*cols)
	for j := range cols {
		for i := range rows {
			indices = append(indices, i*cols+j)
		}
	}
	return indices
}

type gridLayout struct{ layout.Grid }

func readGridLayout(given *C.gocosma_grid, ranks int) (l gridLayout, err error) {
	if given == nil {
		return l, errNoLayout
	}
	down, along := int(given.row_blocks), int(given.col_blocks)
	if down < 1 || along < 1 || down > mostBytes/along {
		return l, fmt.Errorf("a grid cannot have %d×%d blocks", down, along)
	}
	var errRows, errCols, errOwners error
	l.RowSplits, errRows = list[int]("row_splits", unsafe.Pointer(given.row_splits), down+1)
	l.ColSplits, errCols = list[int]("col_splits", unsafe.Pointer(given.col_splits), along+1)
	l.Owners, errOwners = list[int]("owners", unsafe.Pointer(given.owners), down*along)
	if err := cmp.Or(errRows, errCols, errOwners); err != nil {
		return l, err
	}
	return l, layout.Check(l.Grid, ranks)
}

func (l gridLayout) asGiven() layout.Layout { return l.Grid }

func (l gridLayout) sizes(rank int) (sizes []size) {
	along := len(l.ColSplits) - 1
	for block, owner := range l.Owners {
		if owner != rank {
			continue
		}
		i, j := block/along, block%along
		sizes = append(sizes, size{rows: l.RowSplits[i+1] - l.RowSplits[i], cols: l.ColSplits[j+1] - l.ColSplits[j]})
	}
	return sizes
}

func (l gridLayout) transposed(rank int) (_ layout.Layout, arrays []int) {
	arrayOf := map[int]int{} // by the block's index in Owners
	for block, owner := range l.Owners {
		if owner == rank {
			arrayOf[block] = len(arrayOf)
		}
	}
	t := layout.Grid{RowSplits: l.ColSplits, ColSplits: l.RowSplits}
	for _, block := range byColumns(len(l.RowSplits)-1, len(l.ColSplits)-1) {
		t.Owners = append(t.Owners, l.Owners[block])
		if l.Owners[block] == rank {
			arrays = append(arrays, arrayOf[block])
		}
	}
	return t, arrays
}
