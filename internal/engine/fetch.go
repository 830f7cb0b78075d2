package engine

import (
	"maps"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/wire"
)

// fetches brings the panels of A or B to the teams that read them. An owner
// near a team writes its piece straight into the team's buffer. Any other sends
// it to one member, which writes it there: so a panel reaches a node only once.
type fetches struct {
	*flow
	rounds []fetch
	step   string
}

type fetch struct {
	exchange
	receives bool
	relays   []op // sends of the complete panel
}

func (f *flow) fetches() fetches {
	all := fetches{f, make([]fetch, f.Steps.Volume()), "the panels of " + "AB"[f.index:f.index+1]}
	teams := make([][]team, len(f.held))
	for i, h := range f.held {
		if teams[i] = f.teams(h.block); f.isRelayed(h.block, len(teams[i])) {
			teams[i] = teams[i][:1]
		}
	}
	line := f.teams(f.own)
	for r := range all.rounds {
		e := &all.rounds[r]
		e.exchange = exchange{s: f.Schedule, operand: f.index, round: r, batch: panelMessages}
		if f.works && f.isRelayed(f.own, len(line)) {
			f.relay(e, line)
		} else if f.works && f.isBuffered(f.ownTeam) {
			f.take(e)
		}
		for i, h := range f.held {
			f.give(e, f.heldPieces(h, f.round(r)), teams[i])
		}
		e.readers, e.writers = others(e.readers, f.me), others(e.writers, f.me)
	}
	return all
}

// others returns the distinct ranks of a list, in order, without me.
func others(ranks []int, me int) []int {
	slices.Sort(ranks)
	return slices.DeleteFunc(slices.Compact(ranks), func(rank int) bool { return rank == me })
}

// receiver returns the member that takes the messages of a distant owner.
func (t team) receiver(owner int) int { return t[uint64(digest.Hash(0).Int(owner))%uint64(len(t))] }

// take adds what this rank does to fill its own team's buffer from afar.
func (f *flow) take(e *fetch) {
	from := map[int][]region{}
	for _, p := range f.pieces(f.own, f.round(e.round)) {
		writer := f.source(p.cell, f.ownTeam)
		if owner := writer; !f.near(owner, f.me) {
			if writer = f.ownTeam.receiver(owner); writer == f.me {
				from[owner] = append(from[owner], f.inBuffer(p, f.ownTeam, e.round))
			}
		}
		e.writers = append(e.writers, writer)
	}
	for _, owner := range slices.Sorted(maps.Keys(from)) {
		e.receive(owner, from[owner], dense.NoTrans, plain)
	}
	if e.receives = len(from) > 0; e.receives {
		e.readers = append(e.readers, f.ownTeam...)
	}
}

// give adds what this rank does as the owner of some pieces of a block's panel.
func (f *flow) give(e *fetch, held []piece, teams []team) {
	piecesFor := func(members team) []piece {
		if f.Dist.copies() == 1 {
			return held
		}
		return slices.DeleteFunc(slices.Clone(held), func(p piece) bool { return f.source(p.cell, members) != f.me })
	}
	// What has been packed for one team serves the next. A piece with no gaps in
	// this rank's own buffer is sent from there: none overwrites that without its leave.
	var packed []piece
	var message messageOp
	for _, members := range teams {
		if pieces := piecesFor(members); len(pieces) > 0 && f.near(f.me, members[0]) && f.isBuffered(members) {
			targets := regions(pieces, func(p piece) region { return f.inBuffer(p, members, e.round) })
			for i, p := range pieces {
				e.packs = append(e.packs, &copyOp{to: targets[i], from: f.inCell(p), op: f.packOp()})
			}
			if m, ok := e.direct(targets); ok && slices.Contains(members, f.me) {
				packed, message = pieces, m
			}
			e.readers = append(e.readers, members...)
		}
	}
	// Owners start with different teams, so that no rank gets all messages at once.
	for i := range teams {
		members := teams[(i+f.own[f.across])%len(teams)]
		if pieces := piecesFor(members); len(pieces) > 0 && !f.near(f.me, members[0]) {
			if !slices.Equal(pieces, packed) {
				packed, message = pieces, e.pack(regions(pieces, f.inCell), f.packOp())
			}
			e.send(members.receiver(f.me), message)
		}
	}
}

func regions(pieces []piece, where func(piece) region) []region {
	list := make([]region, len(pieces))
	for i, p := range pieces {
		list[i] = where(p)
	}
	return list
}

// start emits the beginning of a round's fetch, once its buffers are free.
func (f fetches) start(r int) {
	e := &f.rounds[r]
	if r >= f.depth {
		e.awaitSignal(free, e.readers, f.step)
	}
	if e.post(); !e.receives {
		e.signal(filled, e.readers)
	}
}

// finish emits the rest, after which the rank's panel is complete.
func (f fetches) finish(r int) {
	e := &f.rounds[r]
	e.await(f.step)
	if f.ops = append(f.ops, e.unpacks...); e.receives {
		e.signal(filled, e.readers)
	}
	e.awaitSignal(filled, e.writers, f.step)
	f.ops = append(f.ops, e.relays...)
}

// release tells those who will next write a round's buffer that it was read.
func (f fetches) release(r int) {
	if f.rounds[r].relays != nil {
		f.add(&waitOp{relayMessages, wire.Step{Name: f.step, Round: r + 1}})
	}
	if next := r + f.depth; next < len(f.rounds) {
		f.rounds[next].signal(free, f.rounds[next].writers)
	}
}
