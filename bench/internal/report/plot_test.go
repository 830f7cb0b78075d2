package report

import (
	"image/color"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/recorder"

	"github.com/gocosma/gocosma/bench/internal/job"
)

func namesIn(p panel) (names []string) {
	for _, t := range p.traces {
		names = append(names, t.name)
	}
	return names
}

func assertPoints(t *testing.T, want []point, got trace) {
	t.Helper()
	numbers := func(points []point) (all []float64) {
		for _, p := range points {
			all = append(all, p.at, p.value, p.low, p.high)
		}
		return all
	}
	require.Len(t, got.points, len(want), got.name)
	assert.InDeltaSlice(t, numbers(want), numbers(got.points), 1e-9, got.name)
}

func TestAStrongChart(t *testing.T) {
	charts := strongStudy(t).charts()
	require.Len(t, charts, 1)
	assert.Equal(t, "cpu double NN 1000x1000x1000, strong scaling", charts[0].title)
	rates, efficiencies := charts[0].panels[0], charts[0].panels[1]

	assert.Equal(t, "GFLOP/s", rates.quantity)
	require.Equal(t, []string{"gocosma native", "hardware ceiling", "ideal"}, namesIn(rates))
	// On 4 ranks, the middle half of the calls took from 50 to 80 ms.
	assertPoints(t, []point{exact(2, 20), {at: 4, value: 32, low: 25, high: 40}, exact(8, 40)}, rates.traces[0])
	assertPoints(t, []point{exact(2, 20), exact(8, 80)}, rates.traces[2])

	assert.Equal(t, "parallel efficiency, % of 2 ranks", efficiencies.quantity)
	require.Len(t, efficiencies.traces, 2)
	assertPoints(t, []point{exact(2, 100), {at: 4, value: 80, low: 62.5, high: 100}, exact(8, 50)}, efficiencies.traces[0])
	assertPoints(t, []point{exact(2, 100), exact(8, 100)}, efficiencies.traces[1])
}

func TestAWeakChartHasTheRatePerRank(t *testing.T) {
	rates := weakStudy(t).charts()[0].panels[0]
	assert.Equal(t, "GFLOP/s per rank", rates.quantity)
	assertPoints(t, []point{exact(1, 20), exact(8, 16), exact(27, 10)}, rates.traces[0])
	assertPoints(t, []point{exact(1, 20), exact(27, 20)}, rates.traces[2])
}

func TestLargeRatesAreInTeraflops(t *testing.T) {
	r := merged(t, Strong, jobOf(cubeOn(10_000, 1), Run{}, 100), jobOf(cubeOn(10_000, 2), Run{}, 80))
	rates := r.charts()[0].panels[0]
	assert.Equal(t, "TFLOP/s", rates.quantity)
	assertPoints(t, []point{exact(1, 20), exact(2, 25)}, rates.traces[0])
}

func TestRatesHaveACeilingAndTimesAFloor(t *testing.T) {
	r := sample()
	svg, err := r.Plot("svg")
	require.NoError(t, err)
	assert.Contains(t, string(svg), ">floor<")
	assert.NotContains(t, string(svg), "ceiling")

	r.Scaling = Strong
	svg, err = r.Plot("svg")
	require.NoError(t, err)
	assert.Contains(t, string(svg), ">hardware ceiling<")
	assert.Contains(t, string(svg), ">hardware ceiling, resident<")
	assert.NotContains(t, string(svg), "floor")
}

func TestTimesOverTheFloorHaveTheirSpread(t *testing.T) {
	p := jobOf(cubeOn(1000, 1), Run{}, 1, 2, 3, 5, 90).charts()[0].panels[0]
	assertPoints(t, []point{{at: 0, value: 3, low: 2, high: 5}}, p.traces[0])
}

func TestASpreadIsDrawnAsABar(t *testing.T) {
	axes := plot.New()
	axes.X.Min, axes.X.Max = 0, 100
	axes.Y.Min, axes.Y.Max = 0, 100
	drawing := new(recorder.Canvas)
	bar := drawnTrace{trace: trace{style: contenderStyle(0), points: []point{{at: 50, value: 30, low: 25, high: 75}}}}
	bar.Plot(draw.NewCanvas(drawing, 100, 100), axes)
	var want vg.Path
	want.Move(vg.Point{X: 50, Y: 25})
	want.Line(vg.Point{X: 50, Y: 75})
	assert.Contains(t, drawing.Actions, &recorder.Stroke{Path: want})
}

func TestMoreRanksThanCoresIsNoted(t *testing.T) {
	crowded := runOf("2")
	crowded.RanksPerCore = 2
	r := merged(t, Strong, jobOf(cubeOn(1000, 8), runOf("1"), 100), jobOf(cubeOn(1000, 32), crowded, 80))
	assert.Contains(t, strings.Join(r.charts()[0].notes, " "), "More ranks than cores on 32 ranks.")
	require.Len(t, r.Warnings(), 1)
	assert.Contains(t, r.Warnings()[0], "32 ranks on 16 cores")
}

