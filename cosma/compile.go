package cosma

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/wire"
)

// A task is all that a schedule depends on. An operand that is not read has no Dist.
type task struct {
	engine.Product
	plan    *plan
	swapped bool // the caller asked for the transpose of this product
	square  bool // A and B are the same memory
}

// steps returns the steps that the plan asks for, in terms of this product.
func (t *task) steps() string {
	if t.plan == nil {
		return ""
	} else if t.swapped {
		return strings.NewReplacer("m", "n", "n", "m").Replace(strings.ToLower(t.plan.steps))
	}
	return t.plan.steps
}

func (x *call) task() task {
	t := task{engine.Product{Kind: x.kind, C: x.c.asStored()}, x.plan, x.swapped, x.square}
	if a := x.a.asStored(); x.alpha != 0 && min(a.Rows, a.Cols, t.C.Rows, t.C.Cols) > 0 {
		if t.A = a; x.isProduct {
			t.B = x.b.asStored()
		}
	}
	return t
}

func (t *task) key() digest.Hash {
	key := t.plan.key().Ints(int(t.Kind), int(count(t.swapped)), int(count(t.square)))
	for _, o := range [...]engine.Operand{t.A, t.B, t.C} {
		if key = key.Int(0); o.Dist != nil {
			key = key.Int(int(o.Key()))
		}
	}
	return key
}

// compiled is this rank's schedule for a task, with the figures of all ranks.
type compiled struct {
	*engine.Schedule
	onGPU   bool
	backend backend.Backend
	report  Report

	product    *engine.Product // nil unless the task multiplies
	isReserved bool
	reservedIn int // the epoch of its reservation
}

// scheduleFor is collective, unless the schedule is cached.
func (c *Context) scheduleFor(t task) (*compiled, error) {
	if p, ok := c.cache.Get(t.key()); ok {
		return p, nil
	}
	p, err := c.compile(t)
	if errors.Is(err, errSharingStopped) {
		p, err = c.compile(t)
	}
	if err == nil {
		c.cache.Add(t.key(), p)
	}
	return p, err
}

func (c *Context) compile(t task) (*compiled, error) {
	if err := c.checkPlanningRoom(t.PlanningBytes()); err != nil {
		return nil, err
	}
	switch rank := c.Rank(); {
	case t.A.Dist == nil:
		return c.fit(&t, nil, func(float64) (*engine.Schedule, float64) {
			return engine.Scale(t.Kind, t.C, rank), 0
		})
	case t.B.Dist == nil:
		const worthARound = 64 << 20
		move := engine.Move{Kind: t.Kind, A: t.A, C: t.C}
		return c.fit(&t, nil, func(budget float64) (*engine.Schedule, float64) {
			rounds := move.Rounds(int(max(0, min(budget, worthARound))))
			return engine.Redistribute(&move, rounds, c.cluster.Nodes, rank), min(budget, worthARound)
		})
	}
	return c.compileProduct(&t)
}

// checkPlanningRoom is collective if the need is large.
func (c *Context) checkPlanningRoom(need int64) (err error) {
	room := c.room
	if need >= worthMeasuring {
		room, err = c.measureRoom()
	}
	if err != nil || need <= room.most {
		return err
	}
	return fmt.Errorf("%w: the layouts have so many small blocks that planning needs %s per rank, and %s is available: use larger blocks",
		ErrMemory, mem.Format(need), mem.Format(room.most))
}

// A drafter returns a schedule whose buffers should fit a budget, and
// what it expects the buffers to take.
type drafter func(budget float64) (*engine.Schedule, float64)

// A draft is a schedule with what all ranks have said of theirs.
type draft struct {
	*engine.Schedule
	memory, counted int64 // the most on any rank: in all, and against the limit
	sent, distant   int64 // bytes from all ranks: in all, and to other nodes
	grows, tooLarge bool  // the workspace, on some rank
}

