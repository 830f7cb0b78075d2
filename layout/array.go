package layout

import "github.com/gocosma/gocosma/internal/dense"

// Scalar is the set of element types.
type Scalar interface {
	float32 | float64 | complex64 | complex128
}

// Real returns the real part of a scalar. Go's own real does not take a type parameter.
func Real[T Scalar](x T) float64 { return real(dense.Widen(x)) }

// FromReal returns a real number as a scalar, which Go's conversions cannot for a type parameter.
func FromReal[T Scalar](x float64) T { return dense.Narrow[T](complex(x, 0)) }

// Array is a matrix in one rank's memory. It is a view: copies share Data.
//
// Element (i, j) is Data[i + j·Stride], as in BLAS and Fortran, or with RowMajor
// Data[i·Stride + j], as in gonum and C. A Stride of 0 means no gaps.
type Array[T Scalar] struct {
	Rows, Cols, Stride int
	Data               []T
	RowMajor           bool
}

func (a Array[T]) stride() int {
	switch {
	case a.Stride != 0:
		return a.Stride
	case a.RowMajor:
		return a.Cols
	}
	return a.Rows
}

func (a Array[T]) index(i, j int) int {
	if a.RowMajor {
		i, j = j, i
	}
	return i + j*a.stride()
}

// At returns element (i, j), which must exist.
func (a Array[T]) At(i, j int) T { return a.Data[a.index(i, j)] }

// Set sets element (i, j), which must exist.
func (a Array[T]) Set(i, j int, v T) { a.Data[a.index(i, j)] = v }

// rowMajor returns a itself if it is row-major, and otherwise a copy that is.
func (a Array[T]) rowMajor() Array[T] {
	if a.RowMajor {
		a.Stride = a.stride()
		return a
	}
	b := Array[T]{Rows: a.Rows, Cols: a.Cols, Stride: a.Cols, Data: make([]T, a.Rows*a.Cols), RowMajor: true}
	for j := range a.Cols {
		for i := range a.Rows {
			b.Set(i, j, a.At(i, j))
		}
	}
	return b
}
