package matrix

import (
	"github.com/gocosma/gocosma/internal/dense"
)

// longestBatch is how many columns are scaled or totalled at once.
const longestBatch = 1 << 16

// ScaleColumns multiplies this rank's elements in column j of a view by factor(j).
func ScaleColumns[T dense.Scalar](v View, factor func(j int) T) error {
	_, cols := v.Operand.Ranges()
	var factors []T
	for _, p := range v.parts(AllCopies) {
		height, _ := p.Dims()
		for b := range batches(cols, p.cell.Col, longestBatch) {
			factors = factors[:0]
			for _, run := range b.runs {
				for j := range run.Len {
					factors = append(factors, conjugateBy(p.Op, factor(run.Src+j)))
				}
			}
			columns := p.Sub(0, b.Start, height, b.Len)
			columns.Op &= dense.Trans
			err := v.Storage.registry.scaleColumns(columns, dense.ViewOf(factors, b.Len, 1, b.Len))
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Scale multiplies this rank's elements of a view by alpha.
func Scale[T dense.Scalar](v View, alpha T) error {
	if v.AsStored().Op.Transposes() {
		v = v.Apply(dense.Trans) // whose columns are those in memory
	}
	return ScaleColumns(v, func(int) T { return alpha })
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
