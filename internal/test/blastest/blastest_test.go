package blastest_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/backend/cpu"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/test/blastest"
)

// faulty is a back end whose Accumulate is the function.
type faulty func(*backend.Term) error

func (faulty) Reserve(*backend.Term) error { return nil }

func (faulty) ReserveTriangular(*dense.Triangular) error { return nil }

func (faulty) ApplyTriangular(*dense.Triangular) error { return nil }

func (f faulty) Accumulate(p *backend.Term) error { return f(p) }

var correct = cpu.Gonum()

func TestWrongProductsAreCaught(t *testing.T) {
	for name, spoil := range map[string]func(*backend.Term){
		"no conjugate":   func(p *backend.Term) { p.OpB &= dense.Trans },
		"reads C":        func(p *backend.Term) { p.Beta += 1e-300 },
		"writes padding": func(p *backend.Term) { *(*complex128)(p.C.Sub(-1, 0, 1, 1).Ptr) = 0 },
		"writes A":       func(p *backend.Term) { *(*complex128)(p.A.Ptr) = 9 },
	} {
		spoiled := func(p *backend.Term) error {
			spoil(p)
			return correct.Accumulate(p)
		}
		assert.Error(t, blastest.Check(faulty(spoiled), dense.Complex128), name)
	}
}

// handingBack returns a back end that multiplies correctly, and leaves it to the
// two functions to call the receiver of any term: before the product, and after.
func handingBack(before, after func(*backend.Term)) faulty {
	return func(p *backend.Term) error {
		if p.Receiver == nil {
			return correct.Accumulate(p)
		}
		before(p)
		err := correct.Accumulate(&backend.Term{Gemm: p.Gemm, First: p.First, Last: p.Last})
		after(p)
		return err
	}
}

func TestWrongHandingBackIsCaught(t *testing.T) {
	nothing := func(*backend.Term) {}
	all := func(p *backend.Term) {
		if p.Last {
			p.Receiver.Finished(0, p.C.Cols)
		}
	}
	twice := func(p *backend.Term) {
		all(p)
		all(p)
	}
	backwards := func(p *backend.Term) {
		for j := p.C.Cols; j > 0; j-- {
			p.Receiver.Finished(j-1, j)
		}
	}
	onEveryTerm := func(p *backend.Term) { p.Receiver.Finished(0, p.C.Cols) }
	elsewhere := func(p *backend.Term) {
		var other sync.WaitGroup
		other.Go(func() { all(p) })
		other.Wait()
	}
	writesLater := func(p *backend.Term) {
		final := *(*float64)(p.C.Ptr)
		all(p)
		*(*float64)(p.C.Ptr) = final
	}

	assert.NoError(t, blastest.Check(handingBack(nothing, all), dense.Float64))
	for complaint, target := range map[string]faulty{
		"was handed back as":     handingBack(all, nothing),
		"only 0 of 1 columns":    handingBack(nothing, nothing),
		"column 1 of 1 was next": handingBack(nothing, twice),
		"column 0 of 2 was next": handingBack(nothing, backwards),
		"before the last term":   handingBack(nothing, onEveryTerm),
		"on another goroutine":   handingBack(nothing, elsewhere),
		"want 12345":             handingBack(nothing, writesLater),
	} {
		assert.ErrorContains(t, blastest.Check(target, dense.Float64), complaint)
	}
}

// misapplying is a back end that spoils each triangle before it applies it.
type misapplying struct {
	backend.Backend
	spoil func(*dense.Triangular)
}

func (m misapplying) ApplyTriangular(t *dense.Triangular) error {
	m.spoil(t)
	return m.Backend.ApplyTriangular(t)
}

func TestWrongTrianglesAreCaught(t *testing.T) {
	for name, spoil := range map[string]func(*dense.Triangular){
		"A not conjugated":   func(t *dense.Triangular) { t.OpA &= dense.Trans },
		"B not conjugated":   func(t *dense.Triangular) { t.OpB &= dense.Trans },
		"other triangle":     func(t *dense.Triangular) { t.Triangle = t.Triangle.Transposed() },
		"reads the diagonal": func(t *dense.Triangular) { t.IsUnit = false },
		"never solves":       func(t *dense.Triangular) { t.Solves = false },
		"inexact":            func(t *dense.Triangular) { t.Alpha *= 1 + 1e-10 },
		"writes padding":     func(t *dense.Triangular) { *(*complex128)(t.B.Sub(-1, 0, 1, 1).Ptr) = 0 },
	} {
		assert.Error(t, blastest.CheckTriangular(misapplying{Backend: correct, spoil: spoil}, dense.Complex128), name)
	}
}
