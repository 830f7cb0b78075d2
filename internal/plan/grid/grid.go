// Package grid divides the m×n×k volume of a product into equal bricks, one for
// each worker, whatever the operands' layouts. It searches the grids by estimated
// time, and places the bricks so that those of a node are adjacent.
package grid

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/plan/cost"
	"github.com/gocosma/gocosma/internal/plan/tiling"
	"github.com/gocosma/gocosma/internal/quote"
)

// Problem is a product, and the ranks that may compute it.
type Problem struct {
	Size        dense.MNK
	Ranks       int
	ElementSize int
	// Memory is the most bytes for a rank's operands and buffers, or 0 for no cap.
	Memory int64
	// WillCompile is set if the caller goes on to measure the schedules. Their estimated
	// size then guides the search, but refuses nothing.
	WillCompile bool
	// Prefix is some splits in the notation of [Notation], to be completed.
	Prefix string
	// Nodes counts the ranks on each node. Ranks are numbered node by node. If it
	// is empty, each rank has a node to itself.
	Nodes        []int
	SharedMemory bool
	// HasHolders is set if other ranks hold a worker's operands for it, in shared memory.
	HasHolders bool
	// OnDevice is set if the matrices will be laid out in the memory of the workers' GPUs.
	OnDevice bool
	Model    cost.Model

	largestNode int
}

// Division is the best way found to divide a product.
type Division struct {
	// Grid counts the bricks along each dimension.
	Grid dense.MNK
	// Walk is the fastest way through a brick in the native layouts, and Demand what
	// it was chosen for.
	Walk   tiling.Walk
	Demand tiling.Demand
	// Asked is the sequential steps of the prefix.
	Asked dense.MNK
	// Words is the mean number of elements that a worker gets from others, and
	// NetworkWords the part of them that crosses between nodes.
	Words, NetworkWords float64
	// Memory is the peak bytes of a rank.
	Memory int64
	// IdleReason says why some ranks have no brick. It is empty if all have one.
	IdleReason string

	size      dense.MNK
	nodes     []int
	placement placement
}

// Ranks returns the rank of every brick, by [dense.MNK.Index] in the grid.
func (d Division) Ranks() []int { return d.placement.ranks(d.size, d.nodes) }

// Divide returns the division of least estimated time.
func Divide(p Problem) (Division, error) {
	if err := p.check(); err != nil {
		return Division{}, err
	}
	given, err := parseSteps(p.Prefix)
	if err == nil {
		err = given.check(p)
	}
	if err != nil {
		return Division{}, fmt.Errorf("steps %s: %w", quote.Value(p.Prefix), err)
	}
	p.largestNode = 1
	if len(p.Nodes) > 0 {
		p.largestNode = slices.Max(p.Nodes)
	}
	best := search(&p, given)
	memory := int64(math.Ceil(best.memory))
	mayFitAfterAll := p.WillCompile && best.missing <= best.schedule
	if best.missing > 0 && !mayFitAfterAll {
		return Division{}, fmt.Errorf("%w: a %d×%d×%d product needs %s per rank, but the limit is %s: %s is missing",
			mem.ErrExhausted, p.Size.M, p.Size.N, p.Size.K, mem.Format(memory), mem.Format(p.Memory), mem.Format(memory-p.Memory))
	}
	return Division{
		Grid:         best.grid(),
		Walk:         best.walk,
		Demand:       best.demand(&p),
		Asked:        given.steps,
		Words:        best.words,
		NetworkWords: best.network,
		Memory:       memory,
		IdleReason:   idleReason(p, given, best.grid().Volume()),
		size:         p.Size,
		nodes:        p.Nodes,
		placement:    best.placement,
	}, nil
}

const maxRanks = 1 << 24

// CheckSize refuses sizes that are negative, or too large to count with.
func CheckSize(size dense.MNK) error {
	return Problem{Size: size, Ranks: 1, ElementSize: 1}.check()
}

func (p Problem) check() error {
	m, n, k := p.Size.M, p.Size.N, p.Size.K
	switch {
	case min(m, n, k) < 0:
		return fmt.Errorf("sizes must not be negative: m=%d, n=%d, k=%d", m, n, k)
	case p.Ranks < 1 || p.Ranks > maxRanks:
		return fmt.Errorf("cannot plan for %d ranks: want 1 to %d", p.Ranks, maxRanks)
	case p.ElementSize < 1 || p.ElementSize > 16:
		return fmt.Errorf("an element of %d bytes: want 1 to 16", p.ElementSize)
	case p.Memory < 0:
		return fmt.Errorf("the memory limit must not be negative: %d", p.Memory)
	}
	return cmp.Or(p.checkNodes(), mem.CheckSize(m, k), mem.CheckSize(k, n), mem.CheckSize(m, n))
}

func (p Problem) checkNodes() error {
	total := 0
	for node, ranks := range p.Nodes {
		if ranks < 1 || ranks > p.Ranks {
			return fmt.Errorf("the nodes must each have a rank, and %d in all, but Nodes[%d] is %d", p.Ranks, node, ranks)
		}
		total += ranks
	}
	if len(p.Nodes) > 0 && total != p.Ranks {
		return fmt.Errorf("the nodes must each have a rank, and %d in all, but they have %d", p.Ranks, total)
	}
	return nil
}

// EmptyReason is the IdleReason of a product with no arithmetic.
const EmptyReason = "the product is empty"

func idleReason(p Problem, given prefix, used int) string {
	multiple := given.grid.Volume()
	switch {
	case used == p.Ranks:
		return ""
	case p.Size.IsEmpty():
		return EmptyReason
	case multiple > 1 && used+multiple > p.Ranks:
		return fmt.Sprintf("the given steps take ranks in multiples of %d", multiple)
	case p.isLarge():
		return "every grid on more ranks moves more words or is less even, which costs more than the ranks gain"
	case p.dwarfsLatency() && p.isLimitedByLink():
		return "more ranks would only wait for the network, at the rate that COSMA_LINK_RATE gives or its default"
	}
	return "the product is too small to gain from more ranks"
}
