package plan

import (
	"maps"
	"slices"

	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/plan/cost"
)

// A Detour computes a product on copies of its matrices, which lie in the workspace
// in the native layouts. Each element then moves once more, but a block that many
// bricks use leaves its owner in one message, and not in one for each brick and round.
type Detour struct {
	// Moves redistribute A and B into their copies, and C out of its copy.
	Moves [dist.Names]*Plan
	// Product multiplies the copies.
	Product *Plan

	direct  *Plan // to fall back on, if the copies do not fit after all
	seconds float64
}

// orDetour compares a plan with that which redistributes first.
func (p *planner) orDetour(direct *Plan, even division) *Plan {
	const worthItsMemory = 0.98
	t := &p.blank.Task
	product := even.Demand.Time(&p.model, even.Walk)
	if product >= worthItsMemory*direct.seconds() {
		return direct
	}

	d := &Detour{direct: direct, seconds: product}
	copies := Task{Operation: Multiply, Kind: t.Kind}
	var copyBytes, staging, messages float64
	for name := range dist.Names {
		own := t.Operand(name)
		native := dist.Whole(nativeOwners{topology: machine.Topology{NodeOf: p.blank.Topology.NodeOf}}.layOut(name, t.Size(), &even))
		native.OnDevice = own.OnDevice
		copies.setOperand(name, native)
		move := &Plan{Task: Task{Operation: Redistribute, Kind: t.Kind, A: own, C: native}, Topology: p.blank.Topology}
		if name == dist.C {
			move.Task.A, move.Task.C = native, own
		}
		ranks := len(p.workers.ranks)
		if move.Task.PlanningBytes(ranks) > t.PlanningBytes(ranks)+plainPlanning {
			return direct
		}
		bytes := float64(native.Elements(dist.Cell{}) * t.Kind.Size()) // the first cell is the largest
		copyBytes += bytes
		staging += min(2*bytes, worthARound)
		move.fitSteps(noBudget)
		if move.StepBytes() > mostStepBytes {
			return direct
		}
		d.Moves[name] = move
		moved := move.movingTraffic()
		d.seconds += p.model.Exposed(moved)
		messages += moved.Messages
	}
	if d.seconds >= worthItsMemory*direct.seconds() {
		return direct
	}

	d.Product = p.native(copies, even)
	plan := *d.Product
	plan.Task = *t
	plan.Detour = d
	plan.sizing.detourMessages = messages
	plan.buffers += copyBytes + staging
	if plan.buffers > plan.budget {
		return direct
	}
	for _, move := range d.Moves {
		plan.sizing.detourWords += movedWords(move.Task)
	}
	return &plan
}

// plainPlanning is the bytes that planning a detour may take, beyond those of the product.
const plainPlanning = 16 << 20

// movingTraffic returns the traffic of the busiest rank in a redistribution, if
// nothing is where it belongs.
func (p *Plan) movingTraffic() (t cost.Traffic) {
	var words float64
	fewestRanks := len(p.Topology.NodeOf)
	nodes := map[int]bool{}
	for _, o := range []dist.Operand{p.Task.A, p.Task.C} {
		ofRank, onNode := map[int]float64{}, map[int]float64{}
		for cell, owner := range o.Dist.All() {
			ofRank[owner] += float64(o.Elements(cell))
			onNode[p.Topology.NodeOf[owner]] += float64(o.Elements(cell))
			nodes[p.Topology.NodeOf[owner]] = true
		}
		words = max(words, slices.Max(slices.Collect(maps.Values(ofRank))))
		t.Link = max(t.Link, slices.Max(slices.Collect(maps.Values(onNode))))
		fewestRanks = min(fewestRanks, len(ofRank))
	}
	t.Copied = 2 * words
	t.Far = words * float64(len(nodes)-1) / float64(len(nodes))
	t.Near = words - t.Far
	t.Link *= t.Far / words
	peers := float64(p.Redistribution().countAllPieces()) / float64(fewestRanks)
	t.Messages = min(peers, float64(len(p.Topology.NodeOf))) * float64(p.Steps.Volume())
	return t
}
