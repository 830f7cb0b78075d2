package compile

import (
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/plan"
)

// A fetcher brings the panels of A or B to the teams that read them. An owner
// near a team writes its piece straight into the team's buffer. Any other sends
// it to one member, which writes it there: so a panel reaches a node only once.
type fetcher struct {
	*operand
	line   plan.Line   // of the rank's own face
	served []plan.Line // for each held face, the teams that its owners serve
	what   string
	rounds []fetch
}

// A fetch is the exchange of one panel.
type fetch struct {
	exchange
	receives bool                   // whether this rank fills some of its buffer from messages
	relays   []schedule.Instruction // sends of the complete panel
}

func newFetcher(o *operand) *fetcher {
	f := &fetcher{
		operand: o,
		line:    o.route.Line(o.me.brick),
		what:    "the panels of " + o.route.Name.String(),
		rounds:  make([]fetch, o.plan.Steps.Volume()),
	}
	for _, h := range o.held {
		teams := o.route.Line(h.Face)
		if o.route.IsRelayed(h.Face, len(teams)) {
			teams = teams[:1]
		}
		f.served = append(f.served, teams)
	}
	return f
}

// workOut finds the copies and messages of a round. It emits none of them yet. An early
// fetch may be in flight together with the one before, so it is staged and awaited apart.
func (f *fetcher) workOut(round int, isEarly bool) {
	e := &f.rounds[round]
	e.exchange = exchange{schedule: f.schedule, operand: f.route.Name, turn: round, batch: schedule.PanelMessages, what: f.what}
	if isEarly {
		e.batch = schedule.EarlyPanelMessages
		e.staged = f.rounds[round-1].staged
	}
	switch {
	case !f.me.works: // it reads no panel
	case f.route.IsRelayed(f.me.brick, len(f.line)):
		f.relay(e, f.line)
	case f.isBuffered(f.team):
		f.asWorker(e)
	}
	for i, h := range f.held {
		f.asOwner(e, h, f.served[i])
	}
	e.settlePeers(f.me.rank)
	f.schedule.account(&e.exchange)
}

// isQuiet reports whether nothing moves in a round, so that its buffer stays unused.
func (f *fetcher) isQuiet(round int) bool {
	e := &f.rounds[round]
	return len(e.packs)+len(e.messages)+len(e.writers) == 0
}

// awaitsReaders reports whether a round's fetch cannot start until other ranks are ready.
func (f *fetcher) awaitsReaders(round int) bool { return len(f.rounds[round].readers) > 0 }

// asWorker adds what this rank does, as a worker, to get its team's panel from the owners.
func (f *fetcher) asWorker(e *fetch) {
	from := byPeer{}
	pieces := f.route.Pieces(f.me.brick, f.plan.StepOf(f.me.brick, e.turn))
	for _, p := range pieces {
		owner := f.route.Source(p.Cell, f.team)
		if f.isNear(owner) {
			e.writers = append(e.writers, owner)
			continue
		}
		receiver := f.team.Receiver(owner)
		e.writers = append(e.writers, receiver)
		if receiver == f.me.rank {
			from.add(owner, f.schedule.piece(p))
		}
	}
	for _, owner := range from.peers() {
		into := bundle{pieces: f.schedule.list(from[owner]), at: f.inBuffer(pieces[0], f.team, e.turn)}
		e.receive(owner, into, dense.NoTrans, schedule.Plain)
		f.noteReceiving(e)
	}
}

// noteReceiving notes that this rank writes a message into its team's buffer.
func (f *fetcher) noteReceiving(e *fetch) {
	if !e.receives {
		e.receives = true
		e.readers = append(e.readers, f.team...)
	}
}

// relay is asWorker for a relayed face. The teams of the line form a binary tree, in
// which each leader receives the whole panel and passes it on.
func (f *fetcher) relay(e *fetch, line plan.Line) {
	step := f.plan.StepOf(f.me.brick, e.turn)
	if f.route.IsEmpty(f.me.brick, step) {
		return
	}
	leader := f.team.Leader()
	place := line.Find(leader)
	if place == 0 {
		f.asWorker(e)
	} else {
		e.writers = []int{leader}
	}
	if leader != f.me.rank {
		return
	}
	buffer, _ := f.forBackend(step, e.turn)
	whole := parcel{area: buffer.Array.Area, offset: buffer.Array.Offset, count: buffer.Rows.Len * buffer.Cols.Len}
	if place > 0 {
		parent := line[(place-1)/2]
		e.receiveParcel(parent.Leader(), whole)
		f.noteReceiving(e)
	}
	for child := 2*place + 1; child < min(2*place+3, len(line)); child++ {
		send := schedule.Send(e.message(line[child].Leader(), whole))
		send.Batch = schedule.RelayMessages
		e.relays = append(e.relays, &send)
	}
}

