package cosma

import (
	"errors"
	"fmt"
	"hash/crc32"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/layout"
)

// Scale computes A = alpha·A. With alpha = 0 the view becomes zero, whatever it held.
// It is collective.
func (m *Matrix[T]) Scale(alpha T) error {
	o := operation{name: "Scale", arguments: []string{scalarArgument(alpha)}}
	return m.update(o, func() error { return matrix.Scale(m.view, alpha) })
}

// AddDiag computes A = A + alpha·I. The view need not be square. It is collective.
func (m *Matrix[T]) AddDiag(alpha T) error {
	o := operation{name: "AddDiag", arguments: []string{scalarArgument(alpha)}}
	return m.update(o, func() error { return matrix.AddToDiagonal(m.view, alpha) })
}

// ScaleRows multiplies row i by factors[i], as [Matrix.Scale] would. Every rank gives all
// the factors. It is collective.
func (m *Matrix[T]) ScaleRows(factors []T) error {
	return m.T().scaleColumns("ScaleRows", "rows", factors)
}

// ScaleCols is [Matrix.ScaleRows] for the columns.
func (m *Matrix[T]) ScaleCols(factors []T) error {
	return m.scaleColumns("ScaleCols", "columns", factors)
}

// scaleColumns is the operation of the given name, whose user knows m's columns as lines.
func (m *Matrix[T]) scaleColumns(name, lines string, factors []T) error {
	o := operation{name: name, arguments: []string{factorsArgument(factors)}}
	_, cols := m.Dims()
	if len(factors) != cols {
		o.objection = fmt.Errorf("sizes do not match: there are %d factors for %d %s", len(factors), cols, lines)
	}
	return m.update(o, func() error { return matrix.ScaleColumns(m.view, factors) })
}

// Apply sets every element x of the view, at (i, j), to f(i, j, x). Each rank calls f for
// its own elements, on the calling goroutine, so f must give all copies of a replicated
// element the same value. A matrix on a GPU passes through the host. It is collective.
func (m *Matrix[T]) Apply(f func(i, j int, x T) T) error {
	o := operation{name: "Apply"}
	if f == nil {
		o.objection = errors.New("the function to apply is nil")
	}
	return m.update(o, func() error { return matrix.Apply(m.view, matrix.Read|matrix.Write, f) })
}

// scalarArgument has both zeros alike, which adding 0 sees to.
func scalarArgument[T layout.Scalar](alpha T) string { return fmt.Sprint("alpha=", alpha+0) }

func factorsArgument[T layout.Scalar](factors []T) string {
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(factors))), len(factors)*dense.KindOf[T]().Size())
	return fmt.Sprintf("factors=%08x", crc32.ChecksumIEEE(bytes))
}
