package matrix

import (
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
)

// longestBatch is how many columns are scaled or totalled at once.
const longestBatch = 1 << 16

// ScaleColumns multiplies this rank's elements in column j of a view by factors[j].
func ScaleColumns[T dense.Scalar](v View, factors []T) error {
	return scaleBy(v, func(list []T, run dense.Run) []T { return append(list, factors[run.Src:][:run.Len]...) })
}

// Scale multiplies this rank's elements of a view by alpha.
func Scale[T dense.Scalar](v View, alpha T) error {
	if v.AsStored().Op.Transposes() {
		v = v.Apply(dense.Trans) // whose columns are those in memory
	}
	return scaleBy(v, func(list []T, run dense.Run) []T { return append(list, slices.Repeat([]T{alpha}, run.Len)...) })
}

// scaleBy scales the columns of a view, given a function that appends the factors of a run of them.
func scaleBy[T dense.Scalar](v View, appendFactors func([]T, dense.Run) []T) error {
	_, cols := v.Operand.Ranges()
	var list []T
	for _, p := range v.parts(AllCopies) {
		height, _ := p.Dims()
		for b := range batches(cols, p.cell.Col, longestBatch) {
			list = list[:0]
			for _, run := range b.runs {
				list = appendFactors(list, run)
			}
			factors := dense.ViewOf(list, b.Len, 1, b.Len)
			columns := p.Sub(0, b.Start, height, b.Len)
			if columns.Op.Conjugates() {
				factors.Conjugate()
				columns.Op ^= dense.Conj
			}
			if err := v.Storage.registry.scaleColumns(columns, factors); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Registry) scaleColumns(c dense.Columns, factors dense.View) error {
	if c.Array.OnDevice {
		gpu, _ := r.backends.GPU() // it holds the array, and so is open
		return gpu.ScaleColumns(c, factors)
	}
	r.onThreads(c, func(from, to int) {
		rows, _ := c.Dims()
		c.Sub(0, from, rows, to-from).ScaleBy(factors.Sub(from, 0, to-from, 1))
	})
	return nil
}
