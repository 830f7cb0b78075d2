// Package strategy plans a distributed product C = A·B, where A is m×k and B
// is k×n. It is pure arithmetic: it needs no ranks and allocates no matrix.
//
// A strategy cuts the m×n×k volume of multiply-adds into a grid of bricks, one
// for each working rank, and each brick into sequential steps.
package strategy

import (
	"cmp"
	"strings"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/plan/cost"
	"github.com/gocosma/gocosma/internal/plan/grid"
	"github.com/gocosma/gocosma/internal/settings"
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
	// and for buffers and its schedule. Zero means no cap.
	Memory int64
	// Steps is a prefix in the notation of [Strategy.Steps], to be completed.
	Steps string
	// Nodes lists the number of ranks on each node. Ranks are numbered node by
	// node. Nil means one rank on each.
	Nodes []int
	// SharedMemory is set if the ranks of a node read each other's memory.
	SharedMemory bool
	// FlopRate is a rank's arithmetic in flop/s, and LinkRate what a node can send
	// in bytes/s. Zero means one core with a vendor BLAS, and 100 Gbit/s.
	FlopRate, LinkRate float64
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
	// Movement says how the data moves, for people. It is empty if every round draws
	// on all owners, and C leaves tile by tile.
	Movement string
	// Words is the mean number of words that a working rank gets from others,
	// and NetworkWords the part of them that crosses between nodes.
	Words, NetworkWords float64
	// LowerBound is the least Words of any algorithm that uses all the ranks.
	LowerBound float64
	// Memory is the peak bytes of a rank: its share of the operands, its buffers, and
	// its schedule beyond the first MiB.
	Memory int64
	// Seconds is the time that the planner's model predicts. It is no measurement.
	Seconds float64
	// IdleReason says why some ranks have no brick. It is empty if all do.
	IdleReason string
}

// RanksUsed returns the number of working ranks.
func (s Strategy) RanksUsed() int { return dense.MNK(s.Grid).Volume() }

// Steps returns the strategy in COSMA's notation, such as "sm2,pn2,pk2". Each
// step is s (sequential) or p (parallel), a dimension, and a divisor. Only the
// product of the divisors of each kind and dimension matters, not their order.
func (s Strategy) Steps() string { return grid.Notation(dense.MNK(s.Grid), dense.MNK(s.Sequential)) }

// ErrMemory is wrapped by the error for a problem that no strategy fits in its memory.
var ErrMemory = mem.ErrExhausted

// New returns the strategy of least estimated time. With one rank on each node
// and a large product that the link does not limit, it uses at least 90% of the
// ranks, and no grid with as many ranks or more moves fewer words.
func New(p Problem) (Strategy, error) {
	size := dense.MNK{M: p.M, N: p.N, K: p.K}
	if err := settings.CheckRates(p.FlopRate, p.LinkRate); err != nil {
		return Strategy{}, err
	}
	elementSize := cmp.Or(p.ElementSize, 8)
	model := cost.New(cost.Machine{Flops: p.FlopRate, Link: p.LinkRate, Overlap: true}, kindOfSize(elementSize))
	division, err := grid.Divide(grid.Problem{
		Size:         size,
		Ranks:        p.Ranks,
		ElementSize:  elementSize,
		Memory:       p.Memory,
		Prefix:       p.Steps,
		Nodes:        p.Nodes,
		SharedMemory: p.SharedMemory,
		Model:        model,
	})
	if err != nil {
		return Strategy{}, err
	}
	return Strategy{
		M: p.M, N: p.N, K: p.K,
		Ranks:        p.Ranks,
		Grid:         Split(division.Grid),
		Sequential:   Split(division.Walk.Steps),
		Movement:     strings.Join(division.Walk.Ways(), ", "),
		Words:        division.Words,
		NetworkWords: division.NetworkWords,
		LowerBound:   grid.LowerBound(size, p.Ranks),
		Memory:       division.Memory,
		Seconds:      division.Demand.Time(&model, division.Walk),
		IdleReason:   division.IdleReason,
	}, nil
}

// kindOfSize returns the type whose arithmetic is assumed for elements of a size.
func kindOfSize(bytes int) dense.Kind {
	switch {
	case bytes <= 4:
		return dense.Float32
	case bytes <= 8:
		return dense.Float64
	}
	return dense.Complex128
}
