package matrix

import (
	"cmp"
	"math/cmplx"

	"github.com/gocosma/gocosma/internal/dense"
)

// Fill sets each of this rank's elements (i, j) of a view to f(i, j).
func Fill[T dense.Scalar](v View, f func(i, j int) T) (err error) {
	op := v.AsStored().Op
	// stored returns an element of the view as it is stored.
	stored := func(row, col int) T {
		value := f(dense.Orient(op, row, col))
		if op.Conjugates() {
			return dense.Narrow[T](cmplx.Conj(dense.Widen(value)))
		}
		return value
	}
	for at, part := range v.Rectangles() {
		if part.OnDevice {
			err = cmp.Or(err, fillOnGPU(v.Storage.registry, part, at, stored))
		} else {
			fillOnHost(part, at, stored)
		}
	}
	return err
}

func fillOnHost[T dense.Scalar](part dense.View, at Position, stored func(row, col int) T) {
	for j := range part.Cols {
		column := dense.Slice[T](part.Sub(0, j, part.Rows, 1))
		for i := range column {
			column[i] = stored(at.Row+i, at.Col+j)
		}
	}
}

// fillOnGPU fills a few columns at a time on the host, and uploads them.
func fillOnGPU[T dense.Scalar](r *Registry, part dense.View, at Position, stored func(row, col int) T) error {
	const elements = 1 << 20
	width := max(1, min(part.Cols, elements/part.Rows))
	buffer := make([]T, part.Rows*width)
	for j := 0; j < part.Cols; j += width {
		columns := dense.ViewOf(buffer, part.Rows, min(width, part.Cols-j), part.Rows)
		fillOnHost(columns, Position{Row: at.Row, Col: at.Col + j}, stored)
		if err := r.backends.CopyOnGPU(part.Sub(0, j, columns.Rows, columns.Cols), columns, 1); err != nil {
			return err
		}
	}
	return nil
}
