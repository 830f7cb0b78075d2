package dist_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/dist"
)

// assertDeals compares an axis with the coordinate of each of its indices.
func assertDeals(t *testing.T, axis dist.Axis, coordOf []int, random *rand.Rand) {
	from := random.IntN(len(coordOf) + 1)
	r := dist.Range{Axis: &axis, From: from, Len: random.IntN(len(coordOf) - from + 1)}
	for coord := range axis.Coords {
		wantLocal := map[int]int{} // by index within r
		count := 0
		for i, c := range coordOf {
			if c != coord {
				continue
			}
			if i >= r.From && i < r.From+r.Len {
				wantLocal[i-r.From] = count
				place := r.Locate(i - r.From)
				require.Equal(t, coord, place.Coord)
				require.Equal(t, count, place.Local.Start)
			}
			count++
		}
		assert.Equal(t, count, axis.Size(coord))
		assert.Len(t, wantLocal, r.Local(coord).Len)
		gotLocal := map[int]int{}
		for start, block := range r.Blocks(coord) {
			for i := range block.Len {
				gotLocal[start+i] = block.Start + i
			}
		}
		require.Equal(t, wantLocal, gotLocal, "%+v", axis)
	}
}

func TestACyclicAxisDealsLikeCards(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		c := dist.Cycle{Len: random.IntN(40), Coords: 1 + random.IntN(4), First: 1 + random.IntN(6), Block: 1 + random.IntN(6)}
		c.Source = random.IntN(c.Coords)
		var coordOf []int
		coord := c.Source
		left := c.First
		for range c.Len {
			coordOf = append(coordOf, coord)
			left--
			if left == 0 {
				coord = (coord + 1) % c.Coords
				left = c.Block
			}
		}
		assertDeals(t, dist.Cyclic(c), coordOf, random)
	}
}

func TestAContiguousAxisMayHaveEmptyCoordinates(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 500 {
		splits := []int{0}
		var coordOf []int
		for coord := range 1 + random.IntN(5) {
			for range random.IntN(4) {
				coordOf = append(coordOf, coord)
			}
			splits = append(splits, len(coordOf))
		}
		assertDeals(t, dist.Contiguous(splits), coordOf, random)
	}
}

func TestTheNearestCopyServes(t *testing.T) {
	replicated := dist.Cyclic(dist.Cycle{Len: 4, Coords: 3, Block: 2, Source: dist.Replicated})
	d := dist.New(replicated, dist.Contiguous([]int{0, 4}), []int{0, 1, 2})
	nodeOf := []int{0, 0, 1, 1, 2, 2}
	var sources []int
	for rank := range nodeOf {
		sources = append(sources, d.NearestOwner(dist.Cell{}, rank, nodeOf))
	}
	assert.Equal(t, []int{0, 1, 2, 2, 1, 2}, sources, "itself, or its node's; ranks 4 and 5 take different copies")
}
