package report

import (
	"bytes"
	"errors"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/palette"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/gocosma/gocosma/bench/internal/job"
)

// PlotFormats lists the formats of Plot.
var PlotFormats = []string{"svg", "png", "pdf"}

// ErrNothingToPlot is the error of Plot when no row has a time to draw.
var ErrNothingToPlot = errors.New("nothing to plot")

const (
	margin    = 3 * vg.Millimeter
	titleRoom = 12 * vg.Millimeter // above a legend
)

// curve is a named set of points.
type curve struct {
	name   string
	points plotter.XYs
	// isPrediction is set if it predicts the curve before it.
	isPrediction bool
}

// Plot draws the model, the scaling curves, or else every measured or simulated time over its floor.
func (r *Results) Plot(format string) ([]byte, error) {
	charts, chartHeight, err := r.charts()
	if err != nil {
		return nil, err
	}
	if len(charts) == 0 {
		return nil, ErrNothingToPlot
	}
	var legendWidth vg.Length
	for _, chart := range charts {
		size := legendSize(chart)
		legendWidth = max(legendWidth, size.X)
		chartHeight = max(chartHeight, size.Y+titleRoom+2*margin)
	}
	canvas, err := draw.NewFormattedCanvas(22*vg.Centimeter+legendWidth, chartHeight*vg.Length(len(charts)), format)
	if err != nil {
		return nil, err
	}
	column := draw.Tiles{
		Rows: len(charts), Cols: 1,
		PadTop: margin, PadBottom: margin, PadLeft: margin, PadRight: margin, PadY: margin,
	}
	for i, chart := range charts {
		drawBesideLegend(chart, column.At(draw.New(canvas), 0, i), legendWidth)
	}
	var out bytes.Buffer
	_, err = canvas.WriteTo(&out)
	return out.Bytes(), err
}

func legendSize(chart *plot.Plot) vg.Point { return chart.Legend.Rectangle(draw.Canvas{}).Size() }

// drawBesideLegend draws a chart with its legend to the right, where it covers no data.
func drawBesideLegend(chart *plot.Plot, c draw.Canvas, legendWidth vg.Length) {
	chart.Legend.Draw(draw.Crop(c, c.Size().X-legendWidth, 0, 0, -titleRoom))
	bare := *chart
	bare.Legend = plot.NewLegend()
	bare.Draw(draw.Crop(c, 0, -legendWidth-2*margin, 0, 0))
}

// charts returns what Plot draws, from top to bottom, and the height of each.
func (r *Results) charts() (charts []*plot.Plot, height vg.Length, err error) {
	add := func(chart *plot.Plot, chartErr error) {
		charts = append(charts, chart)
		err = errors.Join(err, chartErr)
	}
	height = 12 * vg.Centimeter

	// A logarithmic axis has no place for zero words.
	moving := filter(r.Model, func(p Point) bool { return p.Words != 0 })
	for _, points := range groupBy(moving, func(p Point) job.Shape { return p.Base }) {
		add(modelPlot(points))
	}

	timed := filter(r.Rows, func(r Row) bool {
		isPartOfFloor := r.Name == job.Floor && r.Variant != ""
		return r.OverFloor != 0 && !isPartOfFloor
	})
	switch {
	case r.Scaling != "":
		for _, rows := range groupBy(timed, Row.unscaled) {
			add(scalingPlot(r.Scaling, rows))
		}
	case len(timed) > 0:
		products := groupBy(timed, func(r Row) job.Product { return r.Product })
		add(floorPlot(products))
		height = max(height, vg.Length(len(products))*8*vg.Millimeter)
	}

	simulated := filter(r.Simulations, func(s Simulation) bool { return s.OverFloor != 0 })
	for _, onCluster := range byCluster(simulated) {
		if r.Scaling == "" {
			add(simulationPlot(onCluster))
			height = max(height, vg.Length(len(groupBy(onCluster, Simulation.label)))*8*vg.Millimeter)
			continue
		}
		for _, same := range groupBy(onCluster, func(s Simulation) job.Product { return unscaled(s.Product) }) {
			add(simulatedScalingPlot(r.Scaling, same))
		}
	}
	return charts, height, err
}

func modelPlot(points []Point) (*plot.Plot, error) {
	trace := func(name string, words func(Point) float64) curve {
		c := curve{name: name}
		for _, p := range points {
			if words(p) > 0 {
				c.points = append(c.points, plotter.XY{X: float64(p.Ranks), Y: words(p)})
			}
		}
		return c
	}
	curves := []curve{
		trace("gocosma", func(p Point) float64 { return p.Words }),
		trace("lower bound", func(p Point) float64 { return p.LowerBound }),
		trace("2D SUMMA", func(p Point) float64 { return p.SUMMA }),
		trace("2.5D", func(p Point) float64 { return p.Layered }),
	}
	title := fmt.Sprintf("Model of %v (computed, not measured)", points[0].Base)
	return linePlot(title, "words received per rank", curves)
}

func scalingPlot(scaling string, rows []Row) (*plot.Plot, error) {
	curves := curvesOf(rows, func(r Row) plotter.XY { return plotter.XY{X: float64(r.Ranks), Y: r.GFlops} })
	p := rows[0].Product
	title := fmt.Sprintf("%s, %s scaling", job.Words(p.Backend, p.Type, p.Base.String(), p.Form()), scaling)
	return linePlot(title, "GFLOP/s", curves)
}

// curvesOf returns one curve for each entry.
func curvesOf(rows []Row, point func(Row) plotter.XY) (curves []curve) {
	for _, rows := range groupBy(rows, func(r Row) job.Entry { return r.Entry }) {
		c := curve{name: rows[0].Entry.String()}
		for _, r := range rows {
			c.points = append(c.points, point(r))
		}
		curves = append(curves, c)
	}
	return curves
}

