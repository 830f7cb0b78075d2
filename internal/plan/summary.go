package plan

import (
	"slices"
	"strings"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/plan/grid"
)

// Summary is the plan of a product in a few figures, as the caller posed it.
type Summary struct {
	Size, Grid, Steps dense.MNK
	Movement          string
	// Words is the mean number of elements that a worker uses and does not own.
	Words      float64
	LowerBound float64
	// Seconds is the time that the cost model predicts.
	Seconds float64
	// Messages is the model's rough count for the busiest rank, known without any schedule.
	Messages float64
	// IdleReason says why some ranks have no brick. It is empty if all have one.
	IdleReason string
}

// Summary sums up the plan of a product.
func (p *Plan) Summary() Summary {
	s := Summary{Size: p.Task.Size(), Grid: p.Assignment.Grid, Steps: p.Steps, Movement: p.movement(), Seconds: p.seconds()}
	// Every column of tiles fetches A again, and every row of tiles B.
	words := p.sizing.words
	all := words[dist.A]*float64(p.Steps.N) + words[dist.B]*float64(p.Steps.M) + words[dist.C] + p.sizing.detourWords
	s.Words = all / float64(s.Grid.Volume())
	s.Messages = p.sizing.demand.Messages(p.Walk) + p.sizing.detourMessages
	s.LowerBound = grid.LowerBound(s.Size, p.sizing.workers)
	s.IdleReason = idleReason(s.Grid.Volume(), p.sizing.workers, len(p.Topology.NodeOf), p.sizing.idleReason)
	if p.Task.Transposed {
		s.Size = s.Size.Transposed()
		s.Grid = s.Grid.Transposed()
		s.Steps = s.Steps.Transposed()
	}
	return s
}

// seconds predicts the time of a product.
func (p *Plan) seconds() float64 {
	if p.Detour != nil {
		return p.Detour.seconds
	}
	return p.sizing.demand.Time(&p.sizing.model, p.Walk)
}

// movement says in a few words how the data of a product moves, unless that is the plainest way.
func (p *Plan) movement() string {
	ways := p.Ways()
	if p.Detour != nil {
		ways = slices.Insert(ways, 0, "redistributed first")
	}
	return strings.Join(ways, ", ")
}

// EmptySummary sums up a product that has no arithmetic.
func EmptySummary(size dense.MNK, c Conditions) Summary {
	reason := idleReason(1, len(c.workers().ranks), c.Machine.Ranks(), grid.EmptyReason)
	return Summary{Size: size, Grid: dense.Unsplit, Steps: dense.Unsplit, IdleReason: reason}
}

// idleReason says why ranks have no brick. The planner's own reason applies if
// even some of the workers have none.
func idleReason(bricks, workers, ranks int, planners string) string {
	switch bricks {
	case ranks:
		return ""
	case workers:
		return "one rank drives each GPU for all that share it"
	}
	return planners
}
