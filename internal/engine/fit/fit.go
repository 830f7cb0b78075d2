// Package fit finds the plan whose operands, buffers and schedules fit a memory limit.
// More steps make the buffers smaller but the schedules longer, so the last plan
// need not be the one that takes least. It needs no communicator.
package fit

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/gocosma/gocosma/internal/engine/compile"
	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/plan"
)

// Budget is a limit, and what a task's operands take of it.
type Budget struct {
	Limit machine.Limit
	// operands is the bytes on each rank, and most the largest of them. They are 0
	// unless the limit is a cap.
	operands map[int]int64
	most     int64
	// held counts on every rank in their place, in a step of a larger routine.
	held int64
}

// NewBudget takes the bytes of the operands that each rank holds on the host.
func NewBudget(limit machine.Limit, operands map[int]int64) Budget {
	b := Budget{Limit: limit}
	if limit.IsCap {
		b.operands = operands
	}
	for _, bytes := range b.operands {
		b.most = max(b.most, bytes)
	}
	return b
}

// StepBudget takes a task's [plan.Task.Held].
func StepBudget(limit machine.Limit, held int64) Budget {
	return Budget{Limit: limit, most: held, held: held}
}

// Operands returns the bytes of a rank's operands that count against the limit.
func (b *Budget) Operands(rank int) int64 { return b.operands[rank] + b.held }

// CheckOperands refuses a task whose operands alone pass the limit.
func (b *Budget) CheckOperands() error {
	if b.most > b.Limit.Room.Most {
		return fmt.Errorf("%w; that is for its matrices alone", b.Limit.Refuse(b.most))
	}
	return nil
}

// CheckPlanning refuses a task whose very planning would not fit.
func (b *Budget) CheckPlanning(bytes int64) error {
	left := b.Limit.Room.Most - b.most
	switch {
	case schedule.Counted(bytes) <= max(0, left):
		return nil
	case left < 0:
		return b.CheckOperands()
	}
	return b.Limit.Explain(fmt.Errorf("%w: the layouts have so many small blocks that planning needs %s per rank, and %s is available: use larger blocks, or raise the limit",
		mem.ErrExhausted, mem.Format(bytes), mem.Format(left)))
}

// Compile returns a rank's schedule, or nil if that alone would pass the limit.
func (b *Budget) Compile(c *compile.Compiler, rank int) *schedule.Schedule {
	left := max(0, b.Limit.Room.Most-b.Operands(rank))
	return c.Within(rank, schedule.Uncounted+min(left, largestSchedule))
}

// largestSchedule keeps the sum above from overflowing.
const largestSchedule = 1 << 60

// Need is what a plan asks of the neediest ranks.
type Need struct {
	// Bytes is all that counts against the limit, and Schedule what counts of a schedule.
	Bytes, Schedule int64
	// IsCutShort is set if some rank gave up its schedule. The figures then mean nothing.
	IsCutShort bool
}

// A Search goes through ever smaller buffers, and remembers the plan that needs least.
type Search struct {
	best     *plan.Plan
	least    Need
	cutShort *plan.Plan // whose schedule was given up, if any's was
}

// Next takes the need of a plan that did not fit. It returns the plan to try next, or nil.
func (s *Search) Next(p *plan.Plan, need Need) *plan.Plan {
	switch {
	case need.IsCutShort:
		s.cutShort = p
	case s.best == nil || need.Bytes < s.least.Bytes:
		s.best = p
		s.least = need
	}
	if p.Detour != nil {
		return p.Smaller() // which has other schedules altogether
	}
	for smaller := p; !need.IsCutShort && !smaller.IsSmallest(); {
		smaller = smaller.Smaller()
		if smaller.Walk != p.Walk {
			return smaller
		}
	}
	return nil
}

// Best ends a search in which no plan kept to a rank's fair room. It returns the one that
// needs least, if a rank may take that much, or else the refusal of the call.
func (s *Search) Best(b *Budget) (*plan.Plan, error) {
	most := b.Limit.Room.Most
	switch {
	case s.best != nil && s.least.Bytes <= most:
		return s.best, nil
	case s.best != nil && s.least.Schedule > 0:
		return nil, fmt.Errorf("%w; its schedule takes %s of that: %s", b.Limit.Refuse(s.least.Bytes), mem.Format(s.least.Schedule), remedy)
	case s.best != nil:
		return nil, b.Limit.Refuse(s.least.Bytes)
	case b.most > most:
		return nil, b.CheckOperands()
	}
	return nil, b.Limit.Explain(fmt.Errorf("%w: the limit of %s per rank leaves %s beside the matrices, and the call's schedule of %s alone needs more: %s",
		mem.ErrExhausted, mem.Format(most), mem.Format(most-b.most), english.Plural(s.cutShort.Steps.Volume(), "round", ""), remedy))
}

const remedy = "use larger blocks or fewer steps, or raise the limit"
