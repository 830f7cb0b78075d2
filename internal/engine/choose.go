package engine

import (
	"math"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/tiling"
)

// Estimate is what an assignment costs, given where the operands lie.
type Estimate struct {
	// Brick describes the largest brick.
	Brick tiling.Brick
	// Words counts, for A, B and C, the elements that bricks use and their ranks
	// do not own, in one pass over each brick.
	Words [operands]float64
	time  float64
}

// Choose returns the fastest of an even assignment and those that leave one
// operand where it lies, with its estimate. Only the given ranks may work.
// Speed is the back end's, relative to one core. Steps are left to the caller.
func Choose(p *Product, evenly *Assignment, workers []int, cluster Cluster, speed float64) (*Assignment, Estimate) {
	mayWork := make(map[int]bool, len(workers))
	for _, rank := range workers {
		mayWork[rank] = true
	}
	best, least := evenly, Assess(p, evenly, cluster, speed)
	for _, x := range []int{opC, opA, opB} {
		if a := stationary(p, x, mayWork); a != nil {
			if e := Assess(p, a, cluster, speed); e.time < least.time {
				best, least = a, e
			}
		}
	}
	return best, least
}

// stationary returns the assignment in which each cell of an operand makes one
// brick, on its owner, or nil if the owners cannot each take one.
func stationary(p *Product, x int, mayWork map[int]bool) *Assignment {
	o := p.operands()[x]
	rows, cols := o.ranges()
	classes := [2][]int{classesIn(rows), classesIn(cols)}
	if len(classes[0])*len(classes[1]) > len(mayWork) {
		return nil
	}
	a, grid := &Assignment{}, coord{1, 1, 1}
	for e, edge := range edges[x] {
		grid[edge.dim], a.Follow[edge.dim] = len(classes[e]), firstSide+Follow(edge.side)
	}
	a.Grid = dense.MNK{M: grid[dimM], N: grid[dimN], K: grid[dimK]}
	taken := map[int]bool{}
	for i := range a.Grid.Volume() {
		var cell Cell
		brick := a.brick(i)
		cell.Row, cell.Col = dense.Orient(o.Op, classes[0][brick[edges[x][0].dim]], classes[1][brick[edges[x][1].dim]])
		owner := o.Dist.Owner(cell, 0)
		if !mayWork[owner] || taken[owner] {
			return nil
		}
		a.Ranks, taken[owner] = append(a.Ranks, owner), true
	}
	return a
}

// Times, in multiply-adds of one core, as in package strategy.
const (
	distantWord = 150
	copiedWord  = 60
	packedWord  = 20
	latency     = 20_000
)

// Assess estimates an assignment, in time linear in the ranks and the blocks
// along each dimension.
func Assess(p *Product, a *Assignment, cluster Cluster, speed float64) Estimate {
	var cuts [dims]*cut
	var largest coord
	var dealt [dims]bool
	for d, sides := range p.sides() {
		cuts[d] = newCut(sides, a.Follow[d], coordOf(a.Grid)[d], 1)
		for _, part := range cuts[d].parts {
			largest[d] = max(largest[d], part[0].size)
			dealt[d] = dealt[d] || len(part[0].ofSide[0])*len(part[0].ofSide[1]) > 1
		}
	}
	m, n, k := float64(largest[dimM]), float64(largest[dimN]), float64(largest[dimK])
	e := Estimate{time: m*n*k/speed + packedWord*k*(m+n)/math.Sqrt(speed)}
	var moves [operands]bool
	for x, o := range p.operands() {
		f := (&compiler{Cluster: cluster, Assignment: a}).describe(x, o, cuts)
		var time float64
		e.Words[x], time, moves[x] = f.assess()
		e.time += time
	}
	e.Brick = tiling.Brick{
		Size: dense.MNK{M: largest[dimM], N: largest[dimN], K: largest[dimK]}, ElementSize: p.Kind.Size(),
		MovesA: moves[opA] || dealt[dimK] && moves[opB], MovesB: moves[opB] || dealt[dimK] && moves[opA], MovesC: moves[opC],
		DealsM: dealt[dimM], DealsN: dealt[dimN],
	}
	return e
}

// assess returns the words of an operand that are not their user's own, the
// time to move them, and whether any brick needs a buffer for it.
func (f *flow) assess() (words, time float64, moves bool) {
	cells, nodes := map[int][]Cell{}, map[int]bool{}
	for cell, owner := range f.Dist.All() {
		if f.Elements(cell) > 0 {
			cells[owner], nodes[f.Nodes[owner]] = append(cells[owner], cell), true
		}
	}
	type reading struct {
		block coord
		node  int
	}
	read, copied, senders := map[reading]bool{}, 0.0, 0
	for i, rank := range f.Ranks {
		brick := f.brick(i)
		rows, cols := f.slices(brick, coord{})
		size, own := float64(rows.size)*float64(cols.size), 0.0
		for _, p := range f.heldPieces(heldBlock{brick, cells[rank]}, coord{}) {
			own += float64(p.rows.size) * float64(p.cols.size)
		}
		if f.index == opC {
			size *= float64(f.Dist.copies())
		}
		words += size - own
		nodes[f.Nodes[rank]] = true
		brick[f.across] = 0
		if r := (reading{brick, f.Nodes[rank]}); !read[r] && !f.isInPlace(brick, team{rank}) {
			moves, copied, read[r] = true, copied+size, f.shares && f.index != opC
			senders = max(senders, len(rows.ofSide[f.edges[0].side])*len(cols.ofSide[f.edges[1].side]))
		}
	}
	// The owners do the work of a move, or the bricks, whichever are fewer.
	time = copiedWord * copied
	if len(nodes) > 1 {
		time += distantWord * min(words, copied)
	} else if !f.shares {
		time += copiedWord * words
	}
	if f.index == opC {
		time *= 2
	}
	hands := len(cells)
	if !f.shares || len(nodes) > 1 {
		hands = min(hands, len(f.Ranks))
	}
	time /= float64(hands)
	if line := coordOf(f.Grid)[f.across]; len(nodes) > 1 && f.isRelayed(coord{}, line) {
		time *= 3 / float64(line)
	}
	return words, time + latency*float64(min(senders, len(cells))), moves
}
