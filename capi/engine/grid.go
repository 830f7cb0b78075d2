package main

// #include "engine.h"
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/libmpi"
	"github.com/gocosma/gocosma/layout"
)

//export go_multiply
func go_multiply(call *C.layout_call) {
	byKind := [...]func(communicator, *C.layout_call) error{
		C.COSMA_FLOAT:   multiply[float32],
		C.COSMA_DOUBLE:  multiply[float64],
		C.COSMA_ZFLOAT:  multiply[complex64],
		C.COSMA_ZDOUBLE: multiply[complex128],
	}
	serve(C.GoString(call.routine), func() error {
		return onCommunicator((*libmpi.Library).FromC, call.comm, func(comm communicator) error {
			if comm.cached.failure != nil {
				return comm.cached.failure
			}
			return byKind[call.kind](comm, call)
		})
	})
}

func multiply[T dense.Scalar](comm communicator, call *C.layout_call) (err error) {
	if call.alpha == nil || call.beta == nil {
		return errors.New("alpha or beta is a null pointer")
	}
	badLayout := func(operand string, cause error) error {
		return fmt.Errorf("rank %d: layout of %s: %w", comm.rank, operand, cause)
	}
	p := product[T]{alpha: *(*T)(call.alpha), beta: *(*T)(call.beta)}
	p.a, err = wrapGrid[T](comm, call.a)
	if err != nil {
		return badLayout("A", err)
	}
	p.b, err = wrapGrid[T](comm, call.b)
	if err != nil {
		return badLayout("B", err)
	}
	p.c, err = wrapGrid[T](comm, call.c)
	if err != nil {
		return badLayout("C", err)
	}
	if err := p.orient(call.transa, call.transb); err != nil {
		return err
	}
	_, err = p.compute(comm, warnIfSlow)
	return err
}

// wrapGrid returns the matrix that a C layout describes, in the program's own arrays.
func wrapGrid[T dense.Scalar](comm communicator, l *C.cosma_layout) (*cosma.Matrix[T], error) {
	grid, err := readGrid(comm, l)
	if err != nil {
		return nil, err
	}
	given, err := readBlocks(comm, l, grid)
	if err != nil {
		return nil, err
	}
	var local []layout.Array[T]
	for at, owner := range grid.Owners {
		if owner != comm.cached.ctx.Rank() {
			continue
		}
		i, j := at/int(l.colblocks), at%int(l.colblocks)
		rows := grid.RowSplits[i+1] - grid.RowSplits[i]
		cols := grid.ColSplits[j+1] - grid.ColSplits[j]
		b, ok := given[at]
		if !ok && rows > 0 && cols > 0 {
			return nil, fmt.Errorf("block (%d, %d) is this rank's, but is not among its local blocks", i, j)
		}
		local = append(local, array[T](b.data, rows, cols, int(b.ld)))
	}
	return cosma.Wrap(comm.cached.ctx, grid, local...), nil
}

// readGrid returns a layout with its owners as ranks of the context.
func readGrid(comm communicator, l *C.cosma_layout) (layout.Grid, error) {
	if lacksPointer(l) {
		return layout.Grid{}, errors.New("a pointer is null")
	}
	if min(l.rowblocks, l.colblocks, l.nlocalblocks) < 0 {
		return layout.Grid{}, errors.New("a number of blocks is negative")
	}
	rows, cols := int(l.rowblocks), int(l.colblocks)
	grid := layout.Grid{
		RowSplits: ints(l.rowsplit, rows+1),
		ColSplits: ints(l.colsplit, cols+1),
		Owners:    ints(l.owners, rows*cols),
	}
	ranks := len(comm.contextRanks)
	for at, owner := range grid.Owners {
		if owner < 0 || owner >= ranks {
			return grid, fmt.Errorf("block (%d, %d) has owner %d, but the communicator has %d ranks", at/cols, at%cols, owner, ranks)
		}
		grid.Owners[at] = comm.contextRanks[owner]
	}
	return grid, nil
}

// lacksPointer reports whether l, or an array that it needs, is null.
func lacksPointer(l *C.cosma_layout) bool {
	if l == nil || l.rowsplit == nil || l.colsplit == nil || l.owners == nil {
		return true
	}
	return l.nlocalblocks > 0 && l.localblocks == nil
}

// readBlocks returns this rank's blocks by their index in Owners.
func readBlocks(comm communicator, l *C.cosma_layout, grid layout.Grid) (map[int]C.cosma_block, error) {
	blocks := make(map[int]C.cosma_block, l.nlocalblocks)
	for _, b := range unsafe.Slice(l.localblocks, l.nlocalblocks) {
		at := int(b.row)*int(l.colblocks) + int(b.col)
		inGrid := 0 <= b.row && b.row < l.rowblocks && 0 <= b.col && b.col < l.colblocks
		if !inGrid || grid.Owners[at] != comm.cached.ctx.Rank() {
			return nil, fmt.Errorf("local block (%d, %d) is not one that owners gives to this rank", b.row, b.col)
		}
		if _, twice := blocks[at]; twice {
			return nil, fmt.Errorf("local block (%d, %d) is listed twice", b.row, b.col)
		}
		blocks[at] = b
	}
	return blocks, nil
}

func ints(p *C.int, n int) []int {
	values := make([]int, n)
	for i, v := range unsafe.Slice(p, n) {
		values[i] = int(v)
	}
	return values
}
