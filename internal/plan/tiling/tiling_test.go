package tiling_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/plan/cost"
	"github.com/gocosma/gocosma/internal/plan/tiling"
)

var unlimited = math.Inf(1)

func movingInputs(m, n, k int) tiling.Brick {
	return tiling.Brick{Size: dense.MNK{M: m, N: n, K: k}, ElementSize: 8, Width: cost.CPUWidth, MovesA: true, MovesB: true}
}

func TestABrickInPlaceIsOneRoundWithNoBuffers(t *testing.T) {
	brick := tiling.Brick{Size: dense.MNK{M: 9000, N: 9000, K: 9000}, ElementSize: 8, Width: cost.CPUWidth, MixedM: true}
	assert.Equal(t, dense.Unsplit, brick.Fit(dense.Unsplit, 0))
	assert.Zero(t, brick.Buffers(dense.Unsplit))
	assert.Positive(t, brick.Buffers(dense.MNK{M: 2, N: 1, K: 1}), "tiles of mixed rows are not in place")
}

func TestBuffersByHand(t *testing.T) {
	brick := movingInputs(10, 20, 40)
	assert.EqualValues(t, 8*2*(10*40+40*20), brick.Buffers(dense.Unsplit), "a panel, and its packed copy")
	assert.EqualValues(t, 8*3*(10*10+10*20), brick.Buffers(dense.MNK{M: 1, N: 1, K: 4}), "and the next panel")
	brick.MovesC = true
	assert.EqualValues(t, 8*3*(5*40+40*20+5*20), brick.Buffers(dense.MNK{M: 2, N: 1, K: 1}))
}

func TestPanelsOverlapButStayWide(t *testing.T) {
	panels := func(brick tiling.Brick) int { return brick.Fit(dense.Unsplit, unlimited).K }
	assert.Equal(t, 1, panels(movingInputs(1000, 1000, 1000)), "two would be narrower than the back end likes")
	assert.Equal(t, 16, panels(movingInputs(1000, 1000, 16384)))
	assert.Equal(t, 64, panels(movingInputs(2048, 2048, 65536)), "32 MiB each")
	onGPU := movingInputs(1000, 1000, 16384)
	onGPU.Width = cost.GPUWidth
	assert.Equal(t, 8, panels(onGPU))
}

func TestACapNarrowsPanelsBeforeItSplitsTiles(t *testing.T) {
	brick := movingInputs(4096, 4096, 4096)
	free := brick.Fit(dense.Unsplit, unlimited)
	half := brick.Fit(dense.Unsplit, brick.Buffers(free)/2)
	assert.Equal(t, dense.MNK{M: 1, N: 1, K: 2 * free.K}, half)
	tight := brick.Fit(dense.Unsplit, brick.Buffers(free)/8)
	assert.Greater(t, tight.M*tight.N, 1)
}

func TestFitKeepsItsPromises(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	side := func() int { return 4 + random.IntN(1<<random.IntN(16)) }
	coin := func() bool { return random.IntN(2) == 0 }
	for range 2000 {
		brick := tiling.Brick{
			Size: dense.MNK{M: side(), N: side(), K: side()}, ElementSize: 8, Width: cost.CPUWidth,
			MovesA: coin(), MovesB: coin(), MovesC: coin(), MixedM: coin(), MixedN: coin(),
		}
		given := dense.MNK{M: 1 + random.IntN(3), N: 1 + random.IntN(3), K: 1 + random.IntN(3)}
		budget := brick.Buffers(given) * random.Float64()
		steps := brick.Fit(given, budget)
		for d := range dense.Dims {
			assert.Zero(t, steps.Of(d)%given.Of(d), "a multiple of what was given: %+v", brick)
			assert.LessOrEqual(t, steps.Of(d), brick.Size.Of(d), "no round is empty: %+v", brick)
		}
		assert.LessOrEqual(t, steps.Volume(), tiling.MaxRounds)
		smallest := brick.Buffers(brick.Fit(given, 0))
		assert.LessOrEqual(t, brick.Buffers(steps), max(budget, smallest), "it fits if anything does: %+v", brick)
	}
}
