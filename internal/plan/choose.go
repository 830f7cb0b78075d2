package plan

import (
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/plan/cost"
	"github.com/gocosma/gocosma/internal/plan/grid"
	"github.com/gocosma/gocosma/internal/plan/tiling"
)

// sizing is what the plan of a product keeps, to refit its steps and sum itself up.
type sizing struct {
	estimate
	model      cost.Model
	workers    int
	idleReason string
	// What a detour adds: the words of all ranks, and the messages of the busiest.
	detourWords, detourMessages float64
}

// A planner makes the plans that one product could have, and picks the fastest.
type planner struct {
	blank   Plan // has all but an assignment and its walk
	workers workers
	model   cost.Model
	held    [dist.Names]holdings
}

// planProduct decides who multiplies what, and how the data gets there.
func planProduct(blank Plan, c Conditions) (*Plan, error) {
	t := &blank.Task
	blank.OnGPU = c.OnGPU
	blank.Overlap = c.Overlap
	p := planner{blank: blank, workers: c.workers(), model: c.model(t.Size(), t.Kind, t.AllOnDevice())}
	if t.IsNative() {
		return p.native(*t, t.Request.Native.layouts.division), nil
	}
	even, err := divideEvenly(c, p.workers, grid.Problem{
		Size:         t.Size(),
		ElementSize:  t.Kind.Size(),
		Prefix:       t.prefix(),
		SharedMemory: blank.Topology.Sharing && !t.AllOnDevice(),
		Model:        p.model,
	})
	if err != nil {
		return nil, err
	}

	p.held = newHoldings(t, blank.Topology)
	best := p.direct(even.assignment, even.Asked, even.IdleReason)
	if t.Request.Prefix == "" {
		best = p.orStationary(best)
	}
	if best.sizing.demand.InShares.HasMessages() {
		best = p.orGrouped(best, even)
		best = p.orDetour(best, even)
	}
	if even.Asked.K == 1 && best.mayDeepen() {
		cores := max(1, float64(c.Machine.Cores)/float64(c.Machine.Ranks()))
		feed := p.model.Feed(&best.sizing.demand.InShares, cores)
		best.setWalk(best.sizing.brick.Deepen(best.Walk, best.budget, feed))
	}
	return best, nil
}

// mayDeepen reports whether a [cost.Feed] describes the plan: each GPU gets its panels
// from the host with no messages, and gives back one tile.
func (p *Plan) mayDeepen() bool {
	isFedFromHost := p.overlapsDownloads() && !p.Task.A.OnDevice && !p.Task.B.OnDevice
	isLocal := p.Detour == nil && !p.sizing.demand.InShares.HasMessages()
	return isFedFromHost && isLocal && p.Steps.M*p.Steps.N == 1
}

// native returns the plan of a task whose layouts were made for a division. Its
// walk was fitted to the memory limit then.
func (p *planner) native(t Task, d division) *Plan {
	plan := p.blank
	plan.Task = t
	plan.Assignment = d.assignment
	plan.isNative = true
	e := newEstimate(&t, &d.assignment, plan.Topology, newHoldings(&t, plan.Topology))
	plan.sizing = sizing{estimate: e, model: p.model, workers: d.workers, idleReason: d.IdleReason}
	plan.sizing.words = nativeWords(t.Size(), d.Grid)
	plan.sizing.demand = d.Demand
	plan.setWalk(d.Walk)
	return &plan
}

// direct returns the plan in which the workers draw on the operands where they lie.
func (p *planner) direct(a Assignment, asked dense.MNK, idleReason string) *Plan {
	plan := p.blank
	plan.Assignment = a
	e := newEstimate(&plan.Task, &a, plan.Topology, p.held)
	e.brick.Width = p.model.Width
	plan.sizing = sizing{estimate: e, model: p.model, workers: len(p.workers.ranks), idleReason: idleReason}
	plan.setWalk(e.brick.Choose(asked, plan.budget, &e.demand, &p.model))
	return &plan
}

// better returns the rival if it fits in memory and the other does not, or else if
// it takes less than a share of the other's time.
func better(best, rival *Plan, share float64) *Plan {
	bestFits, rivalFits := best.buffers <= best.budget, rival.buffers <= rival.budget
	if bestFits != rivalFits && rivalFits || bestFits == rivalFits && rival.seconds() < share*best.seconds() {
		return rival
	}
	return best
}

// orStationary compares a plan with the three that leave an operand where it lies.
func (p *planner) orStationary(best *Plan) *Plan {
	mayWork := make(map[int]bool, len(p.workers.ranks))
	for _, rank := range p.workers.ranks {
		mayWork[rank] = true
	}
	for _, name := range []dist.Name{dist.C, dist.A, dist.B} {
		a, possible := stationary(p.blank.Task.Operand(name), shapes[name], mayWork)
		if possible {
			best = better(best, p.direct(a, dense.Unsplit, "an operand stays where it lies, and they hold none of it"), 1)
		}
	}
	return best
}

// orGrouped compares a plan with the even one whose bricks follow the layouts.
func (p *planner) orGrouped(best *Plan, even division) *Plan {
	t := &p.blank.Task
	a, possible := grouped(t, even.assignment)
	if !possible {
		return best
	}
	nodesAreNoMatter := len(p.workers.onNode) == 1 || slices.Max(p.workers.onNode) == 1
	if nodesAreNoMatter {
		a = nearOwners(t, a)
	}
	return better(best, p.direct(a, even.Asked, even.IdleReason), 1)
}

// oneRound is the walk in which a face is one panel or tile.
var oneRound = tiling.Walk{Steps: dense.Unsplit}
