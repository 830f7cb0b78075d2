package strategy

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/placement"
)

// bricks keeps the field that a Strategy embeds unexported.
type bricks = placement.Map

// placing says which rank gets which brick. Consecutive groups of unit ranks
// form a grid of units, and the first ranks of each form an inner grid.
type placing struct {
	units, inner dense.MNK
	unit         int
}

func (p placing) grid() dense.MNK { return p.units.Times(p.inner) }

func (p placing) bricks(problem *Problem) bricks {
	return placement.New(dense.MNK{M: problem.M, N: problem.N, K: problem.K}, p.units, p.inner, p.unit)
}

// crossings counts the fetches from other nodes, if every unit is a node. With
// shared memory a node fetches a panel once, and not once for each reader.
func (p placing) crossings(shared bool) fetches {
	f := fetches{float64(p.units.N - 1), float64(p.units.M - 1), float64((p.units.K - 1) * p.inner.K)}
	if !shared {
		f.a *= float64(p.inner.N)
		f.b *= float64(p.inner.M)
	}
	return f
}

// countCrossings is crossings for any nodes, counted rank by rank.
func (p placing) countCrossings(problem *Problem) fetches {
	var nodeOf []int
	for node, ranks := range problem.Nodes {
		for range ranks {
			nodeOf = append(nodeOf, node)
		}
	}
	ranks, g := placement.Ranks(p.bricks(problem)), p.grid()
	onNode := make([]int, len(problem.Nodes))
	// along averages over the lines of bricks that share a block, each brick
	// owning an equal part of it.
	along := func(stride, length int, once bool) (mean float64) {
		for first := range ranks {
			if first/stride%length != 0 {
				continue
			}
			for i := range length {
				onNode[nodeOf[ranks[first+i*stride]]]++
			}
			for i := range length {
				n := &onNode[nodeOf[ranks[first+i*stride]]]
				readers := *n
				if once {
					readers = min(readers, 1)
				}
				mean += float64(readers*(length-*n)) / float64(len(ranks))
				*n = 0
			}
		}
		return mean
	}
	return fetches{along(g.K, g.N, problem.SharedMemory), along(g.N*g.K, g.M, problem.SharedMemory), along(1, g.K, false)}
}
