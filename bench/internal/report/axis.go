package report

import (
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
)

// setRankAxis makes an axis logarithmic, with a tick at each of some rising rank counts.
// Where labels would touch on an axis of that length, some ticks go without.
func setRankAxis(a *plot.Axis, counts []int, length vg.Length) {
	const slack = 1.08 // so that one count still makes a range
	const gap = 2 * vg.Millimeter
	fewest := counts[0]
	most := counts[len(counts)-1]
	a.Label.Text = "ranks"
	a.Scale = plot.LogScale{}
	a.Min = float64(fewest) / slack
	a.Max = float64(most) * slack

	touch := func(p, q int) bool {
		distance := vg.Length(math.Abs(a.Norm(float64(p))-a.Norm(float64(q)))) * length
		widths := a.Tick.Label.Width(strconv.Itoa(p)) + a.Tick.Label.Width(strconv.Itoa(q))
		return distance < widths/2+gap
	}
	var labelled []int
	for _, n := range slices.Concat([]int{fewest, most}, evenLabels(counts, touch)) {
		if !slices.ContainsFunc(labelled, func(other int) bool { return touch(n, other) }) {
			labelled = append(labelled, n)
		}
	}

	var ticks plot.ConstantTicks
	for _, n := range counts {
		tick := plot.Tick{Value: float64(n)}
		if slices.Contains(labelled, n) {
			tick.Label = strconv.Itoa(n)
		}
		ticks = append(ticks, tick)
	}
	a.Tick.Marker = ticks
}

// evenLabels returns the rank counts that deserve a label, the most deserving first. Those are the
// powers of two and then the others. But if these powers would touch, they are only the powers of 4, or of 8, and so on.
func evenLabels(counts []int, touch func(p, q int) bool) []int {
	for stride := 1; ; stride++ {
		isPower := func(n int) bool { return bits.OnesCount(uint(n)) == 1 && bits.TrailingZeros(uint(n))%stride == 0 }
		powers := filter(counts, isPower)
		last := len(powers) - 1
		switch {
		case last > 0 && touch(powers[last-1], powers[last]): // these have the longest labels
		case stride == 1:
			return slices.Concat(powers, counts)
		default:
			return powers
		}
	}
}

// setLinearAxis makes an axis run in round steps from 0 to past the highest value.
func setLinearAxis(a *plot.Axis, highest float64) {
	const mostSteps, headroom = 7, 1.04
	a.Min = 0
	a.Max = highest * headroom
	leastStep := a.Max / mostSteps
	steps := roundNumbers([]float64{1, 2, 5}, leastStep, leastStep)
	step := steps[len(steps)-1]
	var values []float64
	for i := 0.0; i*step <= a.Max; i++ {
		values = append(values, i*step)
	}
	a.Tick.Marker = ticksAt(values)
}

// setLogarithmicAxis makes an axis run between round numbers around some values.
// The shorter it is, the more numbers count as round.
func setLogarithmicAxis(a *plot.Axis, lowest, highest float64) {
	const slack = 1.02
	var digits []float64
	switch {
	case highest/lowest < 2:
		digits = []float64{1, 1.1, 1.2, 1.4, 1.6, 1.8, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9}
	case highest/lowest < 12:
		digits = []float64{1, 1.5, 2, 3, 4, 5, 7}
	case highest/lowest < 5000:
		digits = []float64{1, 2, 5}
	default:
		digits = []float64{1}
	}
	values := roundNumbers(digits, lowest, highest*slack)
	a.Scale = plot.LogScale{}
	a.Min = values[0] / slack
	a.Max = values[len(values)-1]
	a.Tick.Marker = ticksAt(values)
}

// roundNumbers returns the numbers with the given leading digits, from the last that is not
// above low to the first that is not below high. With 1, 2 and 5, from 3 to 12 gives 2, 5, 10 and 20.
func roundNumbers(digits []float64, low, high float64) (numbers []float64) {
	const rounding = 1 + 1e-9
	for power := int(math.Floor(math.Log10(low))) - 1; ; power++ {
		for _, digit := range digits {
			x := digit * math.Pow10(power)
			if x <= low*rounding {
				numbers = nil
			}
			numbers = append(numbers, x)
			if x >= high {
				return numbers
			}
		}
	}
}

// ticksAt labels rising values in full or, if they reach a million, as 2e6.
func ticksAt(values []float64) (ticks plot.ConstantTicks) {
	isLarge := values[len(values)-1] >= 1e6
	for _, x := range values {
		label := strconv.FormatFloat(x, 'g', 7, 64)
		if isLarge && x > 0 {
			label = strconv.FormatFloat(x, 'e', 1, 64)
			label = strings.NewReplacer(".0e+0", "e", ".0e+", "e", "e+0", "e", "e+", "e").Replace(label)
		}
		ticks = append(ticks, plot.Tick{Value: x, Label: label})
	}
	return ticks
}