// fit drafts schedules with ever smaller buffers until one fits every rank's
// memory, and makes room for it. The limit is checked against the schedules
// themselves, and not against an estimate.
func (c *Context) fit(t *task, invalid error, next drafter) (*compiled, error) {
	own, largest := t.operandBytes(c.Rank())
	limit := room{fair: c.config.Memory, most: c.config.Memory}
	budget := float64(c.config.Memory - largest)
	hasCap := c.config.Memory > 0
	if !hasCap { // the operands exist, or were checked when planned
		limit = c.room
		budget = float64(limit.fair)
	}
	least := int64(math.MaxInt64)
	measured := false
	for {
		schedule, expected := next(budget)
		d, err := c.poll(schedule, own, invalid)
		if err == nil && !hasCap && !measured && d.grows && d.counted >= worthMeasuring {
			limit, err = c.measureRoom()
			measured = true
		}
		if err != nil {
			return nil, err
		}
		least = min(least, d.counted)
		isSmallest := budget <= 0
		switch {
		case d.counted <= limit.fair, isSmallest && d.counted <= limit.most:
			return c.accept(t, d)
		case isSmallest:
			return nil, c.tooLittleMemory(least, limit.most)
		}
		budget = min(budget, expected) / 2
		if budget < 256 {
			budget = 0
		}
	}
}

// operandBytes returns the host memory of the operands on a rank, and the most on any.
func (t *task) operandBytes(rank int) (own, largest int64) {
	bytes := map[int]int64{}
	for i, o := range [...]engine.Operand{t.A, t.B, t.C} {
		if o.Dist == nil || o.OnDevice || i == 1 && t.square {
			continue
		}
		for cell, owner := range o.Dist.All() {
			bytes[owner] += int64(o.Elements(cell) * t.Kind.Size())
			largest = max(largest, bytes[owner])
		}
	}
	return bytes[rank], largest
}

// poll combines the figures of all ranks' schedules.
func (c *Context) poll(s *engine.Schedule, operands int64, invalid error) (draft, error) {
	sizes, grows := c.grown(s.Workspace)
	buffers := c.hostBytes(s.Workspace)
	distant := s.SentTo(func(peer int) bool { return !c.isNear(peer) })
	d := draft{Schedule: s, memory: operands + buffers, counted: buffers, sent: int64(s.Sent), distant: int64(distant), grows: grows}
	d.tooLarge = c.config.Memory > 0 && operands+c.hostBytes(sizes) > c.config.Memory
	err := c.conn.Agree(wire.Ballot{Step: "planning", Err: invalid}, wire.Max(&d.memory), wire.Max(&d.counted),
		wire.Sum(&d.sent), wire.Sum(&d.distant), wire.Any(&d.grows), wire.Any(&d.tooLarge))
	if c.config.Memory != 0 {
		d.counted = d.memory
	}
	return d, err
}

func (c *Context) accept(t *task, d draft) (*compiled, error) {
	if d.grows || d.tooLarge {
		sizes, _ := c.grown(d.Workspace)
		if d.tooLarge {
			sizes = d.Workspace
		}
		if c.config.Memory > 0 {
			c.cache.Purge() // the cached schedules were fitted beside the old workspace
		}
		if err := c.resize(sizes, d.Schedule); err != nil {
			return nil, err
		}
	}
	p := &compiled{Schedule: d.Schedule, report: Report{MessageBytes: d.sent}}
	p.report.Memory, p.report.NetworkWords = d.memory, float64(d.distant)/float64(t.Kind.Size())
	if c.transport != nil && (t.A.OnDevice || t.B.OnDevice || t.C.OnDevice) {
		p.report.DeviceTransport = c.transport.Name
	}
	return p, nil
}

func (c *Context) tooLittleMemory(need, limit int64) error {
	return c.explainLimit(fmt.Errorf("%w: the call needs %s per rank, but the limit is %s: %s is missing",
		ErrMemory, mem.Format(need), mem.Format(limit), mem.Format(need-limit)))
}

// explainLimit adds where the memory limit comes from.
func (c *Context) explainLimit(err error) error {
	if c.config.Memory > 0 {
		return fmt.Errorf("%w (COSMA_CPU_MAX_MEMORY)", err)
	}
	return fmt.Errorf("%w (the limit is a rank's share of what its node, cgroup and ulimit -v allow)", err)
}