func linePlot(title, unit string, curves []curve) (*plot.Plot, error) {
	p := newPlot(title, "ranks")
	styles := glyphs(curves)
	for i, c := range curves {
		line, marks, err := plotter.NewLinePoints(c.points)
		if err != nil {
			return p, err
		}
		line.Color = styles[i].Color
		line.Dashes = plotutil.Dashes(i)
		marks.GlyphStyle = styles[i]
		p.Add(line, marks)
		p.Legend.Add(c.name, line, marks)
	}
	p.Y.Label.Text = unit
	makeLogarithmic(&p.X)
	makeLogarithmic(&p.Y)
	p.X.Tick.Marker = rankTicks(curves)
	return p, nil
}

// rankTicks labels the rank counts of some curves or, if they would crowd each
// other, round whole numbers.
func rankTicks(curves []curve) (ticks plot.ConstantTicks) {
	const mostLabels = 16
	var counts []float64
	for _, c := range curves {
		for _, point := range c.points {
			counts = append(counts, point.X)
		}
	}
	slices.Sort(counts)
	counts = slices.Compact(counts)
	for i, ranks := range counts {
		fewest, most := counts[0], counts[len(counts)-1]
		isCrowded := i > 0 && ranks/counts[i-1] < math.Pow(most/fewest, 1.0/mostLabels)
		if isCrowded {
			return filter(roundTicks(fewest, most), func(t plot.Tick) bool { return t.Value == math.Trunc(t.Value) })
		}
		ticks = append(ticks, plot.Tick{Value: ranks, Label: strconv.Itoa(int(ranks))})
	}
	return ticks
}

// floorPlot gives each product a line, with a mark for each entry.
func floorPlot(products [][]Row) (*plot.Plot, error) {
	var labels []string
	lineOf := map[job.Product]float64{}
	for line, rows := range products {
		product := rows[0].Product
		lineOf[product] = float64(line)
		labels = append(labels, product.String())
	}
	rows := filter(slices.Concat(products...), func(r Row) bool { return r.Name != job.Floor })
	curves := curvesOf(rows, func(r Row) plotter.XY { return plotter.XY{X: r.OverFloor, Y: lineOf[r.Product]} })
	return marksPlot(newPlot("Time over the floor (less is better)", "median time / floor"), labels, curves)
}

// marksPlot draws ratios to the floor on labelled lines. A point's Y is its line, from the top.
func marksPlot(p *plot.Plot, labels []string, curves []curve) (*plot.Plot, error) {
	p.Y.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
	styles := glyphs(curves)
	for i, c := range curves {
		marks, err := plotter.NewScatter(c.points)
		if err != nil {
			return nil, err
		}
		marks.GlyphStyle = styles[i]
		p.Add(marks)
		p.Legend.Add(c.name, marks)
	}
	p.NominalY(labels...)
	p.Y.Min = -0.5
	p.Y.Max = float64(len(labels)) - 0.5
	p.X.Min = min(p.X.Min, 1)
	p.X.Max = max(p.X.Max, 1.5)
	makeLogarithmic(&p.X)
	return p, nil
}

func newPlot(title, xLabel string) *plot.Plot {
	p := plot.New()
	p.Title.Text = title
	p.X.Label.Text = xLabel
	p.Legend.Top = true
	p.Legend.Left = true
	grid := plotter.NewGrid()
	grid.Horizontal.Width = 0.1
	grid.Vertical.Width = 0.1
	p.Add(grid)
	return p
}

// colourOf returns the colour of the i-th curve. Hues go round by the golden angle
// and alternate between dark and light, so that none repeats and neighbours differ most.
func colourOf(i int) color.Color {
	const goldenAngle, blue = 0.381966, 0.6 // in turns
	_, hue := math.Modf(blue + goldenAngle*float64(i))
	brightness := []float64{0.65, 0.9}[i%2]
	return color.NRGBAModel.Convert(palette.HSVA{H: hue, S: 0.9, V: brightness, A: 1})
}

// glyphs gives each curve a mark of its own. A prediction gets a small dot, in the
// colour of what it predicts.
func glyphs(curves []curve) (styles []draw.GlyphStyle) {
	used := 0
	for _, c := range curves {
		if c.isPrediction {
			styles = append(styles, draw.GlyphStyle{Color: colourOf(used - 1), Shape: draw.CircleGlyph{}, Radius: 1.5})
			continue
		}
		styles = append(styles, draw.GlyphStyle{Color: colourOf(used), Shape: plotutil.Shape(used), Radius: 3.5})
		used++
	}
	return styles
}

// makeLogarithmic also widens the axis a little, so that it is never a single point.
func makeLogarithmic(a *plot.Axis) {
	a.Min /= 1.05
	a.Max *= 1.05
	a.Scale = plot.LogScale{}
	a.Tick.Marker = plot.TickerFunc(roundTicks)
}

// roundTicks labels round numbers: the more of them, the shorter the axis.
func roundTicks(low, high float64) (ticks []plot.Tick) {
	var digits []float64
	switch {
	case high/low < 12:
		digits = []float64{1, 1.25, 1.5, 2, 3, 4, 5, 6, 8}
	case high/low < 1000:
		digits = []float64{1, 2, 5}
	default:
		digits = []float64{1}
	}
	for power := math.Floor(math.Log10(low)); power <= math.Log10(high); power++ {
		for _, digit := range digits {
			x := digit * math.Pow(10, power)
			if low <= x && x <= high {
				ticks = append(ticks, plot.Tick{Value: x, Label: strconv.FormatFloat(x, 'g', 5, 64)})
			}
		}
	}
	return ticks
}
