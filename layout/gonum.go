package layout

import (
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/cblas128"
	"gonum.org/v1/gonum/blas/cblas64"
	"gonum.org/v1/gonum/mat"
)

// FromDense returns a view of m. A nil m gives an empty array.
func FromDense(m *mat.Dense) Array[float64] {
	if m == nil {
		return Array[float64]{RowMajor: true}
	}
	g := m.RawMatrix()
	return Array[float64]{Rows: g.Rows, Cols: g.Cols, Stride: g.Stride, Data: g.Data, RowMajor: true}
}

// FromCDense returns a view of m. A nil m gives an empty array.
func FromCDense(m *mat.CDense) Array[complex128] {
	if m == nil {
		return Array[complex128]{RowMajor: true}
	}
	g := m.RawCMatrix()
	return Array[complex128]{Rows: g.Rows, Cols: g.Cols, Stride: g.Stride, Data: g.Data, RowMajor: true}
}

// FromBlas32 returns a view of g.
func FromBlas32(g blas32.General) Array[float32] {
	return Array[float32]{Rows: g.Rows, Cols: g.Cols, Stride: g.Stride, Data: g.Data, RowMajor: true}
}

// FromCblas64 returns a view of g.
func FromCblas64(g cblas64.General) Array[complex64] {
	return Array[complex64]{Rows: g.Rows, Cols: g.Cols, Stride: g.Stride, Data: g.Data, RowMajor: true}
}

// ToDense returns a view of a if it is row-major, and otherwise a copy.
func ToDense(a Array[float64]) *mat.Dense {
	a = a.rowMajor()
	m := new(mat.Dense)
	m.SetRawMatrix(blas64.General{Rows: a.Rows, Cols: a.Cols, Stride: a.Stride, Data: a.Data})
	return m
}

// ToCDense returns a view of a if it is row-major, and otherwise a copy.
func ToCDense(a Array[complex128]) *mat.CDense {
	a = a.rowMajor()
	m := new(mat.CDense)
	m.SetRawCMatrix(cblas128.General{Rows: a.Rows, Cols: a.Cols, Stride: a.Stride, Data: a.Data})
	return m
}

// ToBlas32 returns a view of a if it is row-major, and otherwise a copy.
func ToBlas32(a Array[float32]) blas32.General {
	a = a.rowMajor()
	return blas32.General{Rows: a.Rows, Cols: a.Cols, Stride: a.Stride, Data: a.Data}
}

// ToCblas64 returns a view of a if it is row-major, and otherwise a copy.
func ToCblas64(a Array[complex64]) cblas64.General {
	a = a.rowMajor()
	return cblas64.General{Rows: a.Rows, Cols: a.Cols, Stride: a.Stride, Data: a.Data}
}
