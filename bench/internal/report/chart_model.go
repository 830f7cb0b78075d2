package report

// chart draws a model's words and, since the best curves lie on each other there,
// beside them their ratios to the lower bound.
func (m model) chart() chart {
	algorithms := []struct {
		name  string
		style style
		words func(Point) float64
	}{
		{name: "gocosma", style: contenderStyle(0), words: func(p Point) float64 { return p.Words }},
		{name: "2D SUMMA", style: contenderStyle(1), words: func(p Point) float64 { return p.SUMMA }},
		{name: "2.5D", style: contenderStyle(2), words: func(p Point) float64 { return p.Layered }},
		{name: "lower bound", style: guideStyle, words: func(p Point) float64 { return p.LowerBound }},
	}
	words := panel{quantity: "words received per rank", isLogarithmic: true}
	ratios := panel{quantity: "words / lower bound", isLogarithmic: true}
	for _, a := range algorithms {
		ofWords := trace{name: a.name, style: a.style}
		ofWords.style.mark.Radius = 2.5 // for the many rank counts of a model
		ofRatios := ofWords
		for _, p := range m.points {
			// A logarithmic axis has no place for zero words.
			if a.words(p) > 0 && p.LowerBound > 0 && p.Ranks > 0 {
				ofWords.points = append(ofWords.points, exact(float64(p.Ranks), a.words(p)))
				ofRatios.points = append(ofRatios.points, exact(float64(p.Ranks), a.words(p)/p.LowerBound))
			}
		}
		if ofWords.points != nil {
			words.traces = append(words.traces, ofWords)
			ratios.traces = append(ratios.traces, ofRatios)
		}
	}
	return chart{title: "Model of " + m.name, notes: []string{"Computed, not measured."}, panels: []panel{words, ratios}}
}
