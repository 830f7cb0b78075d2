package engine

import (
	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/plan"
)

// Reserve has the back ends obtain what a product needs, so that a want of memory
// shows before C is touched. It is collective, unless it has been done before.
func (e *Engine) Reserve(p *Prepared) error {
	if p.Plan.Task.Operation != plan.Multiply {
		return nil
	}
	if p.Plan.OnGPU {
		return e.reserveOnGPUs(p)
	}
	if e.cpuReserved {
		return nil
	}
	// A CPU needs the same for every product, so ranks that are idle in this one reserve too.
	anyTerm := new(backend.Term)
	err := e.rank.Conn.Check(reserveActivity, p.backend.Reserve(anyTerm))
	e.cpuReserved = err == nil
	return err
}

const reserveActivity = "reserving memory"

func (e *Engine) reserveOnGPUs(p *Prepared) error {
	if p.isReserved && p.reservedIn == e.backends.Epoch() {
		return nil
	}
	if err := e.rank.Conn.Check(reserveActivity, p.reserveTiles()); err != nil {
		return err
	}
	p.isReserved = true
	p.reservedIn = e.backends.Epoch()
	return nil
}

func (p *Prepared) reserveTiles() error {
	for term := range p.Schedule.FirstTerms() {
		if err := p.backend.Reserve(term); err != nil {
			return err
		}
	}
	return nil
}
