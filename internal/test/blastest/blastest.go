// Package blastest is the conformance suite of every [backend.Backend].
package blastest

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/dense"
)

// Conform checks b against a triple loop, on host memory: in all kinds, with
// all pairs of ops, with strides, in one panel and in several. The data are
// small integers, so the results must be exact.
func Conform(t *testing.T, b backend.Backend) {
	for _, kind := range []dense.Kind{dense.Float32, dense.Float64, dense.Complex64, dense.Complex128} {
		t.Run(kind.String(), func(t *testing.T) { require.NoError(t, Check(b, kind)) })
	}
}

// Check runs the cases of one kind, and returns the first failure.
func Check(b backend.Backend, kind dense.Kind) error {
	run := map[dense.Kind]func(backend.Backend, product, *rand.Rand) error{
		dense.Float32: run[float32], dense.Float64: run[float64],
		dense.Complex64: run[complex64], dense.Complex128: run[complex128],
	}[kind]
	random := rand.New(rand.NewPCG(1, uint64(kind)))
	for _, p := range products(kind) {
		if err := run(b, p, random); err != nil {
			return fmt.Errorf("%v %+v: %w", kind, p, err)
		}
	}
	return nil
}

// product is one case: a tile of C and the depths of its panels.
type product struct {
	m, n        int
	panels      []int
	padding     int
	opA, opB    dense.Op
	alpha, beta complex128
}

func products(kind dense.Kind) (all []product) {
	ops, alpha, beta := []dense.Op{dense.NoTrans, dense.Trans}, 2+0i, -3+0i
	if kind.IsComplex() {
		ops, alpha, beta = append(ops, dense.ConjTrans), 2-1i, -3+2i
	}
	for _, opA := range ops {
		for _, opB := range ops {
			all = append(all,
				product{1, 1, []int{1}, 0, opA, opB, 1, 0},
				product{5, 2, []int{1}, 0, opA, opB, alpha, beta},
				product{1, 9, []int{4, 4}, 2, opA, opB, alpha, 1},
				product{9, 1, []int{7}, 1, opA, opB, -1, 0},
				product{17, 13, []int{5, 1, 8}, 3, opA, opB, alpha, 0},
				product{12, 19, []int{3, 9}, 0, opA, opB, alpha, beta},
				product{197, 67, []int{3, 2}, 1, opA, opB, 1, beta},
				product{6, 7, []int{261}, 5, opA, opB, alpha, 0},
			)
		}
	}
	return all
}

// array is a matrix with padding below and a guard column on each side, all NaN.
type array[T dense.Scalar] struct {
	data []T
	dense.View
}

func nan[T dense.Scalar]() T { return dense.Narrow[T](complex(math.NaN(), math.NaN())) }

func newArray[T dense.Scalar](rows, cols, padding int, value func() T) array[T] {
	stride := rows + padding
	a := array[T]{data: slices.Repeat([]T{nan[T]()}, (cols+2)*stride)}
	a.View = dense.ViewOf(a.data[stride:], rows, cols, stride)
	for j := range cols {
		for i := range rows {
			a.data[a.index(i, j)] = value()
		}
	}
	return a
}

func (a array[T]) index(i, j int) int { return i + (j+1)*a.Stride }

// at returns element (i, j) of op(a).
func (a array[T]) at(op dense.Op, i, j int) T {
	x := a.data[a.index(dense.Orient(op, i, j))]
	if op.Conjugates() {
		return dense.Narrow[T](cmplx.Conj(dense.Widen(x)))
	}
	return x
}

// differs reports where a's memory is not as wanted. NaN equals NaN.
func (a array[T]) differs(name string, want []T) error {
	for at, got := range a.data {
		if got != want[at] && !(cmplx.IsNaN(dense.Widen(got)) && cmplx.IsNaN(dense.Widen(want[at]))) {
			return fmt.Errorf("%s(%d, %d) is %v, want %v", name, at%a.Stride, at/a.Stride-1, got, want[at])
		}
	}
	return nil
}

func run[T dense.Scalar](target backend.Backend, p product, random *rand.Rand) error {
	small := func() T { return dense.Narrow[T](complex(float64(random.IntN(9)-4), float64(random.IntN(9)-4))) }
	operand := func(op dense.Op, rows, cols int) array[T] {
		rows, cols = dense.Orient(op, rows, cols)
		return newArray(rows, cols, p.padding, small)
	}
	c := newArray(p.m, p.n, p.padding, small)
	if p.beta == 0 {
		c = newArray(p.m, p.n, p.padding, nan[T])
	}
	want, beta := slices.Clone(c.data), p.beta
	for i, k := range p.panels {
		a, b := operand(p.opA, p.m, k), operand(p.opB, k, p.n)
		g := dense.Gemm{Alpha: p.alpha, Beta: beta, OpA: p.opA, OpB: p.opB, A: a.View, B: b.View, C: c.View}
		tripleLoop(&g, a, b, array[T]{want, c.View})
		if err := accumulate(target, &backend.Panel{Gemm: g, First: i == 0, Last: i == len(p.panels)-1}, a, b); err != nil {
			return err
		}
		beta = 1
	}
	return c.differs("C", want)
}

// accumulate adds a panel, which must come back unchanged, and then spoils it,
// as the engine does when it receives the next.
func accumulate[T dense.Scalar](target backend.Backend, p *backend.Panel, a, b array[T]) error {
	oldA, oldB := slices.Clone(a.data), slices.Clone(b.data)
	if err := target.Accumulate(p); err != nil {
		return err
	}
	if err := a.differs("A", oldA); err != nil {
		return err
	}
	err := b.differs("B", oldB)
	copy(a.data, slices.Repeat([]T{nan[T]()}, len(a.data)))
	copy(b.data, slices.Repeat([]T{nan[T]()}, len(b.data)))
	*p = backend.Panel{}
	return err
}

func tripleLoop[T dense.Scalar](g *dense.Gemm, a, b, c array[T]) {
	m, n, k := g.Dims()
	for j := range n {
		for i := range m {
			var sum T
			for l := range k {
				sum += a.at(g.OpA, i, l) * b.at(g.OpB, l, j)
			}
			if sum *= dense.Narrow[T](g.Alpha); g.Beta != 0 {
				sum += dense.Narrow[T](g.Beta) * c.data[c.index(i, j)]
			}
			c.data[c.index(i, j)] = sum
		}
	}
}