// piecesByTeam returns the pieces that each team of a line gets from this rank in a round.
func (f *fetcher) piecesByTeam(h plan.HeldFace, teams plan.Line, round int) [][]plan.Piece {
	byTeam := make([][]plan.Piece, len(teams))
	var held []plan.Piece
	for place, team := range teams {
		// In whole blocks each team is one worker, with a step of its own, so its place
		// in the line is that of its brick. Otherwise all bricks take the same step.
		if f.plan.WholeBlocks && len(team) > 1 {
			panic("compile: workers that share a buffer were planned to take different panels")
		}
		brick := h.Face.With(f.route.Across, place)
		step := f.plan.StepOf(brick, round)
		if place == 0 || f.plan.WholeBlocks {
			held = f.route.HeldPieces(h, step)
		}
		if len(held) > 0 && !f.route.IsAtHome(brick, step) {
			byTeam[place] = f.piecesFor(team, held)
		}
	}
	return byTeam
}

// asOwner adds what this rank does in a round as the owner of some of a face.
func (f *fetcher) asOwner(e *fetch, h plan.HeldFace, teams plan.Line) {
	byTeam := f.piecesByTeam(h, teams, e.turn)
	// What has been packed for one team serves the next.
	var packedPieces []plan.Piece
	var packed parcel
	for place, team := range teams {
		pieces := byTeam[place]
		if len(pieces) == 0 || !f.isNear(team.Leader()) || !f.isBuffered(team) {
			continue
		}
		own := f.own(pieces)
		target := f.inBuffer(pieces[0], team, e.turn)
		e.packs = append(e.packs, own.copyTo(target, f.packOp(), schedule.Plain))
		e.readers = append(e.readers, team...)
		// This rank's own buffer is safe to send from: no one overwrites it until
		// this rank says that it is free.
		inBuffer, hasNoGaps := e.asParcel(bundle{pieces: own.pieces, at: target})
		if hasNoGaps && slices.Contains(team, f.me.rank) {
			packedPieces = pieces
			packed = inBuffer
		}
	}
	// Owners start with different teams, so that no rank gets all messages at once.
	first := f.me.brick.Of(f.route.Across)
	for i := range teams {
		place := (first + i) % len(teams)
		team, pieces := teams[place], byTeam[place]
		if len(pieces) == 0 || f.isNear(team.Leader()) {
			continue
		}
		if !slices.Equal(pieces, packedPieces) {
			packedPieces = pieces
			packed = e.pack(f.own(pieces), f.packOp())
		}
		e.send(team.Receiver(f.me.rank), packed)
	}
}

// piecesFor returns those held pieces that a team gets from this rank, and not
// from the owner of another copy.
func (f *fetcher) piecesFor(team plan.Team, held []plan.Piece) []plan.Piece {
	if f.route.Operand.Dist.Copies() == 1 {
		return held
	}
	return slices.DeleteFunc(slices.Clone(held), func(p plan.Piece) bool { return f.route.Source(p.Cell, team) != f.me.rank })
}

// start emits the beginning of a round's fetch, once its buffers are free.
func (f *fetcher) start(round int) {
	e := &f.rounds[round]
	if round >= f.depth {
		e.awaitTokens(schedule.Free, e.readers)
	}
	e.post()
	if !e.receives {
		e.sendTokens(schedule.Filled, e.readers)
	}
}

// finish emits the rest, after which the rank's panel is complete.
func (f *fetcher) finish(round int) {
	e := &f.rounds[round]
	e.awaitMessages()
	f.schedule.Add(e.unpacks...)
	if e.receives {
		e.sendTokens(schedule.Filled, e.readers)
	}
	e.awaitTokens(schedule.Filled, e.writers)
	f.schedule.Add(e.relays...)
}

// release tells those who will next write a round's buffer that it has been read.
func (f *fetcher) release(round int) {
	e := &f.rounds[round]
	if len(e.relays) > 0 {
		e.waitFor(schedule.RelayMessages)
	}
	if round+f.depth < len(f.rounds) {
		next := &f.rounds[round+f.depth]
		next.sendTokens(schedule.Free, next.writers)
	}
}
