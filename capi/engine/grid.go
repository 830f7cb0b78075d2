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
	byKind := [...]func(seating, *C.layout_call) error{
		C.COSMA_FLOAT:   multiply[float32],
		C.COSMA_DOUBLE:  multiply[float64],
		C.COSMA_ZFLOAT:  multiply[complex64],
		C.COSMA_ZDOUBLE: multiply[complex128],
	}
	serve(C.GoString(call.routine), func() error {
		return onCommunicator((*libmpi.Library).FromC, call.comm, func(s seating) error {
			if s.failure != nil {
				return s.failure
			}
			return byKind[call.kind](s, call)
		})
	})
}

func multiply[T dense.Scalar](s seating, call *C.layout_call) (err error) {
	if call.alpha == nil || call.beta == nil {
		return errors.New("alpha or beta is a null pointer")
	}
	p := product[T]{alpha: *(*T)(call.alpha), beta: *(*T)(call.beta)}
	for _, operand := range []struct {
		name   string
		layout *C.cosma_layout
		matrix **cosma.Matrix[T]
	}{{"A", call.a, &p.a}, {"B", call.b, &p.b}, {"C", call.c, &p.c}} {
		*operand.matrix, err = wrapGrid[T](s, operand.layout)
		if err != nil {
			return fmt.Errorf("rank %d: layout of %s: %w", s.rank, operand.name, err)
		}
	}
	if err := p.orient(call.transa, call.transb); err != nil {
		return err
	}
	_, err = p.compute(s, false)
	return err
}

func wrapGrid[T dense.Scalar](s seating, l *C.cosma_layout) (*cosma.Matrix[T], error) {
	grid, err := readGrid(s, l)
	if err != nil {
		return nil, err
	}
	given, err := readBlocks(s, l, grid)
	if err != nil {
		return nil, err
	}
	var local []layout.Array[T]
	for at, owner := range grid.Owners {
		if owner != s.ctx.Rank() {
			continue
		}
		i, j := at/int(l.colblocks), at%int(l.colblocks)
		rows, cols := grid.RowSplits[i+1]-grid.RowSplits[i], grid.ColSplits[j+1]-grid.ColSplits[j]
		b, ok := given[at]
		if !ok && rows > 0 && cols > 0 {
			return nil, fmt.Errorf("block (%d, %d) is this rank's, but is not among its local blocks", i, j)
		}
		local = append(local, array[T](b.data, rows, cols, int(b.ld)))
	}
	return cosma.Wrap(s.ctx, grid, local...), nil
}

// readGrid returns a layout with its owners as ranks of the context.
func readGrid(s seating, l *C.cosma_layout) (layout.Grid, error) {
	if l == nil || l.rowsplit == nil || l.colsplit == nil || l.owners == nil || l.localblocks == nil && l.nlocalblocks > 0 {
		return layout.Grid{}, errors.New("a pointer is null")
	}
	if min(l.rowblocks, l.colblocks, l.nlocalblocks) < 0 {
		return layout.Grid{}, errors.New("a number of blocks is negative")
	}
	rows, cols := int(l.rowblocks), int(l.colblocks)
	grid := layout.Grid{RowSplits: ints(l.rowsplit, rows+1), ColSplits: ints(l.colsplit, cols+1), Owners: ints(l.owners, rows*cols)}
	for at, owner := range grid.Owners {
		if owner < 0 || owner >= len(s.ranks) {
			return grid, fmt.Errorf("block (%d, %d) has owner %d, but the communicator has %d ranks", at/cols, at%cols, owner, len(s.ranks))
		}
		grid.Owners[at] = s.ranks[owner]
	}
	return grid, nil
}

// readBlocks returns this rank's blocks by their index in Owners.
func readBlocks(s seating, l *C.cosma_layout, grid layout.Grid) (map[int]C.cosma_block, error) {
	blocks := make(map[int]C.cosma_block, l.nlocalblocks)
	for _, b := range unsafe.Slice(l.localblocks, l.nlocalblocks) {
		at := int(b.row)*int(l.colblocks) + int(b.col)
		if b.row < 0 || b.row >= l.rowblocks || b.col < 0 || b.col >= l.colblocks || grid.Owners[at] != s.ctx.Rank() {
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
