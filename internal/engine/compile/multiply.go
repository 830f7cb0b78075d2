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

// multiply emits a product. For each tile of its brick and each panel of k, a
// worker fetches a panel of A and one of B, and multiplies them. It delivers the
// tile after its last panel. Every rank, worker or not, also serves as an owner.
//
// With overlap, panels travel one round ahead of their multiply, and a finished
// tile travels during the first multiply of the next.
func multiply(s *schedule.Schedule, p *plan.Plan, rank int) {
	me := self{rank: rank}
	me.brick, me.works = p.Assignment.BrickOf(rank)
	routes := p.Routes()
	a := workOutFetches(placeOperand(s, p, routes[dist.A], me))
	b := workOutFetches(placeOperand(s, p, routes[dist.B], me))
	c := workOutDeliveries(placeOperand(s, p, routes[dist.C], me))

	rounds := p.Steps.Volume()
	startFetch := func(round int) {
		if round < rounds {
			a.start(round)
			b.start(round)
		}
	}
	startFetch(0)
	for round := range rounds {
		tile, panel := round/p.Steps.K, round%p.Steps.K
		a.finish(round)
		b.finish(round)
		if panel == 0 {
			c.open(tile)
		}

		// A GPU works while the rank packs the next panels. A CPU packs first.
		term, multiplies := termOf(a.operand, b.operand, c.operand, round)
		inBackground := multiplies && p.OnGPU
		if inBackground {
			s.Add((*schedule.StartMultiply)(term))
		}
		if p.Overlap {
			startFetch(round + 1)
		}
		if inBackground {
			s.Add(&schedule.AwaitMultiply{})
		} else if multiplies {
			s.Add((*schedule.Multiply)(term))
		}
		a.release(round)
		b.release(round)

		if p.Overlap && panel == 0 && tile > 0 {
			c.finish(tile - 1)
		}
		if panel == p.Steps.K-1 {
			c.start(tile)
			if !p.Overlap || round == rounds-1 {
				c.finish(tile)
			}
		}
		if !p.Overlap {
			startFetch(round + 1)
		}
	}
	inlineLoneMultiply(s)
	if slices.ContainsFunc(s.Instructions, sendsAToken) {
		s.Add(&schedule.Wait{Batch: schedule.TokensOut, For: "the last tokens of a product"})
	}
}

func sendsAToken(instruction schedule.Instruction) bool {
	send, isSend := instruction.(*schedule.Send)
	return isSend && send.Topic != schedule.Data
}

// termOf returns what the rank multiplies in a round, if anything.
func termOf(a, b, c *operand, round int) (term *schedule.Term, multiplies bool) {
	me, steps := a.me, a.steps
	step := steps.Position(round)
	if !me.works || a.route.IsEmpty(me.brick, step) || b.route.IsEmpty(me.brick, step) {
		return nil, false
	}
	// A tile's empty panels, if it has any, are its last.
	next := step.With(dense.DimK, step.K+1)
	return &schedule.Term{
		A:     a.forBackend(step, round),
		B:     b.forBackend(step, round),
		C:     c.forBackend(step, round/steps.K),
		OpA:   a.backendOp(),
		OpB:   b.backendOp(),
		First: step.K == 0,
		Last:  next.K == steps.K || a.route.IsEmpty(me.brick, next),
	}, true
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
