package engine

import (
	"maps"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
)

// Scale returns the schedule of a rank for C = beta·C.
func Scale(kind dense.Kind, c Operand, rank int) *Schedule {
	s := &Schedule{kind: kind}
	rows, cols := c.Stored()
	for _, cell := range c.Dist.OwnedBy(rank) {
		if r, l := rows.local(cell.Row), cols.local(cell.Col); r.len > 0 && l.len > 0 {
			part := region{area: cellsOf + opC, at: c.Dist.Index(cell), rows: spans{r}, cols: spans{l}, m: r.len, n: l.len}
			s.add(&copyOp{to: part, from: part, scaling: betaOnly})
		}
	}
	return s.seal()
}

// Move is the shape of C = alpha·A + beta·C. C has no Op, and is not empty.
type Move struct {
	Kind dense.Kind
	A, C Operand
}

// Rounds returns into how many rounds a move must be cut for the messages of
// each to fit in about the given bytes, on every rank.
func (m *Move) Rounds(bytes int) dense.MNK {
	load, most := map[int]int{}, 0
	for _, side := range []struct {
		Operand
		times int
	}{{m.A, m.C.Dist.copies()}, {m.C, 1}} {
		for cell, owner := range side.Dist.All() {
			load[owner] += side.Elements(cell) * side.times * m.Kind.Size()
			most = max(most, load[owner])
		}
	}
	const maxRounds = 4096
	rounds := max(1, min(maxRounds, dense.Ceil(most, max(bytes, 1))))
	// Cut the columns first, while each pair of cells still has one for each round.
	_, cols := m.A.ranges()
	across := max(1, min(rounds, m.C.Cols/(cols.Classes*m.C.Dist.Cols.Classes)))
	return dense.MNK{M: min(m.C.Rows, dense.Ceil(rounds, across)), N: across, K: 1}
}

// mover builds the schedule of one rank for a move. Its cuts follow C, so that
// a block is a cell of C, and a piece is what a cell of A has for it.
type mover struct {
	*flow
	target  Operand
	classes [2][]int // of C, by part
	// A's Op is applied either in packing or in unpacking: a copy between host
	// and device cannot apply one.
	packing, unpacking dense.Op
}

// Redistribute returns the schedule of a rank for a move.
func Redistribute(m *Move, rounds dense.MNK, nodes []int, rank int) *Schedule {
	c := &compiler{Schedule: &Schedule{kind: m.Kind}, Cluster: Cluster{Nodes: nodes}, Assignment: &Assignment{Steps: rounds}, me: rank}
	if m.A.OnDevice && m.C.OnDevice {
		c.space[stagingOf+opA] = Device
	}
	v := mover{flow: &flow{compiler: c, Operand: m.A, index: opA}, target: m.C, packing: m.A.Op}
	if m.A.OnDevice && !m.C.OnDevice {
		v.packing, v.unpacking = dense.NoTrans, m.A.Op
	}
	fromRows, fromCols := m.A.ranges()
	toRows, toCols := m.C.Stored()
	v.classes = [2][]int{classesIn(toRows), classesIn(toCols)}
	v.edges[0], v.edges[1] = dense.Orient(m.A.Op, edge{dimM, 0}, edge{dimN, 0})
	v.cuts[0], v.cuts[1] = dense.Orient(m.A.Op,
		newCut([2]Range{fromRows, toRows}, secondSide, len(v.classes[0]), rounds.M),
		newCut([2]Range{fromCols, toCols}, secondSide, len(v.classes[1]), rounds.N))
	v.findHeld()
	own := m.C.Dist.OwnedBy(rank)
	for r := range rounds.Volume() {
		e := &exchange{s: c.Schedule, operand: opA, round: r, batch: panelMessages}
		v.take(e, own)
		v.give(e)
		e.post()
		c.ops = append(c.ops, e.locals...)
		e.await("a redistribution")
		c.ops = append(c.ops, e.unpacks...)
	}
	return c.seal()
}

// inTarget returns where a piece goes in a cell of C.
func (v mover) inTarget(p piece, cell Cell) region {
	rows, cols := dense.Orient(v.Op, p.rows, p.cols)
	return region{area: cellsOf + opC, at: v.target.Dist.Index(cell), rows: rows.local[1], cols: cols.local[1], m: rows.size, n: cols.size}
}

// take adds what this rank does as the owner of some cells of C.
func (v mover) take(e *exchange, own []Cell) {
	from := map[int][]region{}
	for _, cell := range own {
		i, hasRows := slices.BinarySearch(v.classes[0], cell.Row)
		j, hasCols := slices.BinarySearch(v.classes[1], cell.Col)
		if !hasRows || !hasCols {
			continue
		}
		for _, p := range v.pieces(coord{i, j}, v.round(e.round)) {
			switch owner := v.source(p.cell, team{v.me}); {
			case owner != v.me:
				from[owner] = append(from[owner], v.inTarget(p, cell))
			case v.OnDevice != v.target.OnDevice && v.Op != dense.NoTrans:
				staged := e.stage(v.inCell(p), v.packing)
				e.locals = append(e.locals, &copyOp{staged, v.inCell(p), v.packing, plain}, &copyOp{v.inTarget(p, cell), staged, v.unpacking, alphaBeta})
			default:
				e.locals = append(e.locals, &copyOp{v.inTarget(p, cell), v.inCell(p), v.Op, alphaBeta})
			}
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(from)) {
		e.receive(owner, from[owner], v.unpacking, alphaBeta)
	}
}

// give adds what this rank does as the owner of some cells of A.
func (v mover) give(e *exchange) {
	to := map[int][]region{}
	for _, h := range v.held {
		cell := Cell{v.classes[0][h.block[dimM]], v.classes[1][h.block[dimN]]}
		for _, p := range v.heldPieces(h, v.round(e.round)) {
			for copy := range v.target.Dist.copies() {
				if owner := v.target.Dist.Owner(cell, copy); owner != v.me && v.source(p.cell, team{owner}) == v.me {
					to[owner] = append(to[owner], v.inCell(p))
				}
			}
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(to)) {
		e.send(owner, e.pack(to[owner], v.packing))
	}
}
