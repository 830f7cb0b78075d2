package engine

import (
	"errors"
	"math"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/engine/compile"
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
	isReserved bool
	reservedIn int // the back ends' epoch
}

// Prepare plans and compiles a task, and allocates its workspace. It is collective,
// unless the task is cached.
func (e *Engine) Prepare(task plan.Task) (*Prepared, error) {
	e.forgetIfSharingStopped()
	key := task.Key()
	if prepared, isCached := e.cache.Get(key); isCached {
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
	e.cache.Add(key, prepared)
	return prepared, nil
}

func (e *Engine) forgetIfSharingStopped() {
	sharing := e.rank.Machine.Topology.Sharing
	if e.cachedShared && !sharing {
		e.cache.Purge()
	}
	e.cachedShared = sharing
}

// planAndCompile tries plans with ever smaller buffers, until one fits every rank's
// memory. The limit is checked against the schedules themselves, and not against
// the planner's estimate.
func (e *Engine) planAndCompile(task plan.Task) (*Prepared, error) {
	p, err := e.plan(task)
	if err != nil {
		return nil, err
	}
	prepared := new(Prepared)
	var noBackend error
	if task.Operation == plan.Multiply {
		prepared.backend, noBackend = e.backends.For(p.OnGPU, task.Kind)
	}
	operands := task.HostBytes()[e.rank.Number]
	limit := measuredLimit{Limit: e.rank.Limit()}
	least := int64(math.MaxInt64)
	for {
		s := compile.Schedule(p, e.rank.Number)
		need, err := e.combineNeeds(s, operands, noBackend)
		if err == nil {
			err = e.measureIfLarge(&limit, need)
		}
		if err != nil {
			return nil, err
		}
		least = min(least, need.counted)
		fits := need.counted <= limit.Room.Fair || p.IsSmallest() && need.counted <= limit.Room.Most
		if fits {
			prepared.Plan = p
			prepared.Schedule = s
			err = e.install(prepared, need)
			// Only the allocation shows whether the GPUs have room for the buffers.
			isTooLarge := errors.Is(err, mem.ErrExhausted) && task.OnDevice() && e.rank.Conn.Broken() == nil
			if !isTooLarge || p.IsSmallest() {
				return prepared, err
			}
		}
		if p.IsSmallest() {
			return nil, limit.Refuse(least)
		}
		p = p.Smaller()
	}
}

// install makes room for a schedule that fits, and completes its record.
func (e *Engine) install(prepared *Prepared, need need) error {
	if err := e.makeRoom(prepared.Schedule, need); err != nil {
		return err
	}
	prepared.Totals = need.totals
	if e.workspace.isConnected() && prepared.Plan.Task.OnDevice() {
		prepared.DeviceTransport = e.workspace.transport.Name
	}
	e.logPlan(prepared.Plan)
	return nil
}
