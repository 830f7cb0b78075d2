package report

import (
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// size returns the room that a panel wants, with its axes.
func (p panel) size() vg.Point {
	if p.lanes == nil {
		return vg.Point{X: 11 * vg.Centimeter, Y: 9 * vg.Centimeter}
	}
	const (
		dataWidth  = 13 * vg.Centimeter
		axisHeight = 1.5 * vg.Centimeter
		leastLane  = 8 * vg.Millimeter
		markRoom   = 2.5 * vg.Millimeter
	)
	marksIn := map[float64]int{}
	laneHeight := leastLane
	for _, point := range p.points() {
		lane := math.Round(point.at)
		marksIn[lane]++
		laneHeight = max(laneHeight, vg.Length(marksIn[lane])*markRoom)
	}
	labels := plot.New().Y.Tick.Label
	var labelWidth vg.Length
	for _, lane := range p.lanes {
		labelWidth = max(labelWidth, labels.Width(lane))
	}
	return vg.Point{X: labelWidth + dataWidth, Y: axisHeight + vg.Length(len(p.lanes))*laneHeight}
}

func (p panel) points() (all []point) {
	for _, t := range p.traces {
		all = append(all, t.points...)
	}
	return all
}

// plot makes a panel ready to be drawn in an area. The page labels its y axis: given a
// label, a logarithmic axis leaves a gap of half that length above itself.
func (p panel) plot(area vg.Rectangle) (*plot.Plot, error) {
	lowest := math.Inf(1)
	highest := 0.0
	var rankCounts []int
	for _, point := range p.points() {
		lowest = min(lowest, point.low)
		highest = max(highest, point.high)
		rankCounts = append(rankCounts, int(point.at))
	}
	const plausible = 1e100 // only a damaged file has more, or less than its inverse
	isInRange := lowest > 1/plausible && highest < plausible
	if !isInRange {
		return nil, fmt.Errorf("%s from %g to %g cannot be drawn", p.quantity, lowest, highest)
	}

	axes := plot.New()
	axes.Add(p.grid())
	for _, t := range slices.Backward(p.traces) { // so that the first is on top
		axes.Add(drawnTrace{trace: t, isHorizontal: p.lanes != nil})
	}
	valueAxis := &axes.Y
	if p.lanes != nil {
		valueAxis = &axes.X
		valueAxis.Label.Text = p.quantity
	}
	if p.isLogarithmic {
		setLogarithmicAxis(valueAxis, lowest, highest)
	} else {
		setLinearAxis(valueAxis, highest)
	}

	if p.lanes != nil {
		axes.NominalY(p.lanes...)
		axes.Y.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
		axes.Y.Min = -0.5
		axes.Y.Max = float64(len(p.lanes)) - 0.5
		return axes, nil
	}
	slices.Sort(rankCounts)
	rankCounts = slices.Compact(rankCounts)
	// The labels at the ends take from the length that is left for all.
	setRankAxis(&axes.X, rankCounts, area.Size().X)
	setRankAxis(&axes.X, rankCounts, axes.DataCanvas(draw.Canvas{Rectangle: area}).Size().X)
	return axes, nil
}

func (p panel) grid() plot.Plotter {
	faint := draw.LineStyle{Color: color.Gray{Y: 220}, Width: 0.5}
	if p.lanes != nil {
		return laneGrid{lanes: len(p.lanes), lines: &plotter.Grid{Vertical: faint}}
	}
	return &plotter.Grid{Vertical: faint, Horizontal: faint}
}

// laneGrid shades every other lane.
type laneGrid struct {
	lanes int
	lines *plotter.Grid
}

func (g laneGrid) Plot(c draw.Canvas, axes *plot.Plot) {
	_, y := axes.Transforms(&c)
	c.SetColor(color.Gray{Y: 244})
	for lane := 0; lane < g.lanes; lane += 2 {
		band := c.Rectangle
		band.Min.Y = y(float64(lane) + 0.5)
		band.Max.Y = y(float64(lane) - 0.5)
		c.Fill(band.Path())
	}
	g.lines.Plot(c, axes)
}

// drawnTrace draws a trace in a panel, and its sample in a legend.
type drawnTrace struct {
	trace
	isHorizontal bool // its values run along the x axis
}

func (t drawnTrace) Plot(c draw.Canvas, axes *plot.Plot) {
	x, y := axes.Transforms(&c)
	const capLength = 2.5 // on each side of a bar
	barCap := vg.Point{X: capLength}
	place := func(at, value float64) vg.Point { return vg.Point{X: x(at), Y: y(value)} }
	if t.isHorizontal {
		barCap = vg.Point{Y: capLength}
		place = func(at, value float64) vg.Point { return vg.Point{X: x(value), Y: y(at)} }
	}
	barStyle := draw.LineStyle{Color: t.style.mark.Color, Width: 0.7}
	var centres []vg.Point
	for _, p := range t.points {
		centres = append(centres, place(p.at, p.value))
		if p.high > p.low {
			low := place(p.at, p.low)
			high := place(p.at, p.high)
			bar := []vg.Point{low, high}
			lowCap := []vg.Point{low.Sub(barCap), low.Add(barCap)}
			highCap := []vg.Point{high.Sub(barCap), high.Add(barCap)}
			c.StrokeLines(barStyle, bar, lowCap, highCap)
		}
	}
	if len(centres) == 1 && t.style.mark.Shape == nil {
		const half = 3 * vg.Millimeter // of a stroke, since a line through one point would not show
		centres = []vg.Point{centres[0].Sub(vg.Point{X: half}), centres[0].Add(vg.Point{X: half})}
	}
	t.drawLine(c, centres)
	for _, centre := range centres {
		c.DrawGlyphNoClip(t.style.mark, centre)
	}
}

func (t drawnTrace) Thumbnail(c *draw.Canvas) {
	middle := c.Center()
	t.drawLine(*c, []vg.Point{{X: c.Min.X, Y: middle.Y}, {X: c.Max.X, Y: middle.Y}})
	c.DrawGlyphNoClip(t.style.mark, middle)
}

func (t drawnTrace) drawLine(c draw.Canvas, points []vg.Point) {
	if t.style.line.Width > 0 {
		c.StrokeLines(t.style.line, points)
	}
}
