package engine

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/wire"
)

// Cluster is where the ranks are.
type Cluster struct {
	// Nodes holds the node of each rank.
	Nodes []int
	// Sharing is set if the ranks of a node share memory.
	Sharing bool
}

// Product is the shape of C = alpha·A·B + beta·C. C has no Op, and no size is zero.
type Product struct {
	Kind    dense.Kind
	A, B, C Operand
}

// Size returns m, n and k.
func (p *Product) Size() dense.MNK {
	_, k := p.A.Dims()
	return dense.MNK{M: p.C.Rows, N: p.C.Cols, K: k}
}

// The dimensions, as indices.
const (
	dimM = iota
	dimN
	dimK
	dims
)

// A coord is a brick in the grid, or a round among the sequential steps.
type coord [dims]int

func coordOf(s dense.MNK) coord { return coord{s.M, s.N, s.K} }

// An edge is one of an operand's two dimensions, and its side in that cut.
type edge struct{ dim, side int }

// edges gives each operand's rows and columns, after its Op.
var edges = [operands][2]edge{
	opA: {{dimM, 0}, {dimK, 0}},
	opB: {{dimK, 1}, {dimN, 0}},
	opC: {{dimM, 1}, {dimN, 1}},
}

func (p *Product) operands() [operands]Operand { return [operands]Operand{p.A, p.B, p.C} }

// sides returns the two operands' ranges along each dimension.
func (p *Product) sides() (sides [dims][2]Range) {
	for x, o := range p.operands() {
		rows, cols := edges[x][0], edges[x][1]
		sides[rows.dim][rows.side], sides[cols.dim][cols.side] = o.ranges()
	}
	return sides
}

// PlanningBytes estimates the memory that compiling takes. Without a B, it is
// for the move from A to C, and without an A too, for scaling C.
func (p *Product) PlanningBytes() (bytes int64) {
	const perSegment = 500
	var pairs [][2]Range
	if p.B.Dist != nil {
		sides := p.sides()
		pairs = sides[:]
	} else if p.A.Dist != nil {
		fromRows, fromCols := p.A.ranges()
		toRows, toCols := p.C.ranges()
		pairs = [][2]Range{{fromRows, toRows}, {fromCols, toCols}}
	}
	for _, sides := range pairs {
		for _, r := range sides {
			if r.isCyclic() && !areAligned(sides) {
				bytes += perSegment * int64(r.Len/r.Block)
			}
		}
	}
	return bytes
}

// Assignment gives each working rank a brick of a product.
type Assignment struct {
	Grid, Steps dense.MNK
	Follow      [dims]Follow
	// Ranks holds the rank of brick (i, j, l) at (i·Grid.N + j)·Grid.K + l.
	Ranks []int
}

func (a *Assignment) rank(b coord) int { return a.Ranks[(b[dimM]*a.Grid.N+b[dimN])*a.Grid.K+b[dimK]] }

func (a *Assignment) brick(index int) coord {
	return coord{index / (a.Grid.N * a.Grid.K), index / a.Grid.K % a.Grid.N, index % a.Grid.K}
}

// compiler builds the schedule of one rank.
type compiler struct {
	*Schedule
	Cluster
	*Assignment
	me    int
	own   coord // the rank's brick
	works bool  // if it has one
	flows [operands]*flow
}

// Compile returns the schedule of a rank. With overlap, panels travel one round
// ahead of the multiply, and a finished tile travels during the next one.
func Compile(p *Product, a *Assignment, cluster Cluster, rank int, overlap bool) *Schedule {
	c := &compiler{Schedule: &Schedule{kind: p.Kind}, Cluster: cluster, Assignment: a, me: rank}
	for i, r := range a.Ranks {
		if r == rank {
			c.own, c.works = a.brick(i), true
		}
	}
	var cuts [dims]*cut
	for d, sides := range p.sides() {
		cuts[d] = newCut(sides, a.Follow[d], coordOf(a.Grid)[d], coordOf(a.Steps)[d])
	}
	for x, o := range p.operands() {
		c.flows[x] = c.newFlow(x, o, cuts)
	}
	c.emitRounds(overlap)
	c.add(&waitOp{signalsOut, wire.Step{Name: "the last signals of a multiply"}})
	return c.seal()
}

// round returns the tile and the panel of a round. Panels vary fastest.
func (c *compiler) round(r int) coord {
	return coord{r / (c.Steps.N * c.Steps.K), r / c.Steps.K % c.Steps.N, r % c.Steps.K}
}

func (c *compiler) emitRounds(overlap bool) {
	rounds := c.Steps.Volume()
	a, b, out := c.flows[opA].fetches(), c.flows[opB].fetches(), c.flows[opC].deliveries()
	a.start(0)
	b.start(0)
	for r := range rounds {
		tile, panel := r/c.Steps.K, r%c.Steps.K
		a.finish(r)
		b.finish(r)
		if panel == 0 {
			out.open(tile)
		}
		multiplies := c.emitMultiply(r)
		if overlap && r+1 < rounds {
			a.start(r + 1)
			b.start(r + 1)
		}
		if multiplies {
			c.add(joinOp{})
		}
		a.release(r)
		b.release(r)
		if overlap && panel == 0 && tile > 0 {
			out.finish(tile - 1)
		}
		if panel == c.Steps.K-1 {
			if out.start(tile); !overlap || r+1 == rounds {
				out.finish(tile)
			}
		}
		if !overlap && r+1 < rounds {
			a.start(r + 1)
			b.start(r + 1)
		}
	}
}

// emitMultiply reports whether the rank has anything to multiply in a round.
// A part's empty slices, if it has any, are its last.
func (c *compiler) emitMultiply(r int) bool {
	if !c.works {
		return false
	}
	step, a, b, out := c.round(r), c.flows[opA], c.flows[opB], c.flows[opC]
	if a.isEmpty(c.own, step) || b.isEmpty(c.own, step) {
		return false
	}
	next := step
	next[dimK]++
	c.add(&multiplyOp{
		of:  [operands]region{a.operandOf(step, r), b.operandOf(step, r), out.operandOf(step, r/c.Steps.K)},
		opA: a.gemmOp(), opB: b.gemmOp(),
		first: step[dimK] == 0, last: next[dimK] == c.Steps.K || a.isEmpty(c.own, next),
	})
	return true
}
