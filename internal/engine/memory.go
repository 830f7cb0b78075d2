package engine

import (
	"errors"
	"fmt"

	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/wire"
)

// Totals is what the schedules of all ranks add up to, in bytes.
type Totals struct {
	// Memory is the most that any rank needs on the host, for operands and buffers.
	Memory int64
	// Sent is the data in all messages, and SentBetweenNodes the part that leaves its node.
	Sent, SentBetweenNodes int64
}

// need is what the ranks have said of their schedules.
type need struct {
	totals Totals
	// counted is the most bytes that any rank counts against the limit.
	counted int64
	// grows is set if some rank's workspace is too small. overCap is set if some
	// rank's would pass the cap, if it kept room for the cached schedules too.
	grows, overCap bool
}

// combineNeeds combines the figures of all ranks' schedules, given the bytes of this rank's operands.
func (e *Engine) combineNeeds(s *schedule.Schedule, operands int64, objection error) (need, error) {
	limit := e.rank.Limit()
	buffers := e.workspace.hostBytes(s.Workspace)
	grown := e.workspace.grownFor(s.Workspace)
	isDistant := func(peer int) bool { return !e.rank.Machine.Topology.SameNode(peer, e.rank.Number) }
	n := need{
		totals:  Totals{Memory: operands + buffers, Sent: int64(s.Sent), SentBetweenNodes: int64(s.SentTo(isDistant))},
		counted: buffers,
		grows:   grown != e.workspace.sizes(),
	}
	if limit.IsCap {
		n.counted += operands
		n.overCap = operands+e.workspace.hostBytes(grown) > limit.Room.Most
	}
	err := e.rank.Conn.Agree(wire.Ballot{Activity: "planning", Err: objection},
		wire.Max(&n.totals.Memory), wire.Max(&n.counted),
		wire.Sum(&n.totals.Sent), wire.Sum(&n.totals.SentBetweenNodes),
		wire.Any(&n.grows), wire.Any(&n.overCap),
	)
	return n, err
}

// worthMeasuring is the size from which a need is checked against what is free
// now, and not against what was free at the survey.
const worthMeasuring = 16 << 20

// measuredLimit is a limit that has been brought up to date at most once.
type measuredLimit struct {
	machine.Limit
	isMeasured bool
}

// measureIfLarge is collective if it measures.
func (e *Engine) measureIfLarge(limit *measuredLimit, n need) (err error) {
	if limit.IsCap || limit.isMeasured || !n.grows || n.counted < worthMeasuring {
		return nil
	}
	limit.isMeasured = true
	limit.Room, err = e.measureRoom()
	return err
}

func (e *Engine) measureRoom() (machine.Room, error) {
	return e.rank.MeasureRoom(e.workspace.hostBytes(e.workspace.sizes()))
}

// checkPlanningRoom refuses a task whose very planning would not fit. It is
// collective if the need is large.
func (e *Engine) checkPlanningRoom(bytes int64) (err error) {
	room := e.rank.Machine.Room
	if bytes >= worthMeasuring {
		room, err = e.measureRoom()
	}
	if err != nil || bytes <= room.Most {
		return err
	}
	return fmt.Errorf("%w: the layouts have so many small blocks that planning needs %s per rank, and %s is available: use larger blocks",
		mem.ErrExhausted, mem.Format(bytes), mem.Format(room.Most))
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
		e.cache.Purge() // the cached schedules were fitted beside the old workspace
	}
	err := e.workspace.resize(sizes, s.SharedReads)
	if err != nil && e.rank.Conn.Broken() == nil {
		return errors.Join(err, e.dropWorkspace())
	}
	return err
}
