package engine

import (
	"cmp"

	"github.com/gocosma/gocosma/internal/plan"
	"github.com/gocosma/gocosma/internal/plan/grid"
	"github.com/gocosma/gocosma/internal/wire"
)

// Conditions returns what the planner is told about this context.
func (e *Engine) Conditions(onGPU bool) plan.Conditions {
	return plan.Conditions{
		Machine:  &e.rank.Machine,
		Limit:    e.rank.Limit(),
		OnGPU:    onGPU,
		Emulates: e.rank.Settings.GPU.Emulation,
		Overlap:  e.rank.Settings.Overlap,
	}
}

// plan is collective, because it may have to open the GPUs.
func (e *Engine) plan(task plan.Task) (*plan.Plan, error) {
	var onGPU bool
	var err error
	if task.IsNative() {
		onGPU = task.Request.Native.OnGPU()
	} else if task.Operation == plan.Multiply {
		onGPU, err = e.ChooseGPUs(plan.Product{Size: task.Size(), Kind: task.Kind, OnDevice: task.OnDevice()})
	}
	if err != nil {
		return nil, err
	}
	return once(e.rank.Conn, func() (*plan.Plan, error) { return plan.New(task, e.Conditions(onGPU)) })
}

// LayOut chooses the layouts in which a product moves least. It is collective.
func (e *Engine) LayOut(product plan.Product) (plan.Native, error) {
	if err := grid.CheckSize(product.Size); err != nil {
		return plan.Native{}, err
	}
	onGPU, err := e.ChooseGPUs(product)
	if err != nil {
		return plan.Native{}, err
	}
	return once(e.rank.Conn, func() (plan.Native, error) { return plan.NewNative(product, e.Conditions(onGPU)) })
}

// ChooseGPUs decides between CPUs and GPUs, and opens the GPUs if they are chosen.
// It is collective.
func (e *Engine) ChooseGPUs(product plan.Product) (onGPU bool, err error) {
	switch {
	case product.OnDevice || e.backends.OnlyGPUs():
		return true, e.backends.StartGPUs()
	case plan.GPUsAreFaster(&e.rank.Machine, product.Size, product.Kind, e.rank.Settings.GPU.Emulation):
		return e.backends.TryGPUs()
	}
	return false, nil
}

// once calls the planner. Thousands of goroutine ranks would all find the same, so
// one of them plans for all.
func once[V any](conn *wire.Conn, planner func() (V, error)) (V, error) {
	type outcome struct {
		value V
		err   error
	}
	found, broken := wire.Once(conn, "planning", func() outcome {
		value, err := planner()
		return outcome{value: value, err: err}
	})
	return found.value, cmp.Or(broken, found.err)
}

func (e *Engine) logPlan(p *plan.Plan) {
	if e.rank.Number != 0 || p.Task.Operation != plan.Multiply {
		return
	}
	s := p.Summary()
	name, runsOn := e.backends.Describe(p.OnGPU)
	e.rank.Log.Debug("planned", "m", s.Size.M, "n", s.Size.N, "k", s.Size.K, "steps", grid.Notation(s.Grid, s.Steps),
		"backend", name, "device", runsOn, "threads", e.rank.Threads)
}
