package engine

import (
	"errors"

	"github.com/gocosma/gocosma/internal/engine/fit"
	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/plan"
	"github.com/gocosma/gocosma/internal/wire"
)

// Totals is what the schedules of all ranks add up to, in bytes.
type Totals struct {
	// Memory is the most that any rank needs on the host, for operands, buffers and schedule.
	Memory int64
	// Sent is the data in all messages, and SentBetweenNodes the part that leaves its node.
	Sent, SentBetweenNodes int64
}

// need is what the ranks have said of their schedules.
type need struct {
	fit.Need
	totals Totals
	// grows is set if some rank's workspace is too small. overCap is set if some
	// rank's would pass the cap, if it kept room for the cached schedules too.
	grows, overCap bool
	// scheduleBytes is the size of the largest schedule.
	scheduleBytes int64
	// beside is the most that a rank counts beside its schedule, if it keeps room in
	// its workspace for the cached schedules too.
	beside int64
}

// ownNeed returns what this rank needs for its schedule, which is nil if it was given up.
func (e *Engine) ownNeed(s *schedule.Schedule, b *budget) need {
	if s == nil {
		return need{Need: fit.Need{IsCutShort: true}}
	}
	buffers := e.workspace.hostBytes(s.Workspace)
	grown := e.workspace.grownFor(s.Workspace)
	isDistant := func(peer int) bool { return !e.rank.Machine.Topology.SameNode(peer, e.rank.Number) }
	n := need{
		grows:         grown != e.workspace.sizes(),
		scheduleBytes: s.Bytes,
		beside:        b.Operands(e.rank.Number) + e.workspace.hostBytes(grown),
	}
	counted := schedule.Counted(s.Bytes)
	n.Bytes = b.Operands(e.rank.Number) + buffers + counted
	n.overCap = b.Limit.IsCap && n.beside+counted > b.Limit.Room.Most
	n.totals = Totals{Memory: b.ownOperands + buffers + counted, Sent: int64(s.Sent), SentBetweenNodes: int64(s.SentTo(isDistant))}
	return n
}

// combine turns this rank's need into that of all.
func (e *Engine) combine(n *need, objection error) error {
	err := e.rank.Conn.Agree(wire.Ballot{Activity: "planning", Err: objection},
		wire.Max(&n.Bytes), wire.Max(&n.scheduleBytes), wire.Max(&n.beside), wire.Max(&n.totals.Memory),
		wire.Sum(&n.totals.Sent), wire.Sum(&n.totals.SentBetweenNodes),
		wire.Any(&n.grows), wire.Any(&n.overCap), wire.Any(&n.IsCutShort),
	)
	n.Schedule = schedule.Counted(n.scheduleBytes)
	return err
}

// cacheRoom returns the bytes that a limit leaves for all cached schedules, once
// room has been made for a need.
func (n need) cacheRoom(limit machine.Limit) int64 {
	taken := n.beside
	if n.overCap {
		taken = n.Bytes // the workspace is cut back to this schedule's
	}
	return schedule.Uncounted + min(max(0, limit.Room.Fair-taken), cachedBytes)
}

// worthMeasuring is the size from which a need is checked against what is free
// now, and not against what was free at the survey.
const worthMeasuring = 16 << 20

// budget is the limit on one call. It is brought up to date at most once.
type budget struct {
	fit.Budget
	ownOperands int64 // the bytes on this rank's host, whether or not they count
	isMeasured  bool
}

func (e *Engine) newBudget(task *plan.Task) *budget {
	if task.Held > 0 {
		return &budget{Budget: fit.StepBudget(e.rank.Limit(), task.Held), ownOperands: task.Held}
	}
	operands := task.HostBytes()
	return &budget{Budget: fit.NewBudget(e.rank.Limit(), operands), ownOperands: operands[e.rank.Number]}
}

// measureIfLarge takes the bytes that are about to be allocated. It is collective if it measures.
func (e *Engine) measureIfLarge(b *budget, bytes int64) (err error) {
	if b.Limit.IsCap || b.isMeasured || bytes < worthMeasuring {
		return nil
	}
	b.isMeasured = true
	b.Limit.Room, err = e.rank.MeasureRoom(e.workspace.hostBytes(e.workspace.sizes()))
	return err
}

// checkPlanningRoom refuses a task whose very planning would not fit. It is
// collective if the need is large.
func (e *Engine) checkPlanningRoom(b *budget, bytes int64) error {
	err := b.CheckPlanning(bytes)
	if err != nil || bytes < worthMeasuring {
		return err
	}
	// A cap says nothing of what is free.
	free := &budget{Budget: fit.NewBudget(e.rank.Machine.Limit(0), nil)}
	if err := e.measureIfLarge(free, bytes); err != nil {
		return err
	}
	return free.CheckPlanning(bytes)
}

// makeRoom resizes the workspace for a schedule that fits the limit. It is collective.
func (e *Engine) makeRoom(s *schedule.Schedule, n need) error {
	if !n.grows && !n.overCap {
		return nil
	}
	sizes := e.workspace.grownFor(s.Workspace)
	if n.overCap {
		sizes = s.Workspace
	}
	if e.rank.Limit().IsCap {
		e.cache.purge() // the cached schedules were fitted beside the old workspace
	}
	err := e.workspace.resize(sizes, s.SharedReads)
	if err != nil && e.rank.Conn.Broken() == nil {
		return errors.Join(err, e.dropWorkspace())
	}
	return err
}
