package matrix

import (
	"cmp"
	"iter"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
)

// diagonal yields this rank's part of the diagonal of a view, as stored. Each piece is
// a row with a long stride.
func (v View) diagonal(copies Copies) iter.Seq[dense.View] {
	return func(yield func(dense.View) bool) {
		order := min(v.Operand.Rows, v.Operand.Cols)
		square := v.Sub(0, 0, order, order)
		stored := square.AsStored()
		rows, cols := stored.Stored()
		for _, p := range square.parts(copies) {
			cell := orient(stored.Op, p.cell)
			array := v.Storage.array(cell)
			for i, down := range rows.Blocks(cell.Row) {
				for skipped, along := range cols.Sub(i, i+down.Len).Blocks(cell.Col) {
					piece := array.Sub(down.Start+skipped, along.Start, 1, along.Len)
					piece.Stride++
					if !yield(piece) {
						return
					}
				}
			}
		}
	}
}

// MakeDiagonalReal clears the imaginary parts of this rank's elements on the diagonal
// of a complex view.
func (v View) MakeDiagonalReal() (err error) {
	for piece := range v.diagonal(AllCopies) {
		imaginary := piece
		imaginary.Kind = piece.Kind.Real()
		imaginary.Ptr = unsafe.Add(piece.Ptr, imaginary.Kind.Size())
		imaginary.Stride *= 2
		if imaginary.OnDevice {
			err = cmp.Or(err, v.Storage.registry.backends.CopyOnGPU(imaginary, imaginary, 0))
		} else {
			imaginary.Clear()
		}
	}
	return err
}

// visitDiagonal calls f for each of this rank's elements on the diagonal, as stored.
func visitDiagonal[T dense.Scalar](v View, access Access, f func(x *T)) error {
	host := stage{registry: v.Storage.registry, access: access}
	for piece := range v.diagonal(access.copies()) {
		err := host.with(piece, func(onHost dense.View) error {
			elements := dense.Slice[T](onHost)
			for j := range onHost.Cols {
				f(&elements[j*onHost.Stride])
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// AddToDiagonal adds alpha to this rank's elements on the diagonal of a view.
func AddToDiagonal[T dense.Scalar](v View, alpha T) error {
	stored := conjugateBy(v.Operand.Op, alpha)
	return visitDiagonal(v, Read|Write, func(x *T) { *x += stored })
}

// Trace returns the sum of the diagonal of a view. It is collective.
func Trace[T dense.Scalar](v View, activity string) (T, error) {
	var own dense.Total
	failure := visitDiagonal(v, Read, func(x *T) { own = own.Plus(dense.Widen(conjugateBy(v.Operand.Op, *x))) })
	all, err := v.Storage.registry.overRanks(activity, own, failure)
	return dense.Narrow[T](all.Value()), err
}
