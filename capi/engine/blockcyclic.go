package main

// #include "engine.h"
import "C"

import (
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/layout"
)

// wrapOperand returns the rows×cols part of a matrix that a call addresses. It
// describes the matrix only up to the end of that part, because ScaLAPACK's
// routines pass work arrays that end there.
func wrapOperand[T dense.Scalar](comm communicator, x *C.operand) *cosma.Matrix[T] {
	i, j := int(x.i)-1, int(x.j)-1 // ScaLAPACK counts from 1
	rows, cols := int(x.rows), int(x.cols)
	if rows == 0 || cols == 0 {
		i, j = 0, 0 // an empty part may start anywhere
	}
	d := &x.desc
	l := layout.BlockCyclic{
		Rows: i + rows, Cols: j + cols,
		BlockRows: int(d.block_rows), BlockCols: int(d.block_cols),
		FirstRows: int(d.first_rows), FirstCols: int(d.first_cols),
		GridRows: int(x.grid.rows), GridCols: int(x.grid.cols),
		SourceRow: int(d.source_row), SourceCol: int(d.source_col),
	}
	var localRows, localCols int
	if x.grid.row >= 0 {
		localRows, localCols = l.LocalDims(int(x.grid.row*x.grid.cols + x.grid.col))
	}
	fixed := matrix.FixedRanks{BlockCyclic: l}
	fixed.Ranks, fixed.RanksKey = ranksOf(comm, x)
	local := array[T](x.data, localRows, localCols, int(d.ld))
	return cosma.Wrap(comm.cached.ctx, fixed, local).Sub(i, j, rows, cols)
}

// ranksOf returns the context's rank at each place of an operand's grid, and a digest of them.
func ranksOf(comm communicator, x *C.operand) ([]int, digest.Hash) {
	if x.ranks == nil {
		return comm.contextRanks, comm.ranksKey
	}
	ranks := ints(x.ranks, int(x.grid.rows*x.grid.cols))
	for place, inCommunicator := range ranks {
		ranks[place] = comm.contextRanks[inCommunicator]
	}
	return ranks, digest.Hash(0).Ints(ranks...)
}
