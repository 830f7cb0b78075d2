// Package plan decides how a [Task] is divided among the ranks: who works, on
// which brick, in how many rounds, and how each operand gets there.
//
// It is arithmetic on descriptions. It needs no communicator and touches no
// matrix, and every rank comes to the same [Plan]. Its subpackages each answer
// one question:
//
//	grid       which equal bricks are best, and which rank gets each?
//	tiling     into how many tiles and panels is a brick cut?
//	partition  which indices go into each tile and panel?
//	cost       what do a word and a message cost?
package plan

import (
	"math"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/machine"
)

// Conditions is all that a plan depends on, besides its task.
type Conditions struct {
	Machine *machine.Machine
	Limit   machine.Limit
	// OnGPU says that the GPUs multiply, and not the CPUs.
	OnGPU bool
	// Overlap lets messages travel during the local products.
	Overlap bool
}

// Plan is the same on all ranks, and never changes.
type Plan struct {
	Task     Task
	Topology machine.Topology
	// Steps counts the steps along each dimension. In a product, those along m and n
	// make the tiles of a brick, and those along k the panels of a tile. Each round
	// takes one step: Steps.Position(round).
	Steps dense.MNK

	// Only a product has these.
	Assignment Assignment
	OnGPU      bool
	Overlap    bool
	sizing     sizing

	budget  float64 // the bytes that a rank's buffers were meant to fit in
	buffers float64 // the bytes that they are expected to take
}

var noBudget = math.Inf(1)

// New plans a task.
func New(t Task, c Conditions) (*Plan, error) {
	p := &Plan{Task: t, Topology: c.Machine.Topology}
	if t.Operation == Multiply {
		if err := p.assignBricks(c); err != nil {
			return nil, err
		}
	}
	p.budget = bufferBudget(&t, c.Limit)
	if t.IsNative() {
		p.fitSteps(noBudget) // the steps were fitted to the limit when the layouts were chosen
	} else {
		p.fitSteps(p.budget)
	}
	return p, nil
}

// bufferBudget returns the bytes that the limit leaves every rank for buffers.
func bufferBudget(t *Task, limit machine.Limit) float64 {
	var largest int64
	if limit.IsCap {
		for _, bytes := range t.HostBytes() {
			largest = max(largest, bytes)
		}
	}
	return float64(limit.Room.Fair - largest)
}

// fitSteps chooses steps whose buffers should fit a budget.
func (p *Plan) fitSteps(budget float64) {
	switch p.Task.Operation {
	case Multiply:
		p.Steps = p.sizing.brick.Fit(p.sizing.leastSteps, budget)
		p.buffers = p.sizing.brick.Buffers(p.Steps)
	case Redistribute:
		p.buffers = min(budget, worthARound)
		p.Steps = p.Task.movingSteps(int(max(0, p.buffers)))
	case Scale:
		p.Steps = dense.Unsplit
	}
}

// IsSmallest reports whether the buffers are as small as they can be made.
func (p *Plan) IsSmallest() bool { return p.budget <= 0 }

// Smaller returns the same plan with steps for about half the buffers. A plan's
// memory is an estimate, so a schedule may turn out too large for the limit.
func (p *Plan) Smaller() *Plan {
	const negligible = 256
	smaller := *p
	smaller.budget = min(p.budget, p.buffers) / 2
	if smaller.budget < negligible {
		smaller.budget = 0
	}
	smaller.fitSteps(smaller.budget)
	return &smaller
}
