package report

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/plot/vg/draw"
)

// PlotFormats lists the formats of Plot.
var PlotFormats = []string{"svg", "png", "pdf"}

// ErrNothingToPlot is the error of Plot when no row has a time to draw.
var ErrNothingToPlot = errors.New("nothing to plot")

// Plot draws the model, the scaling studies, or else every measured or simulated time over its floor.
func (r *Results) Plot(format string) ([]byte, error) {
	charts := r.charts()
	if len(charts) == 0 {
		return nil, ErrNothingToPlot
	}
	page, err := layOut(charts)
	if err != nil {
		return nil, err
	}
	canvas, err := draw.NewFormattedCanvas(page.size.X, page.size.Y, format)
	if err != nil {
		return nil, err
	}
	page.draw(canvas)
	var out bytes.Buffer
	_, err = canvas.WriteTo(&out)
	return out.Bytes(), err
}

// charts returns what Plot draws, from top to bottom.
func (r *Results) charts() (charts []chart) {
	for _, m := range r.models() {
		charts = append(charts, m.chart())
	}
	charts = append(charts, r.timingCharts(measuredTimings(r.Rows))...)
	for _, same := range byCluster(r.Simulations) {
		caption := fmt.Sprintf("Simulated by %s, not measured: %v", same[0].Simulator, same[0].Cluster)
		for _, c := range r.timingCharts(simulatedTimings(same)) {
			c.notes = slices.Insert(c.notes, 0, caption)
			charts = append(charts, c)
		}
	}
	return filter(charts, func(c chart) bool { return len(c.panels[0].traces) > 0 })
}

// timingCharts returns a chart for each scaling study or, without any, one of all times over their floors.
func (r *Results) timingCharts(timings []timing) (charts []chart) {
	if r.Scaling != "" {
		for _, s := range studiesOf(timings, r.Scaling) {
			charts = append(charts, s.chart())
		}
	}
	if charts == nil {
		return []chart{floorChart(timings)}
	}
	return charts
}
