// Package blastest is the conformance suite of every [backend.Backend].
package blastest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/dense"
)

// Conform checks b against a triple loop, on host memory: in all kinds, with all
// pairs of ops, with strides, in one term and in several, and with and without a
// [backend.Receiver]. The data are small integers, so the results must be exact.
func Conform(t *testing.T, b backend.Backend) {
	for _, kind := range []dense.Kind{dense.Float32, dense.Float64, dense.Complex64, dense.Complex128} {
		t.Run(kind.String(), func(t *testing.T) { require.NoError(t, Check(b, kind)) })
	}
}

// Check runs the cases of one kind, and returns the first failure.
func Check(b backend.Backend, kind dense.Kind) error {
	run := map[dense.Kind]func(backend.Backend, product, *rand.Rand) error{
		dense.Float32:    run[float32],
		dense.Float64:    run[float64],
		dense.Complex64:  run[complex64],
		dense.Complex128: run[complex128],
	}[kind]
	random := rand.New(rand.NewPCG(1, uint64(kind)))
	for _, p := range products(kind) {
		if err := run(b, p, random); err != nil {
			return fmt.Errorf("%v %+v: %w", kind, p, err)
		}
	}
	return nil
}

// product is one case: a tile of C and the depths of its terms.
type product struct {
	m, n        int
	terms       []int
	padding     int
	opA, opB    dense.Op
	alpha, beta complex128
	hasReceiver bool
}

func products(kind dense.Kind) []product {
	ops := []dense.Op{dense.NoTrans, dense.Trans}
	alpha := 2 + 0i
	beta := -3 + 0i
	if kind.IsComplex() {
		ops = append(ops, dense.ConjTrans)
		alpha = 2 - 1i
		beta = -3 + 2i
	}
	forAllOps := []product{
		{m: 1, n: 1, terms: []int{1}, alpha: 1},
		{m: 5, n: 2, terms: []int{1}, alpha: alpha, beta: beta},
		{m: 1, n: 9, terms: []int{4, 4}, padding: 2, alpha: alpha, beta: 1},
		{m: 9, n: 1, terms: []int{7}, padding: 1, alpha: -1},
		{m: 17, n: 13, terms: []int{5, 1, 8}, padding: 3, alpha: alpha},
		{m: 12, n: 19, terms: []int{3, 9}, alpha: alpha, beta: beta},
		{m: 197, n: 67, terms: []int{3, 2}, padding: 1, alpha: 1, beta: beta},
		{m: 6, n: 7, terms: []int{261}, padding: 5, alpha: alpha},
	}
	var all []product
	for _, opA := range ops {
		for _, opB := range ops {
			for _, p := range forAllOps {
				p.opA = opA
				p.opB = opB
				all = append(all, p)
			}
		}
	}
	// Even the CPU hands this one back in several ranges.
	wide := product{m: 3, n: 2100, terms: []int{2, 3}, padding: 1, alpha: alpha, beta: beta}
	for i, p := range append(forAllOps, wide) {
		p.opA = ops[i%len(ops)]
		p.opB = ops[(i+1)%len(ops)]
		p.hasReceiver = true
		all = append(all, p)
	}
	return all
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
	want := c.clone()
	receiver := newReceiver(c, want)

	for i, k := range p.terms {
		a := operand(p.opA, p.m, k)
		b := operand(p.opB, k, p.n)
		term := &backend.Term{
			Gemm:  dense.Gemm{Alpha: p.alpha, Beta: 1, OpA: p.opA, OpB: p.opB, A: a.view, B: b.view, C: c.view},
			First: i == 0,
			Last:  i == len(p.terms)-1,
		}
		if term.First {
			term.Beta = p.beta
		}
		if p.hasReceiver {
			term.Receiver = receiver // on all terms, though only the last may call it
			receiver.isLastTerm = term.Last
		}
		tripleLoop(&term.Gemm, a, b, want)
		if err := accumulate(target, term, a, b); err != nil {
			return err
		}
	}
	if p.hasReceiver {
		if err := receiver.verdict(); err != nil {
			return err
		}
	}
	return c.differs("C", want)
}

// accumulate adds a term, which must come back unchanged, and then spoils it,
// as the engine does when it receives the next.
func accumulate[T dense.Scalar](target backend.Backend, p *backend.Term, a, b array[T]) error {
	oldA := a.clone()
	oldB := b.clone()
	if err := target.Accumulate(p); err != nil {
		return err
	}
	changed := cmp.Or(a.differs("A", oldA), b.differs("B", oldB))
	copy(a.data, slices.Repeat([]T{nan[T]()}, len(a.data)))
	copy(b.data, slices.Repeat([]T{nan[T]()}, len(b.data)))
	*p = backend.Term{}
	return changed
}

// tripleLoop computes g on the given arrays, in place of its own.
func tripleLoop[T dense.Scalar](g *dense.Gemm, a, b, c array[T]) {
	m, n, k := g.Dims()
	for j := range n {
		for i := range m {
			var sum T
			for l := range k {
				sum += a.at(g.OpA, i, l) * b.at(g.OpB, l, j)
			}
			sum *= dense.Narrow[T](g.Alpha)
			if g.Beta != 0 {
				sum += dense.Narrow[T](g.Beta) * c.data[c.index(i, j)]
			}
			c.data[c.index(i, j)] = sum
		}
	}
}
