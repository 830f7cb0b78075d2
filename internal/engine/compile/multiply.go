package compile

import (
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/plan"
)

// self is the rank whose schedule is being compiled.
type self struct {
	rank  int
	works bool
	brick dense.MNK // if it works
}

// A product is one rank's part in a product, as a worker and as an owner.
type product struct {
	schedule *builder
	plan     *plan.Plan
	me       self
	a, b     *fetcher
	c        *deliverer
	// quietRounds counts the rounds at the start in which no panel moves.
	quietRounds int
	// started counts the rounds whose fetches have been started.
	started int
}

// multiply emits a product. For each tile of its brick and each panel of k, a
// worker fetches a panel of A and one of B, and multiplies them. It delivers the
// tile after its last panel. Every rank, worker or not, also serves as an owner.
// Home says in which area each matrix lies.
//
// With overlap, panels travel one round ahead of their multiply, and a finished
// tile travels during the first multiply of the next. The last tile may leave
// during its own last multiply, in strips or in ranges.
func multiply(s *builder, p *plan.Plan, routes [dist.Names]*plan.Route, home func(dist.Name) schedule.Area, rank int) {
	s.Depth = p.Task.Size().K
	me := self{rank: rank}
	me.brick, me.works = p.Assignment.BrickOf(rank)
	place := func(name dist.Name) *operand { return placeOperand(s, p, routes[name], home(name), me) }
	x := product{
		schedule: s, plan: p, me: me,
		a: newFetcher(place(dist.A)),
		b: newFetcher(place(dist.B)),
	}
	x.workOutFetches()
	x.c = workOutDeliveries(place(dist.C))
	if s.isFull() {
		return
	}
	x.startFetches(0)
	for tile := range p.Steps.M * p.Steps.N {
		for panel, term := range x.terms(tile) {
			x.round(tile, panel, term)
		}
	}
	inlineLoneMultiply(s.Schedule)
	if slices.ContainsFunc(s.Instructions, sendsAToken) {
		s.Add(&schedule.Wait{Batch: schedule.TokensOut, For: "the last tokens of a product"})
	}
}

func (x *product) workOutFetches() {
	for round := 0; round < x.plan.Steps.Volume() && !x.schedule.isFull(); round++ {
		isEarly := x.hasHeadStart() && round == x.quietRounds+1
		x.a.workOut(round, isEarly)
		x.b.workOut(round, isEarly)
		if round == x.quietRounds && x.a.isQuiet(round) && x.b.isQuiet(round) {
			x.quietRounds++
		}
	}
}

// hasHeadStart reports whether the rank begins with several panels of its own. Both
// buffers are free meanwhile, and the link would be idle.
func (x *product) hasHeadStart() bool { return x.plan.AllowsHeadStart() && x.quietRounds >= 2 }

// horizon returns the last round whose panels set out beside a round's term. That is
// the next one, but with a head start the first two that move go in rounds 0 and 1.
func (x *product) horizon(round int) int {
	ahead := x.quietRounds + round
	mayGo := x.hasHeadStart() && round < 2 && ahead < x.plan.Steps.Volume()
	for r := x.started; mayGo && r <= ahead; r++ {
		mayGo = !x.a.awaitsReaders(r) && !x.b.awaitsReaders(r)
	}
	if mayGo {
		return ahead
	}
	return round + 1
}

// startFetches starts all that have not been started, up to a round.
func (x *product) startFetches(last int) {
	for ; x.started <= last && x.started < x.plan.Steps.Volume(); x.started++ {
		x.a.start(x.started)
		x.b.start(x.started)
	}
}

// round emits one round, whose term may be nil.
func (x *product) round(tile, panel int, term *schedule.Term) {
	p := x.plan
	round := tile*p.Steps.K + panel
	isLast := round == p.Steps.Volume()-1
	x.a.finish(round)
	x.b.finish(round)
	if panel == 0 {
		x.c.open(tile)
	}
	if isLast && p.Ranges > 1 {
		x.inRanges(tile, term)
		return
	}

	switch {
	case isLast && p.Strips > 1:
		x.inStrips(term)
	case p.Overlap:
		x.beside(term, func() { x.startFetches(x.horizon(round)) })
	default:
		x.beside(term, func() {})
	}
	x.a.release(round)
	x.b.release(round)

	if p.Overlap && panel == 0 && tile > 0 {
		x.c.finish(tile - 1)
	}
	if panel == p.Steps.K-1 {
		x.c.start(tile)
		if !p.Overlap || isLast {
			x.c.finish(tile)
		}
	}
	if !p.Overlap {
		x.startFetches(round + 1)
	}
}

