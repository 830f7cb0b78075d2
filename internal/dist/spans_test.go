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