func TestTicksAreTheRankCounts(t *testing.T) {
	const length = 9 * vg.Centimeter
	var powers []int
	for n := 2; n <= 1<<20; n *= 2 {
		powers = append(powers, n)
	}
	for want, counts := range map[string][]int{
		"7":                             {7},
		"1 2 3 4 6 12":                  {1, 2, 3, 4, 6, 12},
		"48 96 192 384":                 {48, 96, 192, 384},
		"1 16 1024":                     {1, 13, 16, 1000, 1024},
		"2 8 64 512 4096 32768 1048576": powers,
	} {
		axis := plot.New().X
		setRankAxis(&axis, counts, length)
		var ticked []int
		var labels []string
		end := vg.Length(math.Inf(-1)) // of the last label
		for _, tick := range axis.Tick.Marker.Ticks(axis.Min, axis.Max) {
			ticked = append(ticked, int(tick.Value))
			if tick.IsMinor() {
				continue
			}
			labels = append(labels, tick.Label)
			centre := vg.Length(axis.Norm(tick.Value)) * length
			half := axis.Tick.Label.Width(tick.Label) / 2
			assert.Greater(t, centre-half, end, tick.Label)
			end = centre + half
		}
		assert.Equal(t, counts, ticked)
		assert.Equal(t, want, strings.Join(labels, " "))
	}
}

func TestValueAxesCoverTheirValuesWithAFewTrueLabels(t *testing.T) {
	for _, lowest := range []float64{0.003, 0.97, 1, 43, 6.3e6} {
		for _, factor := range []float64{1, 1.9, 11, 900, 4900, 1e6} {
			linear, logarithmic := plot.New().Y, plot.New().Y
			setLinearAxis(&linear, lowest*factor)
			setLogarithmicAxis(&logarithmic, lowest, lowest*factor)
			for _, axis := range []plot.Axis{linear, logarithmic} {
				assert.Less(t, axis.Min, lowest)
				assert.Greater(t, axis.Max, lowest*factor)
				ticks := axis.Tick.Marker.Ticks(axis.Min, axis.Max)
				assert.InDelta(t, 8, len(ticks), 6, "%v", ticks)
				for _, tick := range ticks {
					value, err := strconv.ParseFloat(tick.Label, 64)
					require.NoError(t, err)
					assert.InDelta(t, tick.Value, value, 1e-9*tick.Value)
				}
			}
		}
	}
}

func TestNothingCoversAnythingElse(t *testing.T) {
	crowded := func(scaling Scaling) *Results {
		r := &Results{Scaling: scaling}
		for _, p := range productsFrom(t, "1000@1 2000@1 1000@8 2000@8") {
			all := []job.Series{seriesOf(job.Floor, "", job.Cube, job.Unchecked, 1)}
			for i := range 40 {
				all = append(all, seriesOf(job.Ours, job.BlockCyclic, "no-shm+no-overlap+cap="+strconv.Itoa(i+1), job.Correct, 2, 3, 4))
			}
			r.Add(p, all, runOf("1"))
		}
		return r
	}
	modelled, err := Model(cubeOn(1000, 8))
	require.NoError(t, err)
	for name, r := range map[string]*Results{
		"one series": strongStudy(t), "strong": crowded(Strong), "weak": crowded(Weak), "floor": crowded(""), "model": {Model: []Point{modelled}},
	} {
		page, err := layOut(r.charts())
		require.NoError(t, err, name)
		for i, a := range page.pieces {
			isOnPage := a.area.Min.X > 0 && a.area.Max.X < page.size.X && a.area.Max.Y < 0 && a.area.Min.Y > -page.size.Y
			assert.True(t, isOnPage, "%s: piece %d", name, i)
			overlaps := func(b piece) bool {
				width := min(a.area.Max.X, b.area.Max.X) - max(a.area.Min.X, b.area.Min.X)
				height := min(a.area.Max.Y, b.area.Max.Y) - max(a.area.Min.Y, b.area.Min.Y)
				return width > 1e-6 && height > 1e-6
			}
			assert.False(t, slices.ContainsFunc(page.pieces[:i], overlaps), "%s: piece %d", name, i)
		}

		// The last piece is a legend, which must keep to its own area.
		legend := page.pieces[len(page.pieces)-1]
		drawing := new(recorder.Canvas)
		legend.draw(draw.Canvas{Canvas: drawing, Rectangle: legend.area})
		area := draw.Canvas{Rectangle: legend.area}
		var names []string
		for _, action := range drawing.Actions {
			if text, ok := action.(*recorder.FillString); ok {
				names = append(names, text.String)
				assert.True(t, area.Contains(text.Point), "%s: %s", name, text.String)
			}
		}
		charts := r.charts()
		assert.Equal(t, namesIn(charts[len(charts)-1].panels[0]), names, name)
	}
}

func TestEveryFormatIsDrawn(t *testing.T) {
	for format, signature := range map[string]string{"svg": "<?xml", "png": "\x89PNG", "pdf": "%PDF"} {
		data, err := weakStudy(t).Plot(format)
		require.NoError(t, err)
		assert.Equal(t, signature, string(data[:len(signature)]))
	}
}

func TestOddTimesNeitherPanicNorHang(t *testing.T) {
	wholeMilliseconds := merged(t, Strong, jobOf(cubeOn(100, 1), Run{}, 0, 0, 1, 1, 1), jobOf(cubeOn(100, 2), Run{}, 1))
	_, err := wholeMilliseconds.Plot("svg")
	assert.NoError(t, err)

	damaged := merged(t, Strong, jobOf(cubeOn(100, 1), Run{}, 1e-300), jobOf(cubeOn(100, 2), Run{}, 1))
	_, err = damaged.Plot("svg")
	assert.ErrorContains(t, err, "cannot be drawn")
}

func TestEveryCurveHasAColourOfItsOwn(t *testing.T) {
	const curves = 16
	colours := map[color.Color]bool{}
	for i := range curves {
		colours[contenderStyle(i).mark.Color] = true
	}
	assert.Len(t, colours, curves)
}
