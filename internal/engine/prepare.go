package engine

import (
	"errors"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/engine/compile"
	"github.com/gocosma/gocosma/internal/engine/fit"
	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/machine/resource"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/plan"
)

// Prepared is a task that is ready to run.
type Prepared struct {
	Plan     *plan.Plan
	Schedule *schedule.Schedule // of this rank
	Totals   Totals
	// DeviceTransport says how operands in GPU memory move between ranks, if they do.
	DeviceTransport string

	backend    backend.Backend // only a product has one
	footprint  footprint
	isReserved bool
	reservedIn int // the back ends' epoch
}

// Prepare plans and compiles a task, and allocates its workspace. It is collective,
// unless the task is cached.
func (e *Engine) Prepare(task plan.Task) (*Prepared, error) {
	e.forgetIfSharingStopped()
	key := task.Key()
	if prepared, isCached := e.cache.get(key); isCached {
		return prepared, nil
	}
	prepared, err := e.planAndCompile(task)
	if errors.Is(err, resource.ErrSharingStopped) {
		e.forgetIfSharingStopped()
		prepared, err = e.planAndCompile(task)
	}
	if err != nil {
		return nil, err
	}
	e.cache.add(key, prepared)
	return prepared, nil
}

func (e *Engine) forgetIfSharingStopped() {
	sharing := e.rank.Machine.Topology.Sharing
	if e.cachedShared && !sharing {
		e.cache.purge()
	}
	e.cachedShared = sharing
}

// planAndCompile tries plans with ever smaller buffers, until one fits every rank's
// memory. The limit is checked against the schedules themselves, and not against
// the planner's estimate.
func (e *Engine) planAndCompile(task plan.Task) (*Prepared, error) {
	b := e.newBudget(&task)
	planningBytes := task.PlanningBytes(e.rank.Machine.Ranks())
	if err := e.checkPlanningRoom(b, planningBytes); err != nil {
		return nil, err
	}
	p, err := e.plan(task)
	if err != nil {
		return nil, err
	}
	if err := e.checkPlanningRoom(b, planningBytes+p.StepBytes()); err != nil {
		return nil, err
	}
	var search fit.Search
	var noRoomOnGPU error
	for p != nil {
		prepared, need, err := e.compile(p, b)
		if err != nil {
			return nil, err
		}
		if !need.IsCutShort && need.Bytes <= b.Limit.Room.Fair {
			err = e.install(prepared, need, b)
			if !e.isTooLargeForGPU(task, err) {
				return prepared, err
			}
			noRoomOnGPU = err
		}
		p = search.Next(p, need.Need)
	}
	if noRoomOnGPU != nil {
		return nil, noRoomOnGPU
	}

	p, err = search.Best(&b.Budget)
	if err != nil {
		return nil, err
	}
	prepared, need, err := e.compile(p, b)
	if err != nil {
		return nil, err
	}
	return prepared, e.install(prepared, need, b)
}

// isTooLargeForGPU takes the error of an allocation, which alone shows whether the
// GPUs have room for the buffers.
func (e *Engine) isTooLargeForGPU(task plan.Task, err error) bool {
	return errors.Is(err, mem.ErrExhausted) && task.OnDevice() && e.rank.Conn.Broken() == nil
}

// compile makes this rank's schedule, and finds what those of all ranks need. It is collective.
func (e *Engine) compile(p *plan.Plan, b *budget) (*Prepared, need, error) {
	prepared := &Prepared{Plan: p}
	var noBackend error
	if p.Task.Operation == plan.Multiply {
		prepared.backend, noBackend = e.backends.For(p.OnGPU, p.Task.Kind)
	}
	prepared.Schedule = b.Compile(compile.New(p), e.rank.Number)
	n := e.ownNeed(prepared.Schedule, b)
	err := e.combine(&n, noBackend)
	if err == nil && n.grows {
		err = e.measureIfLarge(b, n.Bytes)
	}
	return prepared, n, err
}

// install makes room for a schedule that fits, and completes its record.
func (e *Engine) install(prepared *Prepared, need need, b *budget) error {
	if err := e.makeRoom(prepared.Schedule, need); err != nil {
		return err
	}
	prepared.Totals = need.totals
	prepared.footprint = footprint{bytes: need.scheduleBytes + planBytes(prepared.Plan), room: need.cacheRoom(b.Limit)}
	if e.workspace.isConnected() && prepared.Plan.Task.OnDevice() {
		prepared.DeviceTransport = e.workspace.transport.Name
	}
	e.logPlan(prepared.Plan)
	return nil
}
