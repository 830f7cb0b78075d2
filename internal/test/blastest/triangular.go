package blastest

import (
	"cmp"
	"fmt"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/dense"
)

// ConformTriangular checks b's triangles against a triple loop, on host memory: in all
// kinds and with all flags. What must not be read is NaN.
func ConformTriangular(t *testing.T, b backend.Backend) {
	for _, kind := range []dense.Kind{dense.Float32, dense.Float64, dense.Complex64, dense.Complex128} {
		t.Run("triangular "+kind.String(), func(t *testing.T) { require.NoError(t, CheckTriangular(b, kind)) })
	}
}

// CheckTriangular runs the cases of one kind, and returns the first failure.
func CheckTriangular(b backend.Backend, kind dense.Kind) error {
	alpha := 2 + 0i
	if kind.IsComplex() {
		alpha = 2 - 1i
	}
	shapes := []Shape{
		{Order: 1, Columns: 1, Alpha: 1},
		{Order: 7, Columns: 1, Padding: 1, Alpha: alpha},
		{Order: 3, Columns: 4, Padding: 2, Alpha: 0},
		{Order: 9, Columns: 37, Alpha: alpha},
		{Order: 67, Columns: 3, Padding: 3, Alpha: alpha},
	}
	for _, shape := range shapes {
		for _, flags := range AllFlags() {
			err := shape.Check(b, kind, flags)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// AllFlags returns every way to apply a triangle, without operands.
func AllFlags() []dense.Triangular {
	ops := []dense.Op{dense.NoTrans, dense.Trans, dense.Conj, dense.ConjTrans}
	var all []dense.Triangular
	for _, solves := range []bool{false, true} {
		for _, triangle := range []dense.Triangle{dense.Upper, dense.Lower} {
			for _, isUnit := range []bool{false, true} {
				for _, opA := range ops {
					for _, opB := range ops {
						all = append(all, dense.Triangular{Solves: solves, Triangle: triangle, IsUnit: isUnit, OpA: opA, OpB: opB})
					}
				}
			}
		}
	}
	return all
}

// Shape is a triangular case but for its kind and flags. OpB(B) is Order×Columns.
type Shape struct {
	Order, Columns, Padding int
	Alpha                   complex128
}

// Check reserves and applies one well-conditioned triangle, and says what is wrong.
func (s Shape) Check(b backend.Backend, kind dense.Kind, flags dense.Triangular) error {
	apply := map[dense.Kind]func(backend.Backend, Shape, dense.Triangular) error{
		dense.Float32:    apply[float32],
		dense.Float64:    apply[float64],
		dense.Complex64:  apply[complex64],
		dense.Complex128: apply[complex128],
	}[kind]
	err := apply(b, s, flags)
	if err != nil {
		return fmt.Errorf("%v %+v, solves %v, triangle %d, unit %v, ops %d and %d: %w",
			kind, s, flags.Solves, flags.Triangle, flags.IsUnit, flags.OpA, flags.OpB, err)
	}
	return nil
}

func apply[T dense.Scalar](target backend.Backend, s Shape, t dense.Triangular) error {
	random := rand.New(rand.NewPCG(uint64(s.Order), uint64(s.Columns)))
	value := func() T { return dense.Narrow[T](complex(2*random.Float64()-1, 2*random.Float64()-1)) }
	a, full := newTriangle(s, &t, value)
	rows, cols := dense.Orient(t.OpB, s.Order, s.Columns)
	b := newArray(rows, cols, s.Padding, value)
	want := b.clone()
	rowsOfA := full.columns(t.OpA ^ dense.Trans)
	for j, column := range b.columns(t.OpB) {
		for i, row := range rowsOfA {
			var sum complex128
			for l := range row {
				sum += row[l] * column[l]
			}
			want.set(t.OpB, i, j, sum)
		}
	}
	// A solve undoes the product.
	if t.Solves {
		b, want = want, b
	}
	for j := range s.Columns {
		for i := range s.Order {
			want.set(t.OpB, i, j, s.Alpha*dense.Widen(want.at(t.OpB, i, j)))
		}
	}
	if s.Alpha == 0 {
		a = newArray(s.Order, s.Order, s.Padding, nan[T])
		b = newArray(rows, cols, s.Padding, nan[T])
	}

	t.Alpha = s.Alpha
	t.A = a.view
	t.B = b.view
	sizes := t
	sizes.A.Ptr = nil
	sizes.B.Ptr = nil
	err := target.ReserveTriangular(&sizes)
	if err != nil {
		return err
	}
	oldA := a.clone()
	err = target.ApplyTriangular(&t)
	if err != nil {
		return err
	}
	return cmp.Or(a.differs("A", oldA), b.strays("B", want))
}

// newTriangle returns a triangle with a dominant diagonal, as it is stored and as it is meant.
func newTriangle[T dense.Scalar](s Shape, t *dense.Triangular, value func() T) (stored, full array[T]) {
	stored = newArray(s.Order, s.Order, s.Padding, nan[T])
	full = newArray(s.Order, s.Order, s.Padding, func() T { return 0 })
	for j := range s.Order {
		for i := range s.Order {
			at := full.index(i, j)
			switch {
			case i == j && t.IsUnit:
				full.data[at] = 1
			case i == j:
				full.data[at] = 2 + value()
				stored.data[at] = full.data[at]
			case (i < j) == (t.Triangle == dense.Upper):
				full.data[at] = value() / dense.Narrow[T](complex(float64(s.Order), 0))
				stored.data[at] = full.data[at]
			}
		}
	}
	return stored, full
}

// columns returns the columns of op(a), in double precision.
func (a array[T]) columns(op dense.Op) [][]complex128 {
	rows, cols := dense.Orient(op, a.view.Rows, a.view.Cols)
	all := make([][]complex128, cols)
	for j := range all {
		all[j] = make([]complex128, rows)
		for i := range rows {
			all[j][i] = dense.Widen(a.at(op, i, j))
		}
	}
	return all
}

// set writes element (i, j) of op(a).
func (a array[T]) set(op dense.Op, i, j int, x complex128) {
	if op.Conjugates() {
		x = cmplx.Conj(x)
	}
	a.data[a.index(dense.Orient(op, i, j))] = dense.Narrow[T](x)
}

// strays is differs, but it allows for rounding in elements of size about 1.
func (a array[T]) strays(name string, want array[T]) error {
	tolerance := 1e-12
	if a.view.Kind.Real() == dense.Float32 {
		tolerance = 5e-5
	}
	rounded := a.clone()
	for at, got := range a.data {
		if cmplx.Abs(dense.Widen(got-want.data[at])) <= tolerance {
			rounded.data[at] = want.data[at]
		}
	}
	return rounded.differs(name, want)
}
