package dense

import (
	"math"
	"unsafe"
)

// Quantity is what is totalled over elements a, or over pairs of elements a and b.
type Quantity uint8

// The quantities. Kernels know them by these numbers.
const (
	Largest    Quantity = iota // max |a|, in Total.Largest
	Magnitudes                 // Σ |a|, in Total.Real
	Squares                    // Σ |a|², in Total.Real
	Products                   // Σ conj(a)·b, in Total.Real and Total.Imag
)

// Columns is the columns of Op(Array).
type Columns struct {
	Array View
	Op    Op
}

// Dims returns the length of a column, and their number.
func (c Columns) Dims() (rows, cols int) { return Orient(c.Op, c.Array.Rows, c.Array.Cols) }

// Steps returns the distances, in elements, from one row to the next and from one
// column to the next.
func (c Columns) Steps() (down, across int) { return Orient(c.Op, 1, c.Array.Stride) }

// Sub returns the rows×cols block that starts at element (i, j).
func (c Columns) Sub(i, j, rows, cols int) Columns {
	return Columns{Array: c.Array.SubOp(c.Op, i, j, rows, cols), Op: c.Op}
}

// Transposed returns the rows.
func (c Columns) Transposed() Columns { return Columns{Array: c.Array, Op: c.Op ^ Trans} }

// Totalling asks for a quantity of each column of A. B has A's size, and is A unless
// the quantity is Products.
type Totalling struct {
	Quantity Quantity
	A, B     Columns
}

// Sub returns the same for the rows×cols blocks that start at element (i, j).
func (t Totalling) Sub(i, j, rows, cols int) Totalling {
	t.A = t.A.Sub(i, j, rows, cols)
	t.B = t.B.Sub(i, j, rows, cols)
	return t
}

// AddTo merges the total of each column into totals, on the host.
func (t Totalling) AddTo(totals []Total) {
	// Summing in pieces keeps the rounding error small. Where a column is strided, the
	// pieces are short, so that the next column finds their cache lines still there.
	height := 4096
	if t.A.Op.Transposes() || t.B.Op.Transposes() {
		height = 64
	}
	rows, cols := t.A.Dims()
	for i := 0; i < rows; i += height {
		band := t.Sub(i, 0, min(height, rows-i), cols)
		if t.A.Array.Kind.Real() == Float32 {
			addBand[float32](band, totals)
		} else {
			addBand[float64](band, totals)
		}
	}
}

// realColumns is Columns as real numbers, so that one loop serves all four kinds.
type realColumns[R float32 | float64] struct {
	numbers      []R
	down, across int     // from the real part of one element to that of the next
	sign         float64 // of the imaginary parts
}

func realsOf[R float32 | float64](c Columns) realColumns[R] {
	parts := c.Array.Kind.Size() / c.Array.Kind.Real().Size()
	down, across := c.Steps()
	r := realColumns[R]{numbers: unsafe.Slice((*R)(c.Array.Ptr), c.Array.Span()*parts), down: down * parts, across: across * parts}
	r.sign = 1
	if c.Op.Conjugates() {
		r.sign = -1
	}
	return r
}

func (r *realColumns[R]) re(i, j int) float64 { return float64(r.numbers[i*r.down+j*r.across]) }
func (r *realColumns[R]) im(i, j int) float64 {
	return r.sign * float64(r.numbers[i*r.down+j*r.across+1])
}

func addBand[R float32 | float64](t Totalling, totals []Total) {
	a, b := realsOf[R](t.A), realsOf[R](t.B)
	rows, cols := t.A.Dims()
	for j := range cols {
		var total Total
		if t.A.Array.Kind.IsComplex() {
			total = complexTotal(t.Quantity, &a, &b, rows, j)
		} else {
			total = realTotal(t.Quantity, &a, &b, rows, j)
		}
		totals[j].Merge(&total)
	}
}

// realTotal returns a quantity of column j.
func realTotal[R float32 | float64](q Quantity, a, b *realColumns[R], rows, j int) Total {
	var sum WideSum
	var largest float64
	switch q {
	case Largest:
		for i := range rows {
			largest = max(largest, math.Abs(a.re(i, j)))
		}
	case Magnitudes:
		for i := range rows {
			sum.Medium += math.Abs(a.re(i, j)) // which overflows only if the result does
		}
	default:
		for i := range rows {
			sum = sum.plus(a.re(i, j), b.re(i, j))
		}
	}
	return Total{Real: sum, Largest: largest}
}

func complexTotal[R float32 | float64](q Quantity, a, b *realColumns[R], rows, j int) Total {
	var re, im WideSum
	var largest float64
	for i := range rows {
		switch q {
		case Largest:
			largest = max(largest, Hypot(a.re(i, j), a.im(i, j)))
		case Magnitudes:
			re.Medium += Hypot(a.re(i, j), a.im(i, j))
		case Products:
			im = im.plus(a.re(i, j), b.im(i, j))
			im = im.plus(-a.im(i, j), b.re(i, j))
			fallthrough
		case Squares:
			re = re.plus(a.re(i, j), b.re(i, j))
			re = re.plus(a.im(i, j), b.im(i, j))
		}
	}
	return Total{Real: re, Imag: im, Largest: largest}
}

// ScaleBy multiplies each column by its element of factors, a host vector with no gaps.
// A factor of 0 sets its column to zero, whatever that held. Op must not conjugate.
func (c Columns) ScaleBy(factors View) {
	switch c.Array.Kind {
	case Float32:
		scaleColumns(c, Slice[float32](factors))
	case Float64:
		scaleColumns(c, Slice[float64](factors))
	case Complex64:
		scaleColumns(c, Slice[complex64](factors))
	case Complex128:
		scaleColumns(c, Slice[complex128](factors))
	}
}

func scaleColumns[T Scalar](c Columns, factors []T) {
	for j := range c.Array.Cols {
		stored := column[T](&c.Array, 0, j, c.Array.Rows)
		if !c.Op.Transposes() {
			scale(stored, factors[j])
			continue
		}
		for i, factor := range factors {
			scale(stored[i:i+1], factor)
		}
	}
}
