package plan

import (
	"fmt"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/plan/grid"
	"github.com/gocosma/gocosma/internal/plan/partition"
	"github.com/gocosma/gocosma/internal/plan/tiling"
)

// Assignment gives each worker a brick. A brick is named by its place in the grid.
type Assignment struct {
	Grid dense.MNK
	// Ranks holds the worker of each brick, by [dense.MNK.Index].
	Ranks []int
	rules [dense.Dims]partition.Rule
}

// RankOf returns the worker of a brick.
func (a *Assignment) RankOf(brick dense.MNK) int { return a.Ranks[a.Grid.Index(brick)] }

// BrickOf returns a rank's brick, if it has one.
func (a *Assignment) BrickOf(rank int) (brick dense.MNK, works bool) {
	for i, worker := range a.Ranks {
		if worker == rank {
			return a.Grid.Position(i), true
		}
	}
	return dense.MNK{}, false
}

// A division is an assignment, with what the search for it has found.
type division struct {
	assignment Assignment
	steps      dense.MNK
	workers    int // that might have had a brick
	idleReason string
}

// sizing is what the plan of a product keeps, to refit its steps and sum itself up.
type sizing struct {
	brick      tiling.Brick
	leastSteps dense.MNK
	words      [dist.Names]float64 // as in an estimate
	workers    int
	idleReason string
}

// assignBricks decides who multiplies what.
func (p *Plan) assignBricks(c Conditions) error {
	t := &p.Task
	w := c.workers()
	var chosen division
	var e estimate
	if t.IsNative() {
		chosen = t.Request.Native.layouts.division
		e = newEstimate(t, &chosen.assignment, p.Topology, w.speed)
		e.words = nativeWords(t.Size(), chosen.assignment.Grid)
	} else {
		even, err := divideEvenly(c, w, grid.Problem{Size: t.Size(), ElementSize: t.Kind.Size(), Prefix: t.prefix()})
		if err != nil {
			return err
		}
		chosen = even
		e = newEstimate(t, &even.assignment, p.Topology, w.speed)
		if t.Request.Prefix == "" {
			chosen, e = p.fastest(even, e, w)
		}
	}

	p.Assignment = chosen.assignment
	p.OnGPU = c.OnGPU
	p.Overlap = c.Overlap
	p.sizing = sizing{brick: e.brick, leastSteps: chosen.steps, words: e.words, workers: chosen.workers, idleReason: chosen.idleReason}
	p.sizing.brick.Width = tiling.CPUWidth
	if c.OnGPU {
		p.sizing.brick.Width = tiling.GPUWidth
	}
	return nil
}

// divideEvenly gives the workers equal bricks, whatever the operands' layouts. It
// completes the problem with what it says about ranks.
func divideEvenly(c Conditions, w workers, problem grid.Problem) (division, error) {
	problem.Ranks = len(w.ranks)
	problem.Nodes = w.onNode
	problem.SharedMemory = c.Machine.Topology.Sharing
	found, err := grid.Divide(problem)
	if err != nil {
		if c.OnGPU && problem.Prefix != "" && len(w.ranks) < c.Machine.Ranks() {
			err = fmt.Errorf("%w (one rank works for each GPU, unless COSMA_GPU_ALL_RANKS is ON)", err)
		}
		return division{}, err
	}
	ranks := found.Ranks() // in the search's numbering, which counts only workers
	for brick, worker := range ranks {
		ranks[brick] = w.ranks[worker]
	}
	return division{
		assignment: Assignment{Grid: found.Grid, Ranks: ranks},
		steps:      found.Steps,
		workers:    len(w.ranks),
		idleReason: found.IdleReason,
	}, nil
}

// fastest compares an even division with the three that leave an operand where it lies.
func (p *Plan) fastest(even division, evenEstimate estimate, w workers) (division, estimate) {
	mayWork := make(map[int]bool, len(w.ranks))
	for _, rank := range w.ranks {
		mayWork[rank] = true
	}
	best := even
	best.steps = dense.Unsplit // the search's steps were for native layouts
	least := evenEstimate
	for _, name := range []dist.Name{dist.C, dist.A, dist.B} {
		a, possible := stationary(p.Task.Operand(name), shapes[name], mayWork)
		if !possible {
			continue
		}
		e := newEstimate(&p.Task, &a, p.Topology, w.speed)
		if e.time < least.time {
			best.assignment = a
			best.idleReason = "an operand stays where it lies, and they hold none of it"
			least = e
		}
	}
	return best, least
}

// stationary returns the assignment in which each cell of an operand makes one
// brick, on its owner. That is possible if the owners are different workers.
func stationary(o dist.Operand, s shape, mayWork map[int]bool) (a Assignment, possible bool) {
	rows, cols := o.Ranges()
	rowCoords, colCoords := rows.Coords(), cols.Coords()
	if len(rowCoords)*len(colCoords) > len(mayWork) {
		return Assignment{}, false
	}
	a.Grid = dense.Unsplit.With(s.rows.dim, len(rowCoords)).With(s.cols.dim, len(colCoords))
	a.rules[s.rows.dim] = partition.Following(s.rows.side)
	a.rules[s.cols.dim] = partition.Following(s.cols.side)
	taken := map[int]bool{}
	for i := range a.Grid.Volume() {
		brick := a.Grid.Position(i)
		cell := dist.Cell{Row: rowCoords[brick.Of(s.rows.dim)], Col: colCoords[brick.Of(s.cols.dim)]}
		if o.Op.Transposes() {
			cell = cell.Transposed()
		}
		owner := o.Dist.Owner(cell, 0)
		if !mayWork[owner] || taken[owner] {
			return Assignment{}, false
		}
		taken[owner] = true
		a.Ranks = append(a.Ranks, owner)
	}
	return a, true
}
