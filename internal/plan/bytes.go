package plan

import "github.com/gocosma/gocosma/internal/plan/partition"

// mostStepBytes is the most that the steps of a detour's move may take. They are
// listed to weigh the detour, before any limit has been checked.
const mostStepBytes = 128 << 20

// StepBytes estimates what the plan's steps add to [Task.PlanningBytes]: compiling
// lists the indices of every step of every brick.
func (p *Plan) StepBytes() (bytes int64) {
	t := &p.Task
	switch {
	case p.Detour != nil:
		bytes = p.Detour.Product.StepBytes()
		for _, move := range p.Detour.Moves {
			bytes = max(bytes, move.StepBytes())
		}
	case t.Operation == Multiply:
		dimensions := t.dimensions()
		for d, cut := range newCuts(t, &p.Assignment, p.Walk) {
			bytes += dimensions[d].StepBytes(cut)
		}
	case t.Operation == Redistribute:
		rows, cols := t.movedDimensions()
		bytes += rows.StepBytes(partition.Cut{Parts: 1, Steps: p.Steps.M, Dealing: t.movingDealing(rows)})
		bytes += cols.StepBytes(partition.Cut{Parts: 1, Steps: p.Steps.N, Dealing: t.movingDealing(cols)})
	}
	return bytes
}
