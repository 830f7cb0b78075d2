// Package placement says which rank computes which brick of a product.
package placement

import "github.com/gocosma/gocosma/internal/dense"

// Map places the bricks of one product. It has no exported field or method, so
// that a public type can embed one, which only [Ranks] can read.
type Map struct {
	size, units, inner dense.MNK
	unit               int
}

// New returns the map in which consecutive groups of unit ranks form a grid of
// units, and the first ranks of each form an inner grid.
func New(size, units, inner dense.MNK, unit int) Map { return Map{size, units, inner, unit} }

// Ranks returns the rank of every brick: in a grid pm×pn×pk, that of brick
// (i, j, l) is at index (i·pn + j)·pk + l. The ranks of a node get adjacent bricks.
func Ranks(m interface{ ranks() []int }) []int { return m.ranks() }

func (p Map) ranks() []int {
	grid, first := p.units.Times(p.inner), 0
	ranks := make([]int, grid.Volume())
	extent := [3]float64{float64(p.size.M) / float64(p.units.M), float64(p.size.N) / float64(p.units.N), float64(p.size.K) / float64(p.units.K)}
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
