package report

import (
	"fmt"
	"slices"

	"github.com/gocosma/gocosma/bench/internal/job"
)

// study follows one operation over two rank counts or more.
type study struct {
	scaling Scaling
	ladder  ladder
	// curves has the pooled timings of each series, by rising rank count.
	// Efficiency is relative to the first of a curve.
	curves [][]timing
}

// studiesOf finds the studies among some timings. Without a scaling they keep their shapes.
func studiesOf(timings []timing, scaling Scaling) (studies []study) {
	timings = pooled(timings)
	for _, l := range laddersOf(productsOf(timings), scaling) {
		if len(l) > 1 {
			onLadder := filter(timings, func(t timing) bool { return l.has(t.product) })
			studies = append(studies, study{scaling: scaling, ladder: l, curves: bySeries(onLadder)})
		}
	}
	return studies
}

// hasEfficiency reports whether a curve has one: a ceiling, a prediction and a lone point do not.
func hasEfficiency(curve []timing) bool { return len(curve) > 1 && curve[0].role == contender }

// baseOf returns the first timing of the curve that t is on, if that has an efficiency.
func baseOf(studies []study, t timing) (base timing, found bool) {
	for _, s := range studies {
		for _, curve := range s.curves {
			if curve[0].series == t.series && hasEfficiency(curve) && t.isValid() && s.ladder.has(t.product) {
				return curve[0], true
			}
		}
	}
	return timing{}, false
}

// Efficiency is a result's parallel efficiency. It is zero outside a scaling study.
type Efficiency struct {
	// Parallel is the rate per rank, over that of the same entry on BaseRanks.
	Parallel  float64 `json:"efficiency,omitempty"`
	BaseRanks int     `json:"efficiency_base_ranks,omitempty"`
}

func (r *Results) efficiencyOf(t, base timing) Efficiency {
	if r.Scaling == "" {
		return Efficiency{}
	}
	return Efficiency{Parallel: t.efficiency(base), BaseRanks: base.product.Ranks}
}

// compareRankCounts works out the ratios between rank counts, whichever jobs these came from.
func (r *Results) compareRankCounts() {
	studies := studiesOf(measuredTimings(r.Rows), r.Scaling)
	for i := range r.Rows {
		row := &r.Rows[i]
		row.Efficiency = Efficiency{}
		base, found := baseOf(studies, row.timing())
		if !found {
			continue
		}
		row.Efficiency = r.efficiencyOf(row.timing(), base)
		row.OverFewestRanks = 0
		if row.Ranks > base.product.Ranks {
			row.OverFewestRanks = row.Median / base.ms
		}
	}

	studiesOn := map[Cluster][]study{}
	for _, same := range byCluster(r.Simulations) {
		studiesOn[same[0].Cluster] = studiesOf(simulatedTimings(same), r.Scaling)
	}
	for i := range r.Simulations {
		s := &r.Simulations[i]
		s.Efficiency = Efficiency{}
		base, found := baseOf(studiesOn[s.Cluster], s.timing())
		if found {
			s.Efficiency = r.efficiencyOf(s.timing(), base)
		}
	}
}

// title returns such a text as "cpu double NN 1000x1000x1000, strong scaling".
func (s study) title() string {
	p := s.ladder[0]
	form := p.Transpose
	if p.IsRoutine() {
		form = p.Form()
	}
	if p.Beta != 0 {
		form += fmt.Sprintf(" beta=%g", p.Beta)
	}
	return job.Words(p.Backend, p.Type, form, string(p.Data), s.ladder.describe(s.scaling))
}

func (s study) timings() []timing { return slices.Concat(s.curves...) }
