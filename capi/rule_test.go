package capi

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A series is calls of pzgemm on one cube. The drop-in sees them take the given
// times on one rank, and next to none on the others. No test reads a real clock.
type series struct {
	size, calls       int
	stockMS, engineMS int
	stumbleMS         int // what the engine's second call takes beyond the others
	block             int // 0 for 8
	callers           int // 0 for all ranks
}

// An outcome is what became of a series.
type outcome struct {
	paths      string // for each call, S for ScaLAPACK or E for the engine
	reductions int    // of the drop-in
}

// lostMS returns the time that ScaLAPACK had taken when the engine took over for good.
func (o outcome) lostMS(t *testing.T, of series) int {
	t.Helper()
	require.Regexp(t, "^S+E+$", o.paths)
	return strings.Count(o.paths, "S") * of.stockMS
}

// repeat runs some series in one job, and requires each to go alike on all ranks.
func (s site) repeat(t *testing.T, j job, all ...series) (outcomes []outcome, out string) {
	t.Helper()
	stopwatch := s.compile(t, "testdata/stopwatch.c", []string{"-shared", "-fPIC"})
	argv := []string{s.compile(t, "testdata/repeats.c", stock, []string{stopwatch}, s.scalapack(t))}
	for _, x := range all {
		argv = append(argv, fmt.Sprintf("size=%d,block=%d,calls=%d,callers=%d,stock=%d,engine=%d,stumble=%d",
			x.size, cmp.Or(x.block, 8), x.calls, cmp.Or(x.callers, j.ranks), x.stockMS, x.engineMS, x.stumbleMS))
	}
	out = s.run(t, j, argv...)
	for i, x := range all {
		lines := regexp.MustCompile(fmt.Sprintf(`series %d: (\d+) reductions, ([SE]+)`, i)).FindAllStringSubmatch(out, -1)
		require.Len(t, lines, cmp.Or(x.callers, j.ranks), out)
		for _, line := range lines {
			require.Equal(t, lines[0], line)
		}
		reductions, err := strconv.Atoi(lines[0][1])
		require.NoError(t, err)
		outcomes = append(outcomes, outcome{paths: lines[0][2], reductions: reductions})
	}
	return outcomes, out
}

func eachDropIn(t *testing.T, f func(t *testing.T, library string)) {
	t.Run("pblas", func(t *testing.T) { f(t, pblasDropIn(t)) })
	t.Run("pxgemm", func(t *testing.T) { f(t, dropIn(t)) })
}

// gaining is a series that the engine computes ten times as fast.
var gaining = series{size: 128, calls: 40, stockMS: 10, engineMS: 1}

func TestASmallOrOneOffCallIsForwardedAtNoCost(t *testing.T) {
	s := openMPISite(t)
	small := series{size: 32, calls: 200, stockMS: 1000, engineMS: 1}
	oneOff := series{size: 200, calls: 1, stockMS: 100_000, engineMS: 1}
	eachDropIn(t, func(t *testing.T, library string) {
		got, out := s.repeat(t, job{ranks: 2, preload: library}, small, oneOff)
		assert.Equal(t, []outcome{{paths: strings.Repeat("S", small.calls)}, {paths: "S"}}, got)
		assert.NotContains(t, out, "Go is loaded")
	})
}

func TestARepeatedShapeIsTakenOnceItHasPaid(t *testing.T) {
	thin := series{size: 100, calls: 150, stockMS: 4, engineMS: 1}
	eachSite(t, func(t *testing.T, s site) {
		eachDropIn(t, func(t *testing.T, library string) {
			got, out := s.repeat(t, job{ranks: 2, preload: library, env: onCPU}, gaining, gaining, thin)
			assert.InDelta(t, 180, got[0].lostMS(t, gaining), 20)
			assert.InDelta(t, 90, got[1].lostMS(t, gaining), 10, "less once the engine has started")
			assert.InDelta(t, 430, got[2].lostMS(t, thin), 30, "more where a gain is less sure")
			assert.Contains(t, out, "Go is loaded")
		})
	})
}

// A GPU takes longer to start, but from then on less lost time is enough.
func TestAGPULowersTheBar(t *testing.T) {
	s := gpuSite(t)
	first := series{size: 128, calls: 70, stockMS: 10, engineMS: 1}
	second := series{size: 128, calls: 12, stockMS: 5, engineMS: 1}
	j := job{ranks: 2, preload: pblasDropIn(t), env: onCPU}
	got, _ := s.repeat(t, j, first, second)
	assert.NotContains(t, got[1].paths, "E")

	j.env = onGPU + mockGPUs(t, 1) + withoutCPUArithmetic(t)
	got, _ = s.repeat(t, j, first, second)
	assert.InDelta(t, 610, got[0].lostMS(t, first), 50)
	assert.InDelta(t, 30, got[1].lostMS(t, second), 10)
}

