package report

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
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

// curve is a named set of points.
type curve struct {
	name   string
	points plotter.XYs
}

// Plot draws the model, the scaling curves, or else every time over its floor.
func (r *Results) Plot(format string) ([]byte, error) {
	panels, height, err := r.panels()
	if err != nil {
		return nil, err
	}
	if len(panels) == 0 {
		return nil, ErrNothingToPlot
	}
	canvas, err := draw.NewFormattedCanvas(24*vg.Centimeter, height*vg.Length(len(panels)), format)
	if err != nil {
		return nil, err
	}
	const margin = 3 * vg.Millimeter
	tiles := draw.Tiles{Rows: len(panels), Cols: 1, PadTop: margin, PadBottom: margin, PadLeft: margin, PadRight: margin, PadY: margin}
	for i, p := range panels {
		p.Draw(tiles.At(draw.New(canvas), 0, i))
	}
	var out bytes.Buffer
	_, err = canvas.WriteTo(&out)
	return out.Bytes(), err
}

func (r *Results) panels() (panels []*plot.Plot, height vg.Length, err error) {
	add := func(p *plot.Plot, e error) { panels, err = append(panels, p), errors.Join(err, e) }
	height = 12 * vg.Centimeter
	moving := slices.DeleteFunc(slices.Clone(r.Model), func(p Point) bool { return p.Words == 0 })
	for _, points := range groupBy(moving, func(p Point) job.Shape { return p.Base }) {
		add(modelPlot(points))
	}
	timed := slices.DeleteFunc(slices.Clone(r.Rows), func(r Row) bool {
		return r.OverFloor == 0 || r.Name == job.Floor && r.Variant != ""
	})
	if r.Scaling != "" {
		for _, rows := range groupBy(timed, func(r Row) job.Product { return r.series().Product }) {
			add(scalingPlot(r.Scaling, rows))
		}
	} else if len(timed) > 0 {
		products := groupBy(timed, func(r Row) job.Product { return r.Product })
		add(floorPlot(products))
		height = max(height, vg.Length(len(products))*8*vg.Millimeter)
	}
	return panels, height, err
}

func modelPlot(points []Point) (*plot.Plot, error) {
	curves := []curve{{name: "gocosma"}, {name: "lower bound"}, {name: "2D SUMMA"}, {name: "2.5D"}}
	for _, p := range points {
		for i, words := range []float64{p.Words, p.LowerBound, p.SUMMA, p.Layered} {
			if words > 0 {
				curves[i].points = append(curves[i].points, plotter.XY{X: float64(p.Ranks), Y: words})
			}
		}
	}
	return linePlot(fmt.Sprintf("Model of %v (computed, not measured)", points[0].Base), "words received per rank", curves)
}

func scalingPlot(scaling string, rows []Row) (*plot.Plot, error) {
	curves := curvesOf(rows, func(r Row) plotter.XY { return plotter.XY{X: float64(r.Ranks), Y: r.GFlops} })
	p, err := linePlot(fmt.Sprintf("%s %s %v, %s scaling", rows[0].Backend, rows[0].Type, rows[0].Base, scaling), "GFLOP/s", curves)
	p.Legend.Left = true
	return p, err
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
	for i, c := range curves {
		line, marks, err := plotter.NewLinePoints(c.points)
		if err != nil {
			return p, err
		}
		line.Color, line.Dashes, marks.GlyphStyle = plotutil.Color(i), plotutil.Dashes(i), glyph(i)
		p.Add(line, marks)
		p.Legend.Add(c.name, line, marks)
	}
	p.Y.Label.Text = unit
	makeLogarithmic(&p.X)
	makeLogarithmic(&p.Y)
	return p, nil
}

// floorPlot gives each product a line, with a mark for each entry.
func floorPlot(products [][]Row) (*plot.Plot, error) {
	p := newPlot("Time over the floor (less is better)", "median time / floor")
	var labels []string
	lines := map[job.Product]float64{}
	for _, rows := range slices.Backward(products) {
		lines[rows[0].Product], labels = float64(len(labels)), append(labels, rows[0].Product.String())
	}
	rows := slices.DeleteFunc(slices.Concat(products...), func(r Row) bool { return r.Name == job.Floor })
	for i, c := range curvesOf(rows, func(r Row) plotter.XY { return plotter.XY{X: r.OverFloor, Y: lines[r.Product]} }) {
		marks, err := plotter.NewScatter(c.points)
		if err != nil {
			return nil, err
		}
		marks.GlyphStyle = glyph(i)
		p.Add(marks)
		p.Legend.Add(c.name, marks)
	}
	p.NominalY(labels...)
	p.Y.Min, p.Y.Max = -0.5, float64(len(labels))-0.5
	p.X.Min, p.X.Max = min(p.X.Min, 1), max(p.X.Max, 1.5)
	p.X.Max *= math.Sqrt(p.X.Max / p.X.Min) // room for the legend
	makeLogarithmic(&p.X)
	return p, nil
}

func newPlot(title, xLabel string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Legend.Top = title, xLabel, true
	grid := plotter.NewGrid()
	grid.Horizontal.Width, grid.Vertical.Width = 0.1, 0.1
	p.Add(grid)
	return p
}

func glyph(i int) draw.GlyphStyle {
	return draw.GlyphStyle{Color: plotutil.Color(i), Shape: plotutil.Shape(i), Radius: 3.5}
}

// makeLogarithmic also widens the axis a little, so that it is never a single point.
func makeLogarithmic(a *plot.Axis) {
	a.Min, a.Max, a.Scale, a.Tick.Marker = a.Min/1.05, a.Max*1.05, plot.LogScale{}, plot.TickerFunc(roundTicks)
}

// roundTicks labels round numbers: the more of them, the shorter the axis.
func roundTicks(low, high float64) (ticks []plot.Tick) {
	digits := []float64{1}
	if high/low < 12 {
		digits = []float64{1, 1.25, 1.5, 2, 3, 4, 5, 6, 8}
	} else if high/low < 1000 {
		digits = []float64{1, 2, 5}
	}
	for power := math.Floor(math.Log10(low)); power <= math.Log10(high); power++ {
		for _, digit := range digits {
			if x := digit * math.Pow(10, power); low <= x && x <= high {
				ticks = append(ticks, plot.Tick{Value: x, Label: strconv.FormatFloat(x, 'g', 5, 64)})
			}
		}
	}
	return ticks
}