// beside emits a term, if there is one, and the messages that travel meanwhile. A
// GPU works while the rank packs them. A CPU packs first.
func (x *product) beside(term *schedule.Term, post func()) {
	switch {
	case term == nil:
		post()
	case x.plan.OnGPU:
		x.schedule.Add((*schedule.StartMultiply)(term))
		post()
		x.schedule.Add(&schedule.AwaitMultiply{})
	default:
		post()
		x.schedule.Add((*schedule.Multiply)(term))
	}
}

// inStrips emits the last term strip by strip, each beside the messages of the one before.
func (x *product) inStrips(term *schedule.Term) {
	for turn := range x.plan.Strips {
		var strip *schedule.Term
		if term != nil {
			strip = term.Strip(x.c.columnsOf(x.me.brick, turn))
		}
		x.beside(strip, func() {
			if turn > 0 {
				x.c.postStrip(turn - 1)
			}
		})
	}
}

// inRanges emits the last round, and the delivery of its tile. Each range of columns
// leaves as soon as the GPU has handed it back.
func (x *product) inRanges(tile int, term *schedule.Term) {
	steps := x.plan.Steps
	handsBack := term != nil && x.c.isBuffered(x.c.team)
	if term != nil {
		term.HandsBack = handsBack
		x.schedule.Add((*schedule.StartMultiply)(term))
	}
	if steps.K == 1 && tile > 0 {
		x.c.finish(tile - 1) // the ranges need its staging area
	}
	for i := range x.plan.Ranges {
		columns := x.c.rangeOf(x.me.brick, i)
		if handsBack && columns.Len > 0 {
			x.schedule.Add(&schedule.AwaitColumns{End: columns.End()})
		}
		x.c.deliverRange(i)
	}
	if term != nil {
		x.schedule.Add(&schedule.AwaitMultiply{})
	}
	x.a.release(steps.Volume() - 1)
	x.b.release(steps.Volume() - 1)
}

// terms returns what the rank multiplies for each panel of a tile: nil, if nothing.
func (x *product) terms(tile int) []*schedule.Term {
	steps := x.plan.Steps
	terms := make([]*schedule.Term, steps.K)
	var latest *schedule.Term
	for panel := range terms {
		round := tile*steps.K + panel
		step := x.plan.StepOf(x.me.brick, round)
		if !x.me.works || x.a.route.IsEmpty(x.me.brick, step) || x.b.route.IsEmpty(x.me.brick, step) {
			continue
		}
		term := &schedule.Term{First: latest == nil, Last: true, Adds: latest != nil}
		term.A, term.OpA = x.a.forBackend(step, round)
		term.B, term.OpB = x.b.forBackend(step, round)
		term.C, _ = x.c.forBackend(step, tile)
		// To the back end, each strip is a tile of its own, so the whole one ends before them.
		isInStrips := x.plan.Strips > 1 && panel == steps.K-1
		if latest != nil && !isInStrips {
			latest.Last = false
		}
		terms[panel] = term
		latest = term
	}
	return terms
}

func sendsAToken(instruction schedule.Instruction) bool {
	send, isSend := instruction.(*schedule.Send)
	return isSend && send.Topic != schedule.Data
}

// inlineLoneMultiply spares a rank that only multiplies once the hand-over to
// another goroutine.
func inlineLoneMultiply(s *schedule.Schedule) {
	const startAndAwait = 2
	if len(s.Instructions) != startAndAwait {
		return
	}
	start, isStart := s.Instructions[0].(*schedule.StartMultiply)
	if isStart {
		s.Instructions = []schedule.Instruction{(*schedule.Multiply)(start)}
	}
}