func TestAShapeThatLosesGoesBack(t *testing.T) {
	s := openMPISite(t)
	losing := series{size: 128, calls: 200, stockMS: 100, engineMS: 200}
	got, out := s.repeat(t, job{ranks: 2, preload: pblasDropIn(t), env: onCPU + withReport}, losing)
	assert.Regexp(t, "^S+(E+S+){2,}$", got[0].paths, "it is tried again later")
	spent := strings.Count(got[0].paths, "S")*losing.stockMS + strings.Count(got[0].paths, "E")*losing.engineMS
	assert.Less(t, float64(spent), 1.05*float64(losing.calls*losing.stockMS))
	assert.Contains(t, out, "the engine was tried, and was slower")
}

func TestOneSlowCallAfterTheStartIsForgiven(t *testing.T) {
	s := openMPISite(t)
	stumbling := gaining
	stumbling.stumbleMS = 25
	got, _ := s.repeat(t, job{ranks: 2, preload: pblasDropIn(t), env: onCPU}, stumbling)
	assert.Regexp(t, "^S+E+$", got[0].paths)
}

func TestAShapeThatTheEngineRefusesGoesBack(t *testing.T) {
	s := openMPISite(t)
	refused := series{size: 128, calls: 50, stockMS: 100, engineMS: 1}
	j := job{ranks: 2, preload: pblasDropIn(t), env: onCPU + " COSMA_CPU_MAX_MEMORY=100B"}
	got, out := s.repeat(t, j, refused)
	assert.NotContains(t, got[0].paths, "E")
	assert.Equal(t, 1, strings.Count(out, fallsBack), out)
	assert.Less(t, got[0].reductions, 5, "the later calls are not offered, which would take a vote each")
}

// ScaLAPACK lets a process stay away from a call in whose operands it has no part.
func TestCallsByPartOfAGridDoNotHang(t *testing.T) {
	alone := series{size: 128, block: 256, callers: 1, calls: 80, stockMS: 1000, engineMS: 1}
	together := series{size: 160, calls: 20, stockMS: 1000, engineMS: 1}
	eachSite(t, func(t *testing.T, s site) {
		got, out := s.repeat(t, job{ranks: 3, preload: pblasDropIn(t), env: onCPU + withReport}, alone, together)
		assert.Equal(t, outcome{paths: strings.Repeat("S", alone.calls)}, got[0])
		assert.Regexp(t, "^S+E+$", got[1].paths)
		assert.Contains(t, out, "lies on a part of the grid")
	})
}

func TestAThresholdOverridesTheTimes(t *testing.T) {
	s := openMPISite(t)
	below := series{size: 128, calls: 20, stockMS: 1000, engineMS: 1}
	above := series{size: 129, calls: 20, stockMS: 1, engineMS: 1000}
	eachDropIn(t, func(t *testing.T, library string) {
		got, _ := s.repeat(t, job{ranks: 2, preload: library, env: "COSMA_DIM_THRESHOLD=129"}, below, above)
		assert.Equal(t, outcome{paths: strings.Repeat("S", below.calls)}, got[0])
		assert.Equal(t, strings.Repeat("E", above.calls), got[1].paths)
	})
}

func TestAThresholdBoundsEveryDimensionOfEveryRoutine(t *testing.T) {
	const threshold = 24
	s := openMPISite(t)
	out := s.pass(t, s.netlibTrial(t, "Z"), pblasDropIn(t), fmt.Sprint("COSMA_LOG=1 COSMA_DIM_THRESHOLD=", threshold))
	paths := map[string]int{}
	for _, call := range regexp.MustCompile(`cosma: \w+ path=(\w+) .* m=(\d\d+) n=(\d\d+) k=(0|\d\d+) `).FindAllStringSubmatch(out, -1) {
		want := "engine"
		for _, size := range call[2:] {
			value, err := strconv.Atoi(size)
			require.NoError(t, err)
			if 0 < value && value < threshold { // a copy has no k
				want = "scalapack"
			}
		}
		assert.Equal(t, want, call[1], call[0])
		paths[call[1]]++
	}
	assert.Greater(t, min(paths["engine"], paths["scalapack"]), 10)
}
