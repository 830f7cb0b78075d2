package engine

import (
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
)

// A flow is how one operand gets between its owners and the bricks. It is
// described in the operand's stored orientation, and BLAS does the transposing.
//
// The bricks in a line across the operand's missing dimension use the same
// block of it, which is named by the line's first brick.
type flow struct {
	*compiler
	Operand
	index  int
	edges  [2]edge
	cuts   [2]*cut
	across int  // the dimension that the operand does not have
	shares bool // whether its buffers are shared on the node
	// flips is set if panels are kept transposed. Pieces that are whole rows
	// then have no gaps, and are received where they belong.
	flips bool

	// held lists the blocks that have cells of this rank, in order.
	held []heldBlock
	// buffer holds, for each team of this node that needs buffers, which are
	// its own. A team is known here by its first member.
	buffer      map[int]int
	depth, room int // the buffers of a team, and the elements in each
	ownTeam     team
}

type heldBlock struct {
	block coord
	cells []Cell
}

// A team is the ranks that read a block from one buffer: those of a line that
// share memory. C's teams have one member, as each brick has its own partial sum.
type team []int

// describe returns the part of a flow that is the same on all ranks.
func (c *compiler) describe(index int, o Operand, cuts [dims]*cut) *flow {
	f := &flow{compiler: c, Operand: o, index: index, shares: c.Sharing && !o.OnDevice}
	f.edges[0], f.edges[1] = dense.Orient(o.Op, edges[index][0], edges[index][1])
	f.cuts = [2]*cut{cuts[f.edges[0].dim], cuts[f.edges[1].dim]}
	f.across = dimM + dimN + dimK - f.edges[0].dim - f.edges[1].dim
	return f
}

func (c *compiler) newFlow(index int, o Operand, cuts [dims]*cut) *flow {
	f := c.describe(index, o, cuts)
	switch buffers, staging := buffersOf+area(index), stagingOf+area(index); {
	case o.OnDevice:
		c.space[buffers], c.space[staging] = Device, Device
	case f.shares:
		c.space[buffers] = Shared
	}
	f.flips = index != opC && !f.shares && !o.OnDevice && coordOf(f.Grid)[f.across] > 1 && f.isDivided(0) && !f.isDivided(1)
	f.findHeld()
	f.placeBuffers()
	return f
}

// isDivided reports whether any part of the rows (0) or columns (1) has several classes.
func (f *flow) isDivided(e int) bool {
	return slices.ContainsFunc(f.cuts[e].parts, func(part []slice) bool { return len(part[0].ofSide[f.edges[e].side]) > 1 })
}

// near reports whether two ranks see each other's buffers.
func (f *flow) near(a, b int) bool { return a == b || f.shares && f.Nodes[a] == f.Nodes[b] }

func (f *flow) findHeld() {
	cells := map[coord][]Cell{}
	for _, cell := range f.Dist.OwnedBy(f.me) {
		for _, i := range f.cuts[0].touching[f.edges[0].side][cell.Row] {
			for _, j := range f.cuts[1].touching[f.edges[1].side][cell.Col] {
				var block coord
				block[f.edges[0].dim], block[f.edges[1].dim] = i, j
				cells[block] = append(cells[block], cell)
			}
		}
	}
	for block, cells := range cells {
		f.held = append(f.held, heldBlock{block, cells})
	}
	slices.SortFunc(f.held, func(a, b heldBlock) int { return slices.Compare(a.block[:], b.block[:]) })
}

// teams returns the teams of the line through a brick, in order.
func (f *flow) teams(brick coord) (teams []team) {
	onNode := map[int]int{}
	for i := range coordOf(f.Grid)[f.across] {
		brick[f.across] = i
		rank := f.rank(brick)
		if t, ok := onNode[f.Nodes[rank]]; ok && f.shares && f.index != opC {
			teams[t] = append(teams[t], rank)
		} else {
			onNode[f.Nodes[rank]], teams = len(teams), append(teams, team{rank})
		}
	}
	return teams
}

// indexOf finds a team by its first member.
func indexOf(teams []team, first int) int {
	return slices.IndexFunc(teams, func(t team) bool { return t[0] == first })
}

// placeBuffers gives buffers to the teams near this rank whose block is not in
// place. Every rank of a node comes to the same result.
func (f *flow) placeBuffers() {
	f.buffer = map[int]int{}
	seen := map[int]bool{}
	for i, rank := range f.Ranks {
		if !f.near(rank, f.me) || seen[rank] {
			continue
		}
		brick := f.brick(i)
		teams := f.teams(brick)
		members := teams[indexOf(teams, rank)]
		for _, member := range members {
			if seen[member] = true; member == f.me {
				f.ownTeam = members
			}
		}
		if f.isRelayed(brick, len(teams)) || !f.isInPlace(brick, members) {
			f.buffer[rank] = len(f.buffer)
			rows, cols := f.slices(brick, coord{})
			f.room = max(f.room, rows.size*cols.size)
		}
	}
	// A third shared panel lets a rank run a round ahead of the slowest in its team.
	if f.depth = min(2, f.Steps.Volume()); f.index == opC {
		f.depth = min(2, f.Steps.M*f.Steps.N)
	} else if f.shares {
		f.depth = min(3, f.Steps.Volume())
	}
	f.size[buffersOf+area(f.index)] = len(f.buffer) * f.depth * f.room
}

