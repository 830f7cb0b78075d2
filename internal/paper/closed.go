package paper

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/strategy"
)

// ClosedForm plans the job's product by the planner's formulas alone, for up to 2²⁴
// ranks. It makes no schedule, and knows only the native layout in host memory.
func (j Job) ClosedForm() (strategy.Strategy, error) {
	// A machine of one rank has the same default rates, and is quick to describe.
	one := j.Machine
	one.Ranks = 1
	rates := machine.OnPaper(one).Rates
	problem := strategy.Problem{
		M: j.Product.Size.M, N: j.Product.Size.N, K: j.Product.Size.K,
		Ranks:        j.Machine.Ranks,
		ElementSize:  j.Product.Kind.Size(),
		Steps:        j.Product.Prefix,
		SharedMemory: j.Machine.Sharing,
		FlopRate:     rates.Flops,
		LinkRate:     rates.Link,
	}
	if !j.Product.OnDevice { // the cap is on host memory
		problem.Memory = j.Memory
	}
	if j.ranksPerNode() > 1 {
		for node := range j.Nodes() {
			problem.Nodes = append(problem.Nodes, j.ranksOnNodeOf(node*j.ranksPerNode()))
		}
	}
	return strategy.New(problem)
}

// Nodes counts the job's nodes.
func (j Job) Nodes() int { return dense.Ceil(j.Machine.Ranks, j.ranksPerNode()) }

func (j Job) ranksPerNode() int { return max(1, j.Machine.RanksPerNode) }

func (j Job) ranksOnNodeOf(rank int) int {
	first := rank - rank%j.ranksPerNode()
	return min(j.ranksPerNode(), j.Machine.Ranks-first)
}
