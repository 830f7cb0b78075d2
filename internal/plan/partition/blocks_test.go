package partition_test

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/plan/partition"
)

// evenBlocks returns an axis on which each block is a coordinate.
func evenBlocks(length, blocks int) dist.Axis {
	splits := make([]int, blocks+1)
	for i := range splits {
		splits[i] = dist.EvenSplit(length, blocks, i)
	}
	return dist.Contiguous(splits)
}

func TestScatteredBlocksStayWholeAndReachEveryOwner(t *testing.T) {
	const blocks, steps, owners = 256, 8, 4
	d := partition.Dimension{partition.First: whole(evenBlocks(16*blocks, blocks)), partition.Second: whole(evenBlocks(16*blocks, 1))}
	for _, set := range partition.New(d, partition.Cut{Parts: 1, Steps: steps, Dealing: partition.Scattered}).Sets[0] {
		subsets := set.Subsets[partition.First]
		require.Len(t, subsets, blocks/steps)
		var inTurn, inOrder [owners]int
		for _, subset := range subsets {
			inTurn[subset.Coord%owners]++
			inOrder[subset.Coord*owners/blocks]++
		}
		for owner := range owners {
			assert.InDelta(t, len(subsets)/owners, inTurn[owner], 2)
			assert.InDelta(t, len(subsets)/owners, inOrder[owner], 2)
		}
	}
}

// longDimension returns a dimension with so many blocks on one side that it is folded.
func longDimension(random *rand.Rand) (d partition.Dimension) {
	const margin = 5
	length := 100_000 + random.IntN(100)
	cyclic := func(longest int) dist.Axis {
		coords := 2 + random.IntN(3)
		block := 1 + random.IntN(longest)
		return dist.Cyclic(dist.Cycle{Len: length + margin, Coords: coords, Block: block, First: 1 + random.IntN(9), Source: random.IntN(coords)})
	}
	axes := [partition.Sides]dist.Axis{cyclic(3), cyclic(7)}
	if random.IntN(2) == 0 {
		axes[partition.Second] = evenBlocks(length+margin, 1+random.IntN(5))
	}
	first := partition.Side(random.IntN(2))
	d[first] = dist.Range{Axis: &axes[partition.First], From: random.IntN(margin), Len: length}
	d[partition.Second-first] = dist.Range{Axis: &axes[partition.Second], From: random.IntN(margin), Len: length}
	return d
}

// matches is a dimension's indices that have not come up yet, from the first side to the second.
type matches map[stored]stored

func allMatches(d partition.Dimension) matches {
	all := matches{}
	for i := range d[partition.First].Len {
		first, second := d[partition.First].Locate(i), d[partition.Second].Locate(i)
		all[stored{coord: first.Coord, local: first.Local.Start}] = stored{coord: second.Coord, local: second.Local.Start}
	}
	return all
}

func (m matches) strike(t *testing.T, first, second stored) {
	want, isUnseen := m[first]
	if !isUnseen || want != second {
		require.Failf(t, "a wrong or repeated index", "%v is given as %v", first, second)
	}
	delete(m, first)
}

func TestFoldedBlocksKeepEveryIndexInLittleMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 20 {
		d := longDimension(random)
		cut := partition.Cut{Parts: 1 + random.IntN(3), Steps: 1 + random.IntN(4), Dealing: partition.Dealing(random.IntN(3))}
		if d.CanFollow(partition.First, cut.Parts) && random.IntN(2) == 0 {
			cut.Rule = partition.Following(partition.First)
		}
		unseen := allMatches(d)
		entries := 0
		for _, sets := range partition.New(d, cut).Sets {
			for _, set := range sets {
				second := members(set, partition.Second)
				for i, first := range members(set, partition.First) {
					unseen.strike(t, first, second[i])
				}
				for _, subset := range set.Subsets[partition.First] {
					entries += len(subset.Local) + len(subset.InSet)
				}
			}
		}
		assert.Empty(t, unseen)
		assert.Less(t, entries, 3000)
		assert.Less(t, d.PlanningBytes(cut.Parts), int64(1<<20))
	}
}

func TestOverlapsMatchEveryIndex(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 10 {
		d := longDimension(random)
		unseen := allMatches(d)
		for _, subsets := range partition.Overlaps(d, 1+random.IntN(4), partition.Dealing(random.IntN(3))) {
			for _, subset := range subsets {
				others := each(subset.OtherLocal)
				require.Len(t, others, subset.Size)
				for i, local := range each(subset.Local) {
					unseen.strike(t, stored{coord: subset.Coord, local: local}, stored{coord: subset.OtherCoord, local: others[i]})
				}
			}
		}
		assert.Empty(t, unseen)
	}
}

// cyclicPair returns a dimension that both sides deal to as many coordinates, in blocks of their own.
func cyclicPair(length, coords, firstBlock, secondBlock int) partition.Dimension {
	return partition.Dimension{
		partition.First:  whole(dist.Cyclic(dist.Cycle{Len: length, Coords: coords, Block: firstBlock})),
		partition.Second: whole(dist.Cyclic(dist.Cycle{Len: length, Coords: coords, Block: secondBlock})),
	}
}

func TestAFoldIsNotWalked(t *testing.T) {
	const length = 1 << 50
	p := partition.New(cyclicPair(length, 3, 32, 7), partition.Cut{Parts: 1, Steps: 2})
	assert.Equal(t, length/2, p.Sets[0][1].Size)
}

func liveBytes() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestTheEstimatesCountPartsAndSteps(t *testing.T) {
	for _, secondBlock := range []int{32, 128} {
		for _, cut := range []partition.Cut{{Parts: 2000, Steps: 1}, {Parts: 20, Steps: 100}} {
			d := cyclicPair(1e9, 12, 128, secondBlock)
			before := liveBytes()
			p := partition.New(d, cut)
			kept := liveBytes() - before
			runtime.KeepAlive(p)
			estimate := d.PlanningBytes(cut.Parts) + d.StepBytes(cut)
			assert.Less(t, kept, estimate, "blocks of %d, %+v", secondBlock, cut)
			assert.Greater(t, 4*kept, estimate, "blocks of %d, %+v", secondBlock, cut)
		}
	}
}
