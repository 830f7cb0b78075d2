package paper

import (
	"math"
	"math/rand/v2"

	"github.com/gocosma/gocosma/internal/engine/compile"
	"github.com/gocosma/gocosma/internal/engine/fit"
	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/simgrid"
	"github.com/gocosma/gocosma/strategy"
)

// Survey is what the schedules of some ranks say about one product.
type Survey struct {
	// Ranks counts the schedules that were read. If that is not all, the extremes
	// below are those of a sample, and NetworkBytes is an estimate.
	Ranks int
	// Messages is the most messages with data that a rank sends.
	Messages int
	// NetworkBytes is what all ranks send to other nodes.
	NetworkBytes float64
	// Memory is the most bytes that a rank needs on the host, for operands, buffers and schedule.
	Memory int64
	// SmallestSide is the least m, n or k of any local product, or 0 if there is none.
	SmallestSide int
}

// A tally is a survey in the making. Ranks that multiply send other amounts than
// those that do not, so a sample of each stands only for its like.
type tally struct {
	Survey
	working, idle traffic
	schedule      int64 // the most bytes of one that count
	isCutShort    bool
}

// traffic is what some ranks send to other nodes.
type traffic struct {
	ranks int
	bytes float64
}

// scaledTo returns the bytes that a number of such ranks send.
func (t traffic) scaledTo(ranks int) float64 {
	if t.ranks == 0 {
		return 0
	}
	return math.Round(t.bytes / float64(t.ranks) * float64(ranks))
}

// Survey reads the schedules of all ranks if that is quick, or else of a sample.
func (p *Plan) Survey() Survey {
	if p.survey == nil {
		noCap := fit.NewBudget(p.conditions.Machine.Limit(math.MaxInt64), nil)
		survey := p.conclude(p.tallyWithin(&noCap))
		p.survey = &survey
	}
	return *p.survey
}

// tallyWithin reads the schedules of a survey, until one alone passes a budget.
func (p *Plan) tallyWithin(budget *fit.Budget) (t tally) {
	compiler := compile.New(p.planned)
	for _, rank := range sample(p.job.Machine.Ranks, p.sampleSize()) {
		s := budget.Compile(compiler, rank)
		if s == nil {
			return tally{isCutShort: true}
		}
		p.read(rank, s, &t)
	}
	return t
}

// sample picks some ranks, the same each time: one from each of as many equal
// stretches, and among them the first and the last. An even stride would fall in
// step with a grid, and see only one of its rows.
func sample(ranks, size int) (picked []int) {
	random := rand.New(rand.NewPCG(1, 2))
	for stretch := range size {
		from := stretch * ranks / size
		to := (stretch + 1) * ranks / size
		picked = append(picked, from+random.IntN(to-from))
	}
	picked[size-1] = ranks - 1
	picked[0] = 0
	return picked
}

// read adds a rank's schedule to a tally.
func (p *Plan) read(rank int, s *schedule.Schedule, t *tally) {
	t.Ranks++
	t.Messages = max(t.Messages, s.Messages)
	buffers := s.Workspace[machine.Private] + s.Workspace[machine.Shared]/p.job.ranksOnNodeOf(rank)
	t.Memory = max(t.Memory, p.operands[rank]+int64(buffers)+schedule.Counted(s.Bytes))
	t.schedule = max(t.schedule, schedule.Counted(s.Bytes))

	like := &t.idle
	if s.Multiplies {
		like = &t.working
	}
	like.ranks++
	isDistant := func(peer int) bool { return !p.conditions.Machine.Topology.SameNode(rank, peer) }
	like.bytes += float64(s.SentTo(isDistant))

	for _, instruction := range s.Instructions {
		switch in := instruction.(type) {
		case *schedule.Multiply:
			t.addTerm((*schedule.Term)(in))
		case *schedule.StartMultiply:
			t.addTerm((*schedule.Term)(in))
		}
	}
}

func (t *tally) addTerm(term *schedule.Term) {
	size := simgrid.SizeOf(term)
	side := min(size.M, size.N, size.K)
	if t.SmallestSide == 0 || side < t.SmallestSide {
		t.SmallestSide = side
	}
}

func (p *Plan) conclude(t tally) Survey {
	ranks := p.job.Machine.Ranks
	if t.Ranks == ranks {
		t.NetworkBytes = t.working.bytes + t.idle.bytes
		return t.Survey
	}
	workers := p.Summary.Grid.Volume()
	t.NetworkBytes = t.working.scaledTo(workers) + t.idle.scaledTo(ranks-workers)
	return t.Survey
}

// Strategy puts the plan's summary and a survey of it into the public form.
func (p *Plan) Strategy(survey Survey) strategy.Strategy {
	s := p.Summary
	return strategy.Strategy{
		M: s.Size.M, N: s.Size.N, K: s.Size.K,
		Ranks:        p.job.Machine.Ranks,
		Grid:         strategy.Split(s.Grid),
		Sequential:   strategy.Split(s.Steps),
		Movement:     s.Movement,
		Words:        s.Words,
		NetworkWords: survey.NetworkBytes / float64(p.job.Product.Kind.Size()*s.Grid.Volume()),
		LowerBound:   s.LowerBound,
		Memory:       survey.Memory,
		Seconds:      s.Seconds,
		IdleReason:   s.IdleReason,
	}
}
