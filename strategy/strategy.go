// Package strategy plans a distributed product C = A·B, where A is m×k and B
// is k×n. It is pure arithmetic: it needs no ranks and allocates no matrix.
//
// A strategy cuts the m×n×k volume of multiply-adds into a grid of bricks, one
// for each working rank, and each brick into sequential steps.
package strategy

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/quote"
)

// Problem is what is to be planned.
type Problem struct {
	// M, N and K are the sizes: each up to 2⁴⁰, with up to 2⁵⁶ elements in a matrix.
	M, N, K int
	// Ranks is the number of ranks at hand, up to 2²⁴.
	Ranks int
	// ElementSize is the bytes of one element. Zero means 8.
	ElementSize int
	// Memory is the most bytes that a rank may use for its share of A, B and C
	// and for buffers. Zero means no cap.
	Memory int64
	// Steps is a prefix in the notation of [Strategy.Steps], to be completed.
	Steps string
	// Nodes lists the number of ranks on each node. Ranks are numbered node by
	// node. Nil means one rank on each.
	Nodes []int
	// SharedMemory is set if the ranks of a node read each other's memory.
	SharedMemory bool
}

// Split holds one count for each dimension of the product.
type Split struct{ M, N, K int }

// Strategy is a plan. A word is one matrix element.
type Strategy struct {
	M, N, K int
	// Ranks counts the ranks at hand, idle ones included.
	Ranks int
	// Grid counts the bricks along each dimension.
	Grid Split
	// Sequential counts the tiles (M and N) and panels (K) of each brick.
	Sequential Split
	// Words is the mean number of words that a working rank gets from others,
	// and NetworkWords the part of them that crosses between nodes.
	Words, NetworkWords float64
	// LowerBound is the least Words of any algorithm that uses all the ranks.
	LowerBound float64
	// Memory is the peak bytes of a rank: its share of the operands, and buffers.
	Memory int64
	// IdleReason says why some ranks have no brick. It is empty if all do.
	IdleReason string

	bricks
}

// RanksUsed returns the number of working ranks.
func (s Strategy) RanksUsed() int { return dense.MNK(s.Grid).Volume() }

// ErrMemory is wrapped by the error for a problem that no strategy fits in its memory.
var ErrMemory = mem.ErrExhausted

// New returns the strategy of least estimated time. With one rank on each node
// and a large product, it uses at least 90% of the ranks, and no grid with as
// many ranks or more moves fewer words.
func New(p Problem) (Strategy, error) {
	p.ElementSize = cmp.Or(p.ElementSize, 8)
	if err := p.check(); err != nil {
		return Strategy{}, err
	}
	given, err := parseSteps(p.Steps)
	if err == nil {
		err = given.check(p)
	}
	if err != nil {
		return Strategy{}, fmt.Errorf("steps %s: %w", quote.Value(p.Steps), err)
	}
	best := search(p, given)
	if best.missing > 0 {
		need := int64(math.Ceil(best.memory))
		return Strategy{}, fmt.Errorf("%w: a %d×%d×%d product needs %s per rank, but the limit is %s: %s is missing",
			ErrMemory, p.M, p.N, p.K, mem.Format(need), mem.Format(p.Memory), mem.Format(need-p.Memory))
	}
	return Strategy{
		M: p.M, N: p.N, K: p.K, Ranks: p.Ranks,
		Grid: Split(best.grid()), Sequential: Split(best.steps),
		Words: best.words, NetworkWords: best.network, LowerBound: lowerBound(p.M, p.N, p.K, p.Ranks),
		Memory: int64(math.Ceil(best.memory)), IdleReason: idleReason(p, given, best), bricks: best.bricks(&p),
	}, nil
}

const maxRanks = 1 << 24

func (p Problem) check() error {
	switch {
	case min(p.M, p.N, p.K) < 0:
		return fmt.Errorf("sizes must not be negative: m=%d, n=%d, k=%d", p.M, p.N, p.K)
	case p.Ranks < 1 || p.Ranks > maxRanks:
		return fmt.Errorf("cannot plan for %d ranks: want 1 to %d", p.Ranks, maxRanks)
	case p.ElementSize < 1 || p.ElementSize > 16:
		return fmt.Errorf("an element of %d bytes: want 1 to 16", p.ElementSize)
	case p.Memory < 0:
		return fmt.Errorf("the memory limit must not be negative: %d", p.Memory)
	}
	return cmp.Or(p.checkNodes(), mem.CheckSize(p.M, p.K), mem.CheckSize(p.K, p.N), mem.CheckSize(p.M, p.N))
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

func idleReason(p Problem, given steps, best candidate) string {
	used := best.grid().Volume()
	switch {
	case used == p.Ranks:
		return ""
	case min(p.M, p.N, p.K) == 0:
		return "the product is empty"
	case given.grid.Volume() > 1 && used+given.grid.Volume() > p.Ranks:
		return fmt.Sprintf("the given steps take ranks in multiples of %d", given.grid.Volume())
	case isLarge(p):
		return "every grid on more ranks moves more words or is less even, which costs more than the ranks gain"
	}
	return "the product is too small to gain from more ranks"
}

// lowerBound returns the least number of words that some rank must receive in
// any classical product that balances work and data over the ranks (Al Daas,
// Ballard, Grigori, Kumar and Rouse, SPAA 2022).
func lowerBound(m, n, k, ranks int) float64 {
	sizes := []float64{float64(m), float64(n), float64(k)}
	slices.Sort(sizes)
	small, mid, large, p := sizes[0], sizes[1], sizes[2], float64(ranks)
	var touched float64
	switch {
	case small <= 0 || ranks <= 1:
		return 0
	case p <= large/mid:
		touched = (large*mid+large*small)/p + mid*small
	case p <= large*mid/(small*small):
		touched = 2*math.Sqrt(large*mid*small*small/p) + large*mid/p
	default:
		touched = 3 * math.Pow(large*mid*small/p, 2.0/3)
	}
	return max(0, touched-(large*mid+large*small+mid*small)/p)
}
