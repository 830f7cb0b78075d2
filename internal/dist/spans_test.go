package dist_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/dist"
)

func listed(spans dist.Spans) (indices []int) {
	for span := range spans.All() {
		for i := span.Start; i < span.End(); i++ {
			indices = append(indices, i)
		}
	}
	return indices
}

func TestSpansAtEqualDistancesTakeOneEntry(t *testing.T) {
	var spans dist.Spans
	for block := range 1000 {
		spans = spans.Append(10*block+1, 1).Append(10*block+2, 2)
	}
	assert.Equal(t, dist.Spans{{Start: 1, Len: 3, Repeats: 999, Stride: 10}}, spans)
	assert.False(t, spans.IsConsecutive())
	assert.Equal(t, 7, spans.Below(22))
	assert.Equal(t, []int{3, 11, 12, 13, 21}, listed(spans.Slice(2, 5)))
}

func TestSpansKeepTheirIndicesInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		var spans dist.Spans
		var want []int
		next := 100
		for range 1 + random.IntN(12) {
			start := next + []int{0, 0, 2, 2, -7}[random.IntN(5)]
			n := 1 + random.IntN(2)
			spans = spans.Append(start, n)
			for next = start; next < start+n; next++ {
				want = append(want, next)
			}
		}
		require.Equal(t, want, listed(spans))
	}
}

func TestASliceOfStripesIsAppendedAsItsSpansWouldBe(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 1000 {
		var atOnce, oneByOne dist.Spans
		next := 0
		for range 4 {
			stripes := dist.Stripes{Start: next + random.IntN(3), Len: 1 + random.IntN(3), Repeats: random.IntN(6)}
			stripes.Stride = stripes.Len + random.IntN(3)
			indices := listed(dist.Spans{stripes})
			skipped := random.IntN(len(indices))
			n := 1 + random.IntN(len(indices)-skipped)
			atOnce = atOnce.AppendSlice(stripes, skipped, n)
			for _, i := range indices[skipped:][:n] {
				oneByOne = oneByOne.Append(i, 1)
				next = i + 1
			}
			require.Equal(t, listed(oneByOne), listed(atOnce))
			require.Len(t, atOnce, len(oneByOne))
		}
	}
}
