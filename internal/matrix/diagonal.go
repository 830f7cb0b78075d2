package matrix

import (
	"cmp"
	"iter"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
)

// MakeDiagonalReal clears the imaginary parts of this rank's elements on the diagonal
// of a square, complex view.
func (v View) MakeDiagonalReal() (err error) {
	for square := range v.diagonalSquares() {
		// As reals, they are a row with a long stride.
		parts := dense.View{Rows: 1, Cols: square.Cols, Stride: 2 * (square.Stride + 1), Kind: square.Kind.Real(), OnDevice: square.OnDevice}
		parts.Ptr = unsafe.Add(square.Ptr, parts.Kind.Size())
		if parts.OnDevice {
			err = cmp.Or(err, v.Storage.registry.backends.CopyOnGPU(parts, parts, 0))
		} else {
			parts.Clear()
		}
	}
	return err
}

// diagonalSquares yields squares whose diagonals make this rank's part of the view's.
func (v View) diagonalSquares() iter.Seq[dense.View] {
	return func(yield func(dense.View) bool) {
		rows, cols := v.AsStored().Stored()
		for _, cell := range v.Storage.own {
			array := v.Storage.array(cell)
			for i, down := range rows.Blocks(cell.Row) {
				for skipped, along := range cols.Sub(i, i+down.Len).Blocks(cell.Col) {
					if !yield(array.Sub(down.Start+skipped, along.Start, along.Len, along.Len)) {
						return
					}
				}
			}
		}
	}
}
