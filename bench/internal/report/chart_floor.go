package report

import (
	"github.com/gocosma/gocosma/bench/internal/job"
)

// floorChart gives each product a lane, with a mark for each time over its floor.
func floorChart(timings []timing) chart {
	timings = filter(pooled(timings), func(t timing) bool { return t.floor > 0 && t.role != limit })
	p := panel{quantity: "time / floor", isLogarithmic: true}

	// The marks of a lane are stacked across it, so that equal times do not hide each other.
	const laneFill = 0.7
	type place struct {
		series  series
		product job.Product
	}
	places := map[place]float64{}
	for lane, same := range groupBy(timings, func(t timing) job.Product { return t.product }) {
		p.lanes = append(p.lanes, same[0].product.String())
		for i, t := range same {
			offset := (float64(i)+0.5)/float64(len(same)) - 0.5
			places[place{series: t.series, product: t.product}] = float64(lane) + laneFill*offset
		}
	}

	curves := bySeries(timings)
	styles := stylesOf(curves)
	for i, curve := range curves {
		marks := trace{name: curve[0].label(timings), style: style{mark: styles[i].mark}}
		for _, t := range curve {
			marks.points = append(marks.points, point{
				at:    places[place{series: t.series, product: t.product}],
				value: t.ms / t.floor,
				low:   t.fast / t.floor,
				high:  t.slow / t.floor,
			})
		}
		p.traces = append(p.traces, marks)
	}
	if len(timings) > 0 {
		acrossLanes := []point{exact(-0.5, 1), exact(float64(len(p.lanes))-0.5, 1)}
		p.traces = append(p.traces, trace{name: "floor", style: guideStyle, points: acrossLanes})
	}
	return chart{title: "Time over the floor (less is better)", notes: notesOn(timings), panels: []panel{p}}
}
