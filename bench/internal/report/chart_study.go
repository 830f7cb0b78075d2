package report

import "slices"

// quantity is something that falls as the time of a product rises.
type quantity func(t timing, ms float64) float64

// rate returns what a study's first panel shows, and its unit: the rate of all ranks
// under strong scaling, and that of one under weak.
func (s study) rate() (rate quantity, unit string) {
	gflops := timing.gflops
	suffix := ""
	if s.scaling == Weak {
		gflops = timing.gflopsPerRank
		suffix = " per rank"
	}
	hasFiveDigits := func(t timing) bool { return gflops(t, t.ms) >= 10_000 }
	if slices.ContainsFunc(s.timings(), hasFiveDigits) {
		return func(t timing, ms float64) float64 { return gflops(t, ms) / 1000 }, "TFLOP/s" + suffix
	}
	return gflops, "GFLOP/s" + suffix
}

// chart draws a study's rates and, beside them, its parallel efficiency.
func (s study) chart() chart {
	rate, unit := s.rate()
	rates := panel{quantity: unit, isLogarithmic: s.scaling == Strong}
	var efficiencies panel
	var baseRanks []int

	styles := stylesOf(s.curves)
	for i, curve := range s.curves {
		base := curve[0]
		name := base.label(s.timings())
		rates.traces = append(rates.traces, trace{name: name, style: styles[i], points: pointsOf(curve, rate)})
		if hasEfficiency(curve) {
			percent := func(t timing, ms float64) float64 { return 100 * t.lasting(ms).efficiency(base) }
			efficiencies.traces = append(efficiencies.traces, trace{name: name, style: styles[i], points: pointsOf(curve, percent)})
			baseRanks = append(baseRanks, base.product.Ranks)
		}
	}

	c := chart{title: s.title(), notes: notesOn(s.timings())}
	if baseRanks == nil {
		c.panels = []panel{rates}
		return c
	}
	rates.traces = append(rates.traces, s.ideal(rate))
	fullEfficiency := s.guide(func(float64) float64 { return 100 })
	efficiencies.traces = append(efficiencies.traces, fullEfficiency)
	efficiencies.quantity = "parallel efficiency, % of " + count(baseRanks[0], "rank")
	if slices.Min(baseRanks) != slices.Max(baseRanks) {
		efficiencies.quantity = "parallel efficiency, % of fewest ranks"
	}
	c.panels = []panel{rates, efficiencies}
	return c
}

func pointsOf(curve []timing, quantity quantity) (points []point) {
	for _, t := range curve {
		points = append(points, point{
			at:    float64(t.product.Ranks),
			value: quantity(t, t.ms),
			low:   quantity(t, t.slow),
			high:  quantity(t, t.fast),
		})
	}
	return points
}

// ideal returns the rates that the library's first curve would have at an efficiency of 100%.
func (s study) ideal(rate quantity) trace {
	candidates := filter(s.curves, hasEfficiency)
	ours := slices.IndexFunc(candidates, func(curve []timing) bool { return curve[0].isOurs })
	base := candidates[max(0, ours)][0]
	ideal := s.guide(func(ranks float64) float64 {
		if s.scaling == Weak {
			return rate(base, base.ms)
		}
		return rate(base, base.ms) * ranks / float64(base.product.Ranks)
	})
	ideal.name = "ideal"
	if len(candidates) > 1 {
		ideal.name = "ideal, from " + base.label(s.timings())
	}
	return ideal
}

// guide returns an unnamed line across all of the study's rank counts.
func (s study) guide(value func(ranks float64) float64) trace {
	fewest := float64(s.ladder[0].Ranks)
	most := float64(s.ladder[len(s.ladder)-1].Ranks)
	return trace{style: guideStyle, points: []point{exact(fewest, value(fewest)), exact(most, value(most))}}
}
