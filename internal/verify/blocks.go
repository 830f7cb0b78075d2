package verify

import (
	"iter"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
)

// Blocks returns this rank's blocks of a host matrix. They hold the values as
// stored, so give it the matrix and not its H(), and conjugate by [Operand.With].
func Blocks[T dense.Scalar](m *cosma.Matrix[T]) iter.Seq[Block] {
	return func(yield func(Block) bool) {
		for b := range m.Blocks() {
			rows, cols := b.Rows, b.Cols
			if b.RowMajor {
				rows, cols = cols, rows
			}
			view := dense.ViewOf(b.Data, rows, cols, max(b.Stride, rows))
			if view.Empty() {
				continue
			}
			if !yield(Block{Row: b.Row, Col: b.Col, View: view, Transposed: b.RowMajor}) {
				return
			}
		}
	}
}
