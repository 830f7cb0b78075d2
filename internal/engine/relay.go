package engine

import "github.com/gocosma/gocosma/internal/dense"

// isRelayed reports whether a block's panels have so few owners that they could
// not serve a line of teams themselves. They then serve only the first team, and
// each team passes the whole panel on to two more.
func (f *flow) isRelayed(brick coord, teams int) bool {
	rows, cols := f.slices(brick, coord{})
	owners := len(rows.ofSide[f.edges[0].side]) * len(cols.ofSide[f.edges[1].side]) * f.Dist.copies()
	return f.index != opC && !f.OnDevice && teams > 3*owners
}

// relay is take for a relayed block. A team's first member receives and passes on.
func (f *flow) relay(e *fetch, line []team) {
	step, first := f.round(e.round), f.ownTeam[0]
	if f.isEmpty(f.own, step) {
		return
	}
	panel, place := []region{f.operandOf(step, e.round)}, indexOf(line, first)
	if place == 0 {
		f.take(e)
	} else if e.writers = []int{first}; first == f.me {
		e.receive(line[(place-1)/2][0], panel, dense.NoTrans, plain)
		e.receives, e.readers = true, append(e.readers, f.ownTeam...)
	}
	for next := 2*place + 1; first == f.me && next < min(2*place+3, len(line)); next++ {
		m, _ := e.direct(panel)
		m.send, m.peer, m.batch = true, line[next][0], relayMessages
		e.relays = append(e.relays, &m)
	}
}
