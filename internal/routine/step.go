package routine

import (
	"time"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/call"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/engine/run"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/internal/plan"
)

// A step is one line of a program. Its methods are collective. The scratch matrices
// have memory from reserve on.
type step interface {
	plan(*Program) error
	reserve(*Program) error
	// run ends with a reduction, so that the next step may read what any rank has written.
	run(*Program) (run.Stats, error)
}

// An equation is a step for the engine.
type equation struct {
	task plan.Task
	data matrix.Data
}

func (p *Program) addEquation(e call.Equation) {
	task, data := call.Describe(e)
	p.steps = append(p.steps, &equation{task: task, data: data})
}

// multiply adds the step C = alpha·A·B + beta·C.
func (p *Program) multiply(alpha complex128, a, b matrix.View, beta complex128, c matrix.View) {
	p.addEquation(call.Equation{Operation: plan.Multiply, Alpha: alpha, A: a, B: b, Beta: beta, Result: c})
}

// add adds the step B = alpha·A + beta·B, within a triangle.
func (p *Program) add(triangle dense.Triangle, alpha complex128, a matrix.View, beta complex128, b matrix.View) {
	p.addEquation(call.Equation{Operation: plan.Redistribute, Triangle: triangle, Alpha: alpha, A: a, Beta: beta, Result: b})
}

// copy adds the step that copies a triangle.
func (p *Program) copy(triangle dense.Triangle, from, to matrix.View) {
	p.add(triangle, 1, from, 0, to)
}

// copyStrictly is copy without the diagonal.
func (p *Program) copyStrictly(triangle dense.Triangle, from, to matrix.View) {
	order := from.Operand.Rows - 1
	i, j := 0, 1
	if triangle == dense.Lower {
		i, j = 1, 0
	}
	if order > 0 {
		p.copy(triangle, from.Sub(i, j, order, order), to.Sub(i, j, order, order))
	}
}

func (e *equation) plan(p *Program) error {
	e.task.Held = p.held
	_, err := p.composer.engine.Prepare(e.task)
	return err
}

func (e *equation) reserve(p *Program) error {
	_, err := e.ready(p.composer.engine)
	return err
}

// ready asks the engine anew, since planning another step may have displaced this one.
// Otherwise it costs a look into the cache.
func (e *equation) ready(eng *engine.Engine) (*engine.Prepared, error) {
	prepared, err := eng.Prepare(e.task)
	if err != nil {
		return nil, err
	}
	return prepared, eng.Reserve(prepared)
}

func (e *equation) run(p *Program) (run.Stats, error) {
	prepared, err := e.ready(p.composer.engine)
	if err != nil {
		return run.Stats{}, err
	}
	return p.composer.engine.Run(prepared, e.data)
}

// A realDiagonal is the step that clears the imaginary parts of a diagonal.
type realDiagonal struct{ of matrix.View }

// makeDiagonalReal adds that step, in a Hermitian routine.
func (p *Program) makeDiagonalReal(v matrix.View) {
	if p.isHermitian() {
		p.steps = append(p.steps, realDiagonal{of: v})
	}
}

func (realDiagonal) plan(*Program) error    { return nil }
func (realDiagonal) reserve(*Program) error { return nil }

func (r realDiagonal) run(p *Program) (run.Stats, error) {
	return run.Stats{}, p.composer.rank.Conn.Check(p.asked.Name(), r.of.MakeDiagonalReal())
}

// A substitution is the step in which each worker multiplies its slab of columns by a
// triangle that it has all of, or solves with it.
type substitution struct {
	local           dense.Triangular
	triangle, slabs matrix.View
	backend         backend.Backend // nil on a rank that has no slab
}

func (*substitution) plan(*Program) error { return nil }

func (s *substitution) reserve(p *Program) (err error) {
	c := p.composer
	for _, slab := range s.slabs.Rectangles() { // one at most
		s.local.A = arrayOf(s.triangle)
		s.local.B = slab
		s.local.OpB = s.slabs.Operand.Op
		s.backend, err = c.backends.For(p.onGPU, p.asked.Kind)
		if err == nil {
			err = s.backend.ReserveTriangular(&s.local)
		}
	}
	return c.rank.Conn.Check("reserving memory", err)
}

func (s *substitution) run(p *Program) (run.Stats, error) {
	return p.compute(func() error {
		if s.backend == nil {
			return nil
		}
		return s.backend.ApplyTriangular(&s.local)
	})
}

// compute runs a rank's part of a step that sends no data, and waits for the others.
func (p *Program) compute(part func() error) (stats run.Stats, err error) {
	start := time.Now()
	err = part()
	stats.Compute = time.Since(start)
	err = p.composer.rank.Conn.Check(p.asked.Name(), err)
	stats.Wait = time.Since(start) - stats.Compute
	return stats, err
}
