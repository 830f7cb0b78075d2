package ozaki

import (
	"math"
	"math/cmplx"

	"github.com/gocosma/gocosma/internal/dense"
)

// A Sample is one line on the host, as the guard sees it.
type Sample struct {
	magnitudes []float64
	norms      [1]Norms
}

// Take makes the sample of row i of op(array). It keeps its memory for the next.
func (s *Sample) Take(array dense.View, op dense.Op, i int) {
	_, depth := dense.Orient(op, array.Rows, array.Cols)
	line := array.SubOp(op, i, 0, 1, depth)
	_, step := dense.Orient(op, 1, array.Stride)
	s.magnitudes = s.magnitudes[:0]
	switch array.Kind {
	case dense.Float32:
		s.magnitudes = appendMagnitudes(s.magnitudes, dense.Slice[float32](line), step)
	case dense.Float64:
		s.magnitudes = appendMagnitudes(s.magnitudes, dense.Slice[float64](line), step)
	case dense.Complex64:
		s.magnitudes = appendMagnitudes(s.magnitudes, dense.Slice[complex64](line), step)
	case dense.Complex128:
		s.magnitudes = appendMagnitudes(s.magnitudes, dense.Slice[complex128](line), step)
	}

	var sum, squares float64
	for _, x := range s.magnitudes {
		sum += x
		squares += x * x
	}
	s.norms[0] = Norms{One: sum, Two: math.Sqrt(squares)}
}

// appendMagnitudes gives NaN for an Inf, as [Norms] needs.
func appendMagnitudes[T dense.Scalar](magnitudes []float64, elements []T, step int) []float64 {
	for at := 0; at < len(elements); at += step {
		z := dense.Widen(elements[at])
		magnitude := cmplx.Abs(z)
		if cmplx.IsInf(z) {
			magnitude = math.NaN()
		}
		magnitudes = append(magnitudes, magnitude)
	}
	return magnitudes
}

// Predict returns the error that a [Guard] would give a row and a column, or
// [ErrTooWide] if it would find no basis.
func Predict(kind dense.Kind, row, column *Sample, wholeDepth int) error {
	depth := len(row.magnitudes)
	guard, err := NewGuard(kind, row.norms[:], column.norms[:], depth, wholeDepth)
	if err != nil || guard.Basis(guard.CosineFromNorms()) != nil {
		return err
	}
	ofRow := row.norms[0]
	ofColumn := column.norms[0]
	rowScale := ofRow.Scale(MagnitudeRadius(depth))
	columnScale := ofColumn.Scale(MagnitudeRadius(depth))
	roundDown := func(x float64) float64 { return math.Floor(min(x, math.MaxInt8)) }
	var product float64
	for l, x := range row.magnitudes {
		product += roundDown(x*rowScale) * roundDown(column.magnitudes[l]*columnScale)
	}
	if guard.Basis(product/(ofRow.Two*rowScale*ofColumn.Two*columnScale)) == nil {
		return ErrTooWide
	}
	return nil
}
