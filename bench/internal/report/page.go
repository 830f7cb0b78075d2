package report

import (
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const margin = 4 * vg.Millimeter

// widerFont leaves room for the font that the viewer of an SVG may use in place of ours.
const widerFont = 1.25

var (
	titleStyle = textStyle(13)
	noteStyle  = textStyle(10)
)

func textStyle(size font.Length) text.Style {
	style := plot.NewLegend().TextStyle
	style.Font.Size = size
	style.Color = color.Black
	style.YAlign = text.YTop
	return style
}

// page is a column of charts, cut into pieces that do not overlap.
type page struct {
	size   vg.Point
	pieces []piece
}

// piece is a line of text, a panel or a legend.
type piece struct {
	area vg.Rectangle // from the top left corner of the page, so that its Y are negative
	draw func(draw.Canvas)
}

func layOut(charts []chart) (*page, error) {
	p := new(page)
	for _, c := range charts {
		if err := p.addChart(c); err != nil {
			return nil, err
		}
	}
	p.size = p.size.Add(vg.Point{X: margin, Y: margin})
	return p, nil
}

// addChart adds a chart below all that the page has. Its legend is to the right of its panels, where it covers no data.
func (p *page) addChart(c chart) error {
	p.size.Y += margin
	p.addText(c.title, titleStyle)
	for _, note := range c.notes {
		p.addText(note, noteStyle)
	}
	corner := vg.Point{X: margin, Y: -p.size.Y - margin}
	for _, panel := range c.panels {
		if panel.lanes == nil {
			corner.X += p.addAxisLabel(panel.quantity, corner, panel.size().Y)
		}
		area := areaFrom(corner, panel.size())
		axes, err := panel.plot(area)
		if err != nil {
			return err
		}
		p.add(piece{area: area, draw: axes.Draw})
		corner.X = area.Max.X + margin
	}
	legend := legendOf(c.panels[0])
	size := legend.Rectangle(draw.Canvas{}).Size()
	size.X *= widerFont
	size.Y += legend.TextStyle.FontExtents().Descent
	p.add(piece{area: areaFrom(corner, size), draw: legend.Draw})
	return nil
}

func (p *page) addText(line string, style text.Style) {
	const leading = 2
	size := vg.Point{X: widerFont * style.Width(line), Y: style.Height(line) + leading}
	p.add(piece{
		area: areaFrom(vg.Point{X: margin, Y: -p.size.Y}, size),
		draw: func(c draw.Canvas) { c.FillText(style, vg.Point{X: c.Min.X, Y: c.Max.Y}, line) },
	})
}

// addAxisLabel adds a line that reads upwards beside a panel of some height, and returns its width.
func (p *page) addAxisLabel(line string, corner vg.Point, height vg.Length) vg.Length {
	style := textStyle(12)
	size := vg.Point{X: style.Height(line) + 3*vg.Millimeter, Y: height}
	style.Rotation = math.Pi / 2
	style.XAlign = text.XCenter
	p.add(piece{
		area: areaFrom(corner, size),
		draw: func(c draw.Canvas) { c.FillText(style, vg.Point{X: c.Min.X, Y: c.Center().Y + margin}, line) },
	})
	return size.X
}

// add makes the page grow to hold a piece.
func (p *page) add(piece piece) {
	p.pieces = append(p.pieces, piece)
	p.size.X = max(p.size.X, piece.area.Max.X)
	p.size.Y = max(p.size.Y, -piece.area.Min.Y)
}

// areaFrom returns the rectangle of a size whose top left is at a corner.
func areaFrom(corner, size vg.Point) vg.Rectangle {
	return vg.Rectangle{
		Min: vg.Point{X: corner.X, Y: corner.Y - size.Y},
		Max: vg.Point{X: corner.X + size.X, Y: corner.Y},
	}
}

func legendOf(p panel) *plot.Legend {
	legend := plot.NewLegend()
	legend.Top = true
	legend.Left = true
	legend.Padding = 3
	legend.TextStyle.Font.Size = 11
	for _, t := range p.traces {
		legend.Add(t.name, drawnTrace{trace: t})
	}
	return &legend
}

func (p *page) draw(canvas vg.Canvas) {
	// An SVG has no background of its own, and black text is lost on a dark one.
	canvas.SetColor(color.White)
	canvas.Fill(vg.Rectangle{Max: p.size}.Path())
	for _, piece := range p.pieces {
		piece.draw(draw.Canvas{Canvas: canvas, Rectangle: piece.area.Add(vg.Point{Y: p.size.Y})})
	}
}
