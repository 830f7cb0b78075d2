package partition_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/plan/partition"
)

func whole(axis dist.Axis) dist.Range { return dist.Range{Axis: &axis, Len: axis.Len} }

func TestEachStepDrawsOnEveryOwner(t *testing.T) {
	halves := whole(dist.Contiguous([]int{0, 4, 8}))
	one := whole(dist.Contiguous([]int{0, 8}))
	p := partition.New(partition.Dimension{partition.First: halves, partition.Second: one}, partition.Cut{Parts: 1, Steps: 2})
	rowsOf := func(step int) []dist.Span {
		return slices.Collect(p.Sets[0][step].Subsets[partition.Second][0].Local.All())
	}
	assert.Equal(t, []dist.Span{{Start: 0, Len: 2}, {Start: 4, Len: 2}}, rowsOf(0))
	assert.Equal(t, []dist.Span{{Start: 2, Len: 2}, {Start: 6, Len: 2}}, rowsOf(1))
}

func TestJoinedStepsMakeTheLastLarger(t *testing.T) {
	halves := whole(dist.Contiguous([]int{0, 4, 8}))
	p := partition.New(partition.Dimension{halves, halves}, partition.Cut{Parts: 1, Steps: 3, Joined: 1})
	var sizes []int
	for _, set := range p.Sets[0] {
		sizes = append(sizes, set.Size)
	}
	assert.Equal(t, []int{2, 2, 4}, sizes)
}

// stored is an index as one side stores it.
type stored struct{ coord, local int }

func each(spans dist.Spans) (indices []int) {
	for span := range spans.All() {
		for i := span.Start; i < span.End(); i++ {
			indices = append(indices, i)
		}
	}
	return indices
}

// members lists a set's indices, in its order, as one side stores them.
func members(set partition.IndexSet, side partition.Side) []stored {
	list := make([]stored, set.Size)
	for _, subset := range set.Subsets[side] {
		locals := each(subset.Local)
		for i, place := range each(subset.InSet) {
			list[place] = stored{coord: subset.Coord, local: locals[i]}
		}
	}
	return list
}

func TestEveryIndexIsInOneSetAndAlikeOnBothSides(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		length := 1 + random.IntN(60)
		var d partition.Dimension
		for side := range partition.Sides {
			// So few choices that the sides are often aligned.
			coords := 1 + random.IntN(3)
			axis := dist.Cyclic(dist.Cycle{Len: length + 4, Coords: coords, Block: 1 + random.IntN(2), Source: random.IntN(coords)})
			d[side] = dist.Range{Axis: &axis, From: random.IntN(5), Len: length}
		}
		var rule partition.Rule
		parts := 1 + random.IntN(min(length, 4))
		if random.IntN(2) == 0 {
			side := partition.Side(random.IntN(2))
			rule = partition.Following(side)
			if !d.CanFollow(side, parts) {
				parts = len(d[side].Coords())
			}
		}
		locate := func(side partition.Side, i int) stored {
			place := d[side].Locate(i)
			return stored{coord: place.Coord, local: place.Local.Start}
		}
		unseen := map[stored]stored{} // from the first side to the second
		for i := range length {
			unseen[locate(partition.First, i)] = locate(partition.Second, i)
		}

		for _, sets := range partition.New(d, partition.Cut{Rule: rule, Parts: parts, Steps: 1 + random.IntN(5), Dealing: partition.Dealing(random.IntN(3))}).Sets {
			assert.Positive(t, sets[0].Size, "no part is empty")
			for step, set := range sets {
				assert.Contains(t, []int{0, 1}, sets[0].Size-set.Size, "step %d is as large as the first, or one less", step)
				second := members(set, partition.Second)
				for i, first := range members(set, partition.First) {
					require.Contains(t, unseen, first)
					require.Equal(t, unseen[first], second[i])
					delete(unseen, first)
				}
			}
		}
		assert.Empty(t, unseen)
	}
}
