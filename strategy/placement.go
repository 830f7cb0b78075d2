package strategy

import "github.com/gocosma/gocosma/internal/tiling"

// placing says which rank gets which brick. Consecutive groups of unit ranks
// form a grid of units, and the first ranks of each form an inner grid.
type placing struct {
	units, inner tiling.Split
	unit         int
}

func (p placing) grid() tiling.Split { return p.units.Times(p.inner) }

// Placement returns the rank of every brick: that of brick (i, j, l) is at
// index (i·Grid.N + j)·Grid.K + l. The ranks of a node get adjacent bricks.
// It returns nil for a Strategy that did not come from [New].
func Placement(s Strategy) []int {
	if s.placing.unit == 0 {
		return nil
	}
	return s.placing.ranks(s.M, s.N, s.K)
}

func (p placing) ranks(m, n, k int) []int {
	grid, first := p.grid(), 0
	ranks := make([]int, grid.Volume())
	extent := [3]float64{float64(m) / float64(p.units.M), float64(n) / float64(p.units.N), float64(k) / float64(p.units.K)}
	bisect([3]int{}, [3]int{p.units.M, p.units.N, p.units.K}, extent, func(u [3]int) {
		for r := range p.inner.Volume() {
			i := u[0]*p.inner.M + r/(p.inner.N*p.inner.K)
			j := u[1]*p.inner.N + r/p.inner.K%p.inner.N
			l := u[2]*p.inner.K + r%p.inner.K
			ranks[(i*grid.N+j)*grid.K+l] = first + r
		}
		first += p.unit
	})
	return ranks
}

// bisect visits the cells of a box, halving its longest side again and again,
// so that any run of consecutive cells is compact.
func bisect(from, size [3]int, extent [3]float64, visit func([3]int)) {
	side, longest := -1, -1.0
	for d, n := range size {
		if length := float64(n) * extent[d]; n > 1 && length > longest {
			side, longest = d, length
		}
	}
	if side < 0 {
		visit(from)
		return
	}
	half := size
	half[side] /= 2
	bisect(from, half, extent, visit)
	from[side] += half[side]
	size[side] -= half[side]
	bisect(from, size, extent, visit)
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
	ranks, g := p.ranks(problem.M, problem.N, problem.K), p.grid()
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
