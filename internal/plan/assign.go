package plan

import (
	"fmt"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/plan/grid"
	"github.com/gocosma/gocosma/internal/plan/partition"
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

// A division is an assignment of equal bricks, with what the search for it has found.
type division struct {
	grid.Division
	assignment Assignment
	workers    int // that might have had a brick
}

// divideEvenly gives the workers equal bricks, whatever the operands' layouts. It
// completes the problem with what it says about ranks.
func divideEvenly(c Conditions, w workers, problem grid.Problem) (division, error) {
	problem.Ranks = len(w.ranks)
	problem.Nodes = w.onNode
	problem.WillCompile = true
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
	return division{Division: found, assignment: Assignment{Grid: found.Grid, Ranks: ranks}, workers: len(w.ranks)}, nil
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

// grouped returns an even assignment with its bricks redrawn along the coordinates
// of the cyclic axes. A face then has a few owners, and not all ranks, so its messages
// are fewer and larger. That is possible if some divided dimension is cyclic.
func grouped(t *Task, even Assignment) (a Assignment, possible bool) {
	a = even
	dimensions := t.dimensions()
	for _, name := range t.bySize() { // so that the larger of a dimension's operands decides
		for _, e := range []edge{shapes[name].rows, shapes[name].cols} {
			parts := a.Grid.Of(e.dim)
			if parts > 1 && dimensions[e.dim].CanFollow(e.side, parts) {
				a.rules[e.dim] = partition.Following(e.side)
				possible = true
			}
		}
	}
	return a, possible
}

// nearOwners gives the same workers the same bricks, but where it can, each gets one
// that uses its own part of the largest operand. It is blind to nodes.
func nearOwners(t *Task, a Assignment) Assignment {
	name := t.bySize()[dist.Names-1]
	s := shapes[name]
	across := dense.ThirdDim(s.rows.dim, s.cols.dim)
	faces := newFaces(t.Operand(name), s, newPartitions(t, &a, oneRound))
	cellOf := map[int]dist.Cell{}
	for cell, owner := range faces.Operand.Dist.All() {
		cellOf[owner] = cell
	}

	workerOf := map[dense.MNK]int{} // by brick
	taken := map[dense.MNK]int{}    // by face: how many bricks of its line
	place := func(worker int) (isPlaced bool) {
		cell, isOwner := cellOf[worker]
		if !isOwner {
			return false
		}
		for face := range faces.facesOf(cell) {
			if taken[face] < a.Grid.Of(across) {
				workerOf[face.With(across, taken[face])] = worker
				taken[face]++
				return true
			}
		}
		return false
	}
	var others []int
	for _, worker := range a.Ranks {
		if !place(worker) {
			others = append(others, worker)
		}
	}

	a.Ranks = make([]int, len(a.Ranks))
	for i := range a.Ranks {
		worker, isPlaced := workerOf[a.Grid.Position(i)]
		if !isPlaced {
			worker = others[0]
			others = others[1:]
		}
		a.Ranks[i] = worker
	}
	return a
}
