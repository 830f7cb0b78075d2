package pipeline

import (
	"math"
	"slices"

	"github.com/gocosma/gocosma/internal/device"
)

// A course is the commands of a box, and the seconds that the model gives them.
type course struct {
	commands []command
	seconds  float64
}

// courseOf returns the best course of a box.
func (b *Backend) courseOf(spec boxSpec) course {
	best, isKnown := b.courses.Get(spec)
	if !isKnown {
		best = bestCourse(spec, b.device.Info())
		b.courses.Add(spec, best)
	}
	return best
}

// bestCourse returns that of the recipe that the model finds fastest.
func bestCourse(spec boxSpec, gpu device.Info) course {
	var (
		best     recipe
		commands []command
		line     timeline
	)
	leastScore := math.Inf(1)
	for _, r := range candidates(&spec, gpu) {
		commands = r.appendCommands(commands[:0], &spec)
		if slices.ContainsFunc(commands, spec.isTooShallow) {
			continue
		}
		score := line.score(commands, &spec, gpu)
		if score < leastScore {
			best = r
			leastScore = score
		}
	}
	return course{commands: best.appendCommands(nil, &spec), seconds: leastScore}
}

// isTooShallow reports whether a command is a multiply that a recipe has made so.
func (spec *boxSpec) isTooShallow(c command) bool {
	return c.action == multiply && c.part.k < min(spec.shallowest, spec.size.K)
}

// candidates lists the recipes that are worth a look. The first is one multiply.
func candidates(spec *boxSpec, gpu device.Info) []recipe {
	m, n, k := spec.size.M, spec.size.N, spec.size.K
	list := []recipe{{lead: n, strip: n, thinnestLayer: roundUp(k, granule), growth: 1}}
	for _, r := range outlines(spec, gpu) {
		r.growth = growthOfLayers(r, spec, gpu)
		for strip := 2 * granule; strip < max(m, n, k); strip *= 2 {
			r.strip = strip
			r.thinnestLayer = spec.arithmetic.thinnestLayer(strip)
			if !r.isTooFine(spec) {
				list = append(list, r)
			}
		}
	}
	return list
}

// outlines lists recipes that have their lead and tail, but no widths yet.
func outlines(spec *boxSpec, gpu device.Info) (list []recipe) {
	m, n, k := spec.size.M, spec.size.N, spec.size.K
	// These are in 32nds of n, and of k.
	leads := []int{1, 2, 3, 4, 6, 8, 10, 12, 14, 16, 20, 24, 32}
	tails := []int{1, 4, 8, 16, 24, 32}
	hasBusToSpare := spec.arithmetic.time(spec.size, gpu) > 1.5*spec.copyTime(m+n, k, gpu)
	switch {
	case spec.pinsC:
		// The layers before the tail keep the device busy while C is pinned.
		leads = nil
		tails = []int{12}
	case hasBusToSpare && spec.downloadsC && !spec.uploads.c && spec.shallowest == 0:
		// The model cannot tell many recipes apart here. Of those, a deep tail
		// over all columns measures about 3% faster.
		leads = []int{1, 2}
		tails = []int{16, 24, 32}
	}
	for _, share := range leads {
		lead := thirtySeconds(share, n)
		list = append(list, recipe{lead: lead, leadOfBFirst: true}, recipe{lead: lead})
	}
	for _, share := range tails {
		tail := thirtySeconds(share, k)
		list = append(list, recipe{lead: n, tail: tail, tall: true}, recipe{lead: n, tail: tail})
	}
	return list
}

// thirtySeconds returns so many 32nds of a size, in whole granules.
func thirtySeconds(share, size int) int {
	return max(1, min(size, roundUp(size*share/32, granule)))
}

// growthOfLayers lets the next layer's upload take as long as this layer's multiply,
// even on a crowded bus. If a multiply takes 1.5 times its upload, layers grow by 1.5.
func growthOfLayers(r recipe, spec *boxSpec, gpu device.Info) float64 {
	lead := spec.size
	lead.N = r.lead
	upload := spec.copyTime(lead.M, lead.K, crowded(gpu))
	if !r.leadOfBFirst {
		upload += spec.copyTime(lead.N, lead.K, crowded(gpu))
	}
	return max(0.5, min(2, spec.arithmetic.time(lead, gpu)/upload))
}

// isTooFine reports whether a recipe has more commands than could pay.
func (r recipe) isTooFine(spec *boxSpec) bool {
	const most = 512
	inStrips := spec.size.N - r.lead
	if r.tail > 0 {
		inStrips += spec.size.M + r.lead
	}
	layersAreEven := math.Abs(r.growth-1) < 0.1
	return inStrips/r.strip > most || layersAreEven && spec.size.K/r.thinnestLayer > most
}
