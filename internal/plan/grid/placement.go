package grid

import "github.com/gocosma/gocosma/internal/dense"

// placement says which rank gets which brick. Each node has as many groups of unit
// ranks as fit. The groups form a grid of units, and the first ranks of each group
// form an inner grid.
type placement struct {
	units, inner dense.MNK
	unit         int
}

// oneLevel places a grid whose units are single ranks.
func oneLevel(grid dense.MNK) placement {
	return placement{units: grid, inner: dense.Unsplit, unit: 1}
}

func (p placement) grid() dense.MNK { return p.units.Times(p.inner) }

// ranks returns the rank of every brick. Consecutive ranks get adjacent bricks.
func (p placement) ranks(size dense.MNK, nodes []int) []int {
	grid := p.grid()
	ranks := make([]int, grid.Volume())
	var unitLength [dense.Dims]float64
	for d := range dense.Dims {
		unitLength[d] = float64(size.Of(d)) / float64(p.units.Of(d))
	}
	first := 0
	nodeEnd := 0 // the first rank past the node that is being filled
	bisect(dense.MNK{}, p.units, unitLength, func(unit dense.MNK) {
		for first+p.unit > nodeEnd && len(nodes) > 0 {
			first = nodeEnd
			nodeEnd += nodes[0]
			nodes = nodes[1:]
		}
		corner := unit.Times(p.inner)
		for i := range p.inner.Volume() {
			within := p.inner.Position(i)
			brick := dense.MNK{M: corner.M + within.M, N: corner.N + within.N, K: corner.K + within.K}
			ranks[grid.Index(brick)] = first + i
		}
		first += p.unit
	})
	return ranks
}

// bisect visits count units from a corner, halving their longest side again and
// again, so that any run of consecutive units is compact.
func bisect(corner, count dense.MNK, unitLength [dense.Dims]float64, visit func(dense.MNK)) {
	if count == dense.Unsplit {
		visit(corner)
		return
	}
	var side dense.Dim
	longest := -1.0
	for d := range dense.Dims {
		length := float64(count.Of(d)) * unitLength[d]
		if count.Of(d) > 1 && length > longest {
			side = d
			longest = length
		}
	}
	half := count.Of(side) / 2
	bisect(corner, count.With(side, half), unitLength, visit)
	bisect(corner.With(side, corner.Of(side)+half), count.With(side, count.Of(side)-half), unitLength, visit)
}

// crossings counts what is received from other nodes, if every unit is a node.
// With shared memory a node gets a panel once, and not once for each reader.
func (p placement) crossings(shared bool) receipts {
	r := receipts{a: float64(p.units.N - 1), b: float64(p.units.M - 1), c: float64((p.units.K - 1) * p.inner.K)}
	if !shared {
		r.a *= float64(p.inner.N)
		r.b *= float64(p.inner.M)
	}
	return r
}

// countCrossings is crossings for any nodes, counted rank by rank.
func (p placement) countCrossings(problem *Problem) receipts {
	var nodeOf []int
	for node, ranks := range problem.Nodes {
		for range ranks {
			nodeOf = append(nodeOf, node)
		}
	}
	grid := p.grid()
	ranks := p.ranks(problem.Size, problem.Nodes)
	onNode := make([]int, len(problem.Nodes))
	// The bricks of a line along one dimension use the same face, and each owns an
	// equal part. So a node with 2 of a line's 5 bricks lacks 3 parts.
	along := func(d dense.Dim, oncePerNode bool) (mean float64) {
		length := grid.Of(d)
		for i := range ranks {
			first := grid.Position(i)
			if first.Of(d) != 0 {
				continue
			}
			nodeAt := func(place int) int { return nodeOf[ranks[grid.Index(first.With(d, place))]] }
			for place := range length {
				onNode[nodeAt(place)]++
			}
			for place := range length {
				node := nodeAt(place)
				readers := onNode[node]
				if oncePerNode {
					readers = min(readers, 1)
				}
				mean += float64(readers*(length-onNode[node])) / float64(len(ranks))
				onNode[node] = 0 // counted
			}
		}
		return mean
	}
	return receipts{
		a: along(dense.DimN, problem.SharedMemory),
		b: along(dense.DimM, problem.SharedMemory),
		c: along(dense.DimK, false),
	}
}
