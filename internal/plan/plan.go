// Package plan decides how a [Task] is divided among the ranks: who works, on
// which brick, in how many rounds, and how each operand gets there.
//
// It is arithmetic on descriptions. It needs no communicator and touches no
// matrix, and every rank comes to the same [Plan]. Its subpackages each answer
// one question:
//
//	grid       which equal bricks are best, and which rank gets each?
//	tiling     into how many tiles and panels is a brick cut, and in which order?
//	partition  which indices go into each tile and panel?
//	cost       how long does that take?
package plan

import (
	"math"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/plan/tiling"
)

// Conditions is all that a plan depends on, besides its task.
type Conditions struct {
	Machine *machine.Machine
	Limit   machine.Limit
	// OnGPU says that the GPUs multiply, and not the CPUs.
	OnGPU bool
	// Emulates says that the GPUs may emulate.
	Emulates bool
	// Overlap lets messages travel during the local products.
	Overlap bool
}

// Plan is the same on all ranks, and never changes.
type Plan struct {
	Task     Task
	Topology machine.Topology
	// Walk has the steps of every operation. Each round takes one: see [Plan.StepOf].
	tiling.Walk

	// Only a product has these.
	Assignment Assignment
	OnGPU      bool
	Overlap    bool
	// Detour, if not nil, has the plans that are carried out in place of this one.
	Detour   *Detour
	isNative bool
	sizing   sizing

	budget  float64 // the bytes that a rank's buffers were meant to fit in
	buffers float64 // the bytes that they are expected to take
}

var noBudget = math.Inf(1)

// New plans a task.
func New(t Task, c Conditions) (*Plan, error) {
	p := Plan{Task: t, Topology: c.Machine.Topology, budget: bufferBudget(&t, c.Limit)}
	if t.Operation == Multiply {
		return planProduct(p, c)
	}
	p.fitSteps(p.budget)
	return &p, nil
}

// StepOf returns the step that a brick takes in a round. In whole blocks the bricks
// of every line start at panels that are evenly spread, and go round.
func (p *Plan) StepOf(brick dense.MNK, round int) dense.MNK {
	step := p.Steps.Position(round)
	if p.WholeBlocks {
		grid, panels := p.Assignment.Grid, p.Steps.K
		step.K = (step.K + brick.M*panels/grid.M + brick.N*panels/grid.N) % panels
	}
	return step
}

// AllowsHeadStart reports whether a worker may fetch two panels at once while it
// multiplies its own blocks. That takes more staging than the buffers were sized for.
func (p *Plan) AllowsHeadStart() bool { return p.WholeBlocks && p.Overlap && 2*p.buffers <= p.budget }

// StripOf returns the strip of C that a brick multiplies in a turn. The bricks start
// at different strips, so that they send to different owners. In the native layout
// each ends with its own.
func (p *Plan) StripOf(brick dense.MNK, turn int) int {
	grid := p.Assignment.Grid
	place, places := brick.K+1, grid.K
	if !p.isNative {
		place = (brick.K*grid.M+brick.M)*grid.N + brick.N
		places = grid.Volume()
	}
	return (dense.Ceil(place*p.Strips, places) + turn) % p.Strips
}

// bufferBudget returns the bytes that the limit leaves every rank for buffers.
func bufferBudget(t *Task, limit machine.Limit) float64 {
	largest := t.Held
	if limit.IsCap && t.Held == 0 {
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
		p.setWalk(p.sizing.brick.Smaller(p.Walk, budget))
	case Redistribute:
		p.buffers = min(budget, worthARound)
		p.Steps = p.Task.movingSteps(int(max(0, p.buffers)))
	case Scale:
		p.Steps = dense.Unsplit
	}
}

// setWalk gives a product a walk, with the ranges that suit it.
func (p *Plan) setWalk(w tiling.Walk) {
	p.Walk = w
	if p.overlapsDownloads() {
		p.Ranges = p.sizing.brick.Ranges(w)
	}
	p.buffers = p.sizing.brick.Memory(p.Walk)
}

// overlapsDownloads reports whether C comes from GPUs to the host, beside their arithmetic.
func (p *Plan) overlapsDownloads() bool { return p.OnGPU && p.Overlap && !p.Task.C.OnDevice }

// IsSmallest reports whether the buffers are as small as they can be made.
func (p *Plan) IsSmallest() bool { return p.budget <= 0 && p.Detour == nil }

// Smaller returns the same plan with steps for about half the buffers. A plan's
// memory is an estimate, so a schedule may turn out too large for the limit.
func (p *Plan) Smaller() *Plan {
	const negligible = 256
	if p.Detour != nil {
		return p.Detour.direct
	}
	smaller := *p
	smaller.budget = min(p.budget, p.buffers) / 2
	if smaller.budget < negligible {
		smaller.budget = 0
	}
	smaller.fitSteps(smaller.budget)
	return &smaller
}
