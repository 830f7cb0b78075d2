package report

import (
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot/palette"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// chart says what to draw, and page.go says where.
//
//	title
//	notes
//	panel  panel  legend
type chart struct {
	title  string
	notes  []string
	panels []panel
}

// panel is one pair of axes. It shows a quantity against the ranks or, if it has
// lanes, along a horizontal line for each of those.
type panel struct {
	quantity      string
	isLogarithmic bool // a linear axis starts at 0
	lanes         []string
	traces        []trace
}

// trace is one entry of a legend, and its points in one panel.
type trace struct {
	name   string
	style  style
	points []point
}

// point is a value and its spread.
type point struct {
	at               float64 // a rank count, or a lane from 0
	value, low, high float64
}

// exact returns a point without a spread.
func exact(at, value float64) point { return point{at: at, value: value, low: value, high: value} }

// style is the look of a trace. It has no line without a width, and no marks without a shape.
type style struct {
	line draw.LineStyle
	mark draw.GlyphStyle
}

// guideStyle is that of what is ideal: an unmarked line of grey dashes.
var guideStyle = style{line: draw.LineStyle{Color: color.Gray{Y: 110}, Width: 1, Dashes: []vg.Length{6, 4}}}

// markShapes has the open shapes first, through which a mark behind can be seen.
var markShapes = []draw.GlyphDrawer{
	draw.RingGlyph{}, draw.SquareGlyph{}, draw.TriangleGlyph{}, draw.CrossGlyph{}, draw.PlusGlyph{},
	draw.BoxGlyph{}, draw.PyramidGlyph{},
}

// contenderStyle gives the i-th contender a colour and a mark of its own.
func contenderStyle(i int) style {
	colour := colourOf(i)
	return style{
		line: draw.LineStyle{Color: colour, Width: 1.2},
		mark: draw.GlyphStyle{Color: colour, Radius: 3.5, Shape: markShapes[i%len(markShapes)]},
	}
}

// colourOf returns the colour of the i-th contender. Hues go round by the golden angle
// and alternate between dark and light, so that none repeats and neighbours differ most.
func colourOf(i int) color.Color {
	const goldenAngle, blue = 0.381966, 0.6 // in turns
	_, hue := math.Modf(blue + goldenAngle*float64(i))
	brightness := []float64{0.65, 0.85}[i%2]
	return color.NRGBAModel.Convert(palette.HSVA{H: hue, S: 0.9, V: brightness, A: 1})
}

// stylesOf returns a style for each curve. A prediction is dotted, in the colour of the
// contender before it, and a limit is black.
func stylesOf(curves [][]timing) (styles []style) {
	contenders := 0
	limits := 0
	for _, curve := range curves {
		var s style
		switch curve[0].role {
		case contender:
			s = contenderStyle(contenders)
			contenders++
		case prediction:
			colour := colourOf(contenders - 1)
			s.line = draw.LineStyle{Color: colour, Width: 1, Dashes: []vg.Length{1, 2}}
			s.mark = draw.GlyphStyle{Color: colour, Radius: 1.5, Shape: draw.CircleGlyph{}}
		case limit:
			s.line = draw.LineStyle{Color: color.Black, Width: 0.8}
			if limits > 0 {
				s.line.Dashes = append([]vg.Length{8, 2}, slices.Repeat([]vg.Length{1, 2}, limits)...)
			}
			s.mark = draw.GlyphStyle{Color: color.Black, Radius: 1.2, Shape: draw.CircleGlyph{}}
			limits++
		}
		styles = append(styles, s)
	}
	return styles
}

// notesOn returns what a reader of some pooled timings should know: where they ran, and what their bars mean.
func notesOn(timings []timing) []string {
	var nodes, ranksPerNode, gpus, jobs, crowded []int
	hasSpread := false
	for _, t := range timings {
		nodes = append(nodes, t.platform.Nodes)
		ranksPerNode = append(ranksPerNode, t.platform.RanksPerNode)
		gpus = append(gpus, t.platform.GPUs)
		jobs = append(jobs, t.jobs)
		hasSpread = hasSpread || t.slow > t.fast
		if t.platform.IsOversubscribed() {
			crowded = append(crowded, t.product.Ranks)
		}
	}
	sizes := commaList(span(nodes, "node"), framed("%s per node", span(ranksPerNode, "rank")), span(gpus, "GPU"))
	sentences := []string{framed("%s.", sizes)}
	switch {
	case slices.ContainsFunc(jobs, func(n int) bool { return n > 1 }):
		sentences = append(sentences, fmt.Sprintf("Medians of %s; bars cover the middle half of the calls of every job.", span(jobs, "job")))
	case hasSpread:
		sentences = append(sentences, "Medians; bars cover the middle half of the calls.")
	}
	sentences = append(sentences, framed("More ranks than cores on %s.", span(crowded, "rank")))
	last := strings.Join(filter(sentences, isText), " ")
	return filter(append(setupsOf(timings).key(), last), isText)
}

// span returns "2 nodes" or "1 to 8 nodes". It ignores zeros, and is empty without other counts.
func span(counts []int, noun string) string {
	counts = filter(counts, func(n int) bool { return n > 0 })
	if counts == nil {
		return ""
	}
	least := slices.Min(counts)
	most := slices.Max(counts)
	if least == most {
		return count(most, noun)
	}
	return strconv.Itoa(least) + " to " + count(most, noun)
}