// isInPlace reports whether each panel or tile of a brick is one strided array
// that the whole team can see, and that BLAS can use as it is.
func (f *flow) isInPlace(brick coord, members team) bool {
	if f.Op == dense.Conj || f.index == opC && (f.Grid.K > 1 || f.Dist.copies() > 1) {
		return false
	}
	var classes [2][]int
	for e, edge := range f.edges {
		for _, s := range f.cuts[e].parts[brick[edge.dim]] {
			groups := s.ofSide[edge.side]
			if len(groups) == 1 && len(groups[0].local[edge.side]) > 1 || len(groups) > 1 && len(s.global) > 1 {
				return false
			}
			for _, g := range groups {
				classes[e] = append(classes[e], g.class)
			}
		}
		slices.Sort(classes[e])
		classes[e] = slices.Compact(classes[e])
	}
	first := Cell{classes[0][0], classes[1][0]}
	if len(classes[0])*len(classes[1]) == 1 && len(members) == 1 && f.source(first, members) == members[0] {
		return true
	}
	if f.Dist.Arrays == nil || !f.shares || !f.near(f.Dist.Owner(first, 0), members[0]) {
		return false
	}
	for _, row := range classes[0] {
		for _, col := range classes[1] {
			if f.Dist.Arrays[f.Dist.Index(Cell{row, col})] != f.Dist.Arrays[f.Dist.Index(first)] {
				return false
			}
		}
	}
	return true
}

// source returns the owner that gives a team a cell.
func (f *flow) source(cell Cell, members team) int { return f.Dist.nearest(cell, members[0], f.Nodes) }

// nearest returns the owner of a cell that is closest to a rank. Ranks that are
// near none are spread over the copies.
func (d *Distribution) nearest(cell Cell, rank int, nodes []int) int {
	best := d.Owner(cell, rank%d.copies())
	for i := range d.copies() {
		if owner := d.Owner(cell, i); owner == rank || nodes[owner] == nodes[rank] && nodes[best] != nodes[rank] {
			best = owner
		}
	}
	return best
}

// slices returns the rows and columns of a brick's panel or tile in a step.
func (f *flow) slices(brick, step coord) (rows, cols *slice) {
	r, c := f.edges[0].dim, f.edges[1].dim
	return &f.cuts[0].parts[brick[r]][step[r]], &f.cuts[1].parts[brick[c]][step[c]]
}

func (f *flow) isEmpty(brick, step coord) bool {
	rows, cols := f.slices(brick, step)
	return rows.size == 0 || cols.size == 0
}

// A piece is what one cell has of one panel or tile.
type piece struct {
	cell       Cell
	rows, cols *group
	m, n       int // the size of the whole panel or tile
}

// pieces returns all the pieces of a panel or tile, in row-major order.
func (f *flow) pieces(brick, step coord) (pieces []piece) {
	rows, cols := f.slices(brick, step)
	down, along := rows.ofSide[f.edges[0].side], cols.ofSide[f.edges[1].side]
	for i := range down {
		for j := range along {
			pieces = append(pieces, piece{Cell{down[i].class, along[j].class}, &down[i], &along[j], rows.size, cols.size})
		}
	}
	return pieces
}

// heldPieces returns those pieces that lie in this rank's cells.
func (f *flow) heldPieces(h heldBlock, step coord) (pieces []piece) {
	rows, cols := f.slices(h.block, step)
	for _, cell := range h.cells {
		if r, c := rows.find(f.edges[0].side, cell.Row), cols.find(f.edges[1].side, cell.Col); r != nil && c != nil {
			pieces = append(pieces, piece{cell, r, c, rows.size, cols.size})
		}
	}
	return pieces
}

// inCell returns where a piece lies in the operand.
func (f *flow) inCell(p piece) region {
	return region{
		area: cellsOf + area(f.index), at: f.Dist.Index(p.cell), m: p.rows.size, n: p.cols.size,
		rows: p.rows.local[f.edges[0].side], cols: p.cols.local[f.edges[1].side],
	}
}

// inBuffer returns where a piece lies in a team's buffer for the given turn.
func (f *flow) inBuffer(p piece, members team, turn int) region {
	at := (f.buffer[members[0]]*f.depth + turn%f.depth) * f.room
	if f.flips {
		p.rows, p.cols, p.m = p.cols, p.rows, p.n
	}
	return region{buffersOf + area(f.index), at, p.m, p.rows.pos, p.cols.pos, p.rows.size, p.cols.size}
}

func (f *flow) isBuffered(members team) bool {
	_, ok := f.buffer[members[0]]
	return ok
}

// operandOf returns the array that the back end is given in a step.
func (f *flow) operandOf(step coord, turn int) region {
	rows, cols := f.slices(f.own, step)
	down, along := &rows.ofSide[f.edges[0].side][0], &cols.ofSide[f.edges[1].side][0]
	corner := piece{Cell{down.class, along.class}, down, along, rows.size, cols.size}
	if f.isBuffered(f.ownTeam) {
		r := f.inBuffer(corner, f.ownTeam, turn)
		m, n := dense.Orient(f.packOp(), rows.size, cols.size)
		return whole(r.area, r.at, m, n)
	}
	r := f.inCell(corner)
	r.rows, r.cols = spans{{r.rows[0].start, rows.size}}, spans{{r.cols[0].start, cols.size}}
	r.m, r.n = rows.size, cols.size
	return r
}

// packOp is applied on the way from the cells to a buffer. It includes any plain
// conjugation that would otherwise be left, since BLAS has none.
func (f *flow) packOp() (op dense.Op) {
	if f.flips {
		op = dense.Trans
	}
	if f.Op^op == dense.Conj {
		op |= dense.Conj
	}
	return op
}

// gemmOp is what the back end applies.
func (f *flow) gemmOp() dense.Op {
	if f.isBuffered(f.ownTeam) {
		return f.Op ^ f.packOp()
	}
	return f.Op
}
