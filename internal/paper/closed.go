package paper

import (
	"strings"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/plan"
	"github.com/gocosma/gocosma/internal/plan/cost"
	"github.com/gocosma/gocosma/internal/plan/grid"
	"github.com/gocosma/gocosma/strategy"
)

// ClosedForm plans the job's product by the planner's formulas alone, for up to 2²⁴
// ranks. It makes no schedule, and knows only the native layout.
func (j Job) ClosedForm() (strategy.Strategy, error) {
	size := j.Product.Size
	problem := grid.Problem{
		Size:        size,
		Ranks:       j.Machine.Ranks,
		ElementSize: j.Product.Kind.Size(),
		Prefix:      j.Product.Prefix,
		OnDevice:    j.Product.OnDevice,
		Model:       j.model(),
	}
	if !j.Product.OnDevice { // only host memory is capped, or shared
		problem.Memory = j.Memory
		problem.SharedMemory = j.Machine.Sharing
	}
	if j.ranksPerNode() > 1 {
		for node := range j.Nodes() {
			problem.Nodes = append(problem.Nodes, j.ranksOnNodeOf(node*j.ranksPerNode()))
		}
	}
	division, err := grid.Divide(problem)
	if err != nil {
		return strategy.Strategy{}, err
	}
	s := strategy.Strategy{
		M: size.M, N: size.N, K: size.K,
		Ranks:        j.Machine.Ranks,
		Grid:         strategy.Split(division.Grid),
		Sequential:   strategy.Split(division.Walk.Steps),
		Movement:     strings.Join(division.Walk.Ways(), ", "),
		Words:        division.Words,
		NetworkWords: division.NetworkWords,
		LowerBound:   grid.LowerBound(size, j.Machine.Ranks),
		Seconds:      division.Demand.Time(&problem.Model, division.Walk),
		IdleReason:   division.IdleReason,
	}
	if !j.Product.OnDevice {
		s.Memory = division.Memory
	}
	return s, nil
}

// model returns the costs by which the job's ranks would plan.
func (j Job) model() cost.Model {
	// A machine of one rank has the same default rates, and is quick to describe.
	one := j.Machine
	one.Ranks = 1
	sample := machine.OnPaper(one)
	m := cost.Machine{Flops: sample.Rates.Flops, Link: sample.Rates.Link, Overlap: j.Overlap}
	switch {
	case j.Machine.HasGPUs:
		m.Worker = cost.GPUFromHost
		if j.Product.OnDevice {
			m.Worker = cost.GPU
		}
		m.GPUsOnNode = j.ranksOnNodeOf(0)
		if j.Emulates {
			m.Emulation = plan.Emulation(j.Product.Size, j.Product.Kind, sample.GPUOf(0), j.Machine.Ranks, m.Worker)
		}
	case j.Machine.OnGonum && m.Flops == 0:
		m.Flops = cost.CoreFlops(cost.GonumFlops, j.Product.Kind)
	}
	return cost.New(m, j.Product.Kind)
}

// Nodes counts the job's nodes.
func (j Job) Nodes() int { return dense.Ceil(j.Machine.Ranks, j.ranksPerNode()) }

func (j Job) ranksPerNode() int { return max(1, j.Machine.RanksPerNode) }

func (j Job) ranksOnNodeOf(rank int) int {
	first := rank - rank%j.ranksPerNode()
	return min(j.ranksPerNode(), j.Machine.Ranks-first)
}
