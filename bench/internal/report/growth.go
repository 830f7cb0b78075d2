package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/gocosma/gocosma/bench/internal/job"
)

// Scaling says how the shapes of a study follow its rank counts. It is empty if no study was asked for.
type Scaling string

// The scalings.
const (
	Strong Scaling = "strong" // the shape stays
	Weak   Scaling = "weak"   // it grows with the ranks
)

// ladder is the products of one study, one for each rank count, by rising count.
// Their shapes alone decide which belong together, so jobs need not know of each other.
type ladder []job.Product

// laddersOf sorts products into ladders. One that fits with no other is a ladder by itself.
func laddersOf(products []job.Product, scaling Scaling) (all []ladder) {
	var distinct []job.Product
	for _, same := range groupBy(products, withoutBase) {
		distinct = append(distinct, withoutBase(same[0]))
	}
	for _, alike := range groupBy(distinct, operation) {
		slices.SortStableFunc(alike, func(a, b job.Product) int { return cmp.Compare(a.Ranks, b.Ranks) })
		if scaling == Weak {
			all = append(all, weakLadders(alike)...)
			continue
		}
		for _, same := range groupBy(alike, func(p job.Product) job.Shape { return p.Shape }) {
			all = append(all, same)
		}
	}
	return all
}

// withoutBase forgets whether a product's shape was given or grown.
func withoutBase(p job.Product) job.Product {
	p.Base = job.Shape{}
	return p
}

// operation returns a product without its sizes and its ranks.
func operation(p job.Product) job.Product {
	p.Shape = job.Shape{}
	p.Ranks = 0
	return withoutBase(p)
}

// A law is one way in which a weak study may grow.
type law struct {
	keeps string // what stays the same on each rank
	// misfit says how far a product is from what the law makes of the first one.
	// Up to 1 it fits, which allows for sizes that were rounded by hand.
	misfit func(first, p job.Product) float64
}

// laws has the narrowest first. From 1000³ on 1 rank, they allow on 64 ranks
// 4000³, 8000³, and such shapes as 64000×1000×1000.
var laws = []law{
	{keeps: "work", misfit: sidesGrowBy(math.Cbrt)},
	{keeps: "memory", misfit: sidesGrowBy(math.Sqrt)},
	{keeps: "work", misfit: volumeMisfit},
}

// The tolerances of the laws.
const (
	sideTolerance   = 0.05
	volumeTolerance = 0.15
)

// sidesGrowBy returns the misfit of a law by which every side grows with a root of the ranks.
func sidesGrowBy(root func(float64) float64) func(first, p job.Product) float64 {
	return func(first, p job.Product) float64 {
		growth := root(float64(p.Ranks) / float64(first.Ranks))
		misfit := func(from, to int) float64 {
			want := float64(from) * growth
			rounding := (growth + 1) / 2 // both sides are whole numbers
			return math.Abs(float64(to)-want) / (sideTolerance*want + rounding)
		}
		return max(misfit(first.M, p.M), misfit(first.N, p.N), misfit(first.K, p.K))
	}
}

func volumeMisfit(first, p job.Product) float64 {
	want := first.Volume() * float64(p.Ranks) / float64(first.Ranks)
	return math.Abs(p.Volume()-want) / (volumeTolerance * want)
}

// weakLadders takes products by rising rank count, and puts each on the ladder that it fits best.
func weakLadders(products []job.Product) (all []ladder) {
	for _, p := range products {
		best := bestLadder(all, p)
		if best < 0 {
			all = append(all, ladder{p})
		} else {
			all[best] = append(all[best], p)
		}
	}
	return all
}

// bestLadder returns the index of the ladder that p continues most closely, by the
// narrowest law by which it continues any. It returns -1 if there is none.
func bestLadder(all []ladder, p job.Product) int {
	for _, law := range laws {
		best := -1
		least := 1.0
		for i, l := range all {
			misfit := law.misfit(l[0], p)
			if misfit < least && l.isBelow(p) && l.obeys(law) {
				best = i
				least = misfit
			}
		}
		if best >= 0 {
			return best
		}
	}
	return -1
}

// isBelow reports whether p has more ranks than all of l, more work than its first, and no shorter side.
func (l ladder) isBelow(p job.Product) bool {
	last := l[len(l)-1]
	noSideShrinks := p.M >= last.M && p.N >= last.N && p.K >= last.K
	return p.Ranks > last.Ranks && p.Volume() > l[0].Volume() && noSideShrinks
}

func (l ladder) obeys(law law) bool {
	return !slices.ContainsFunc(l, func(p job.Product) bool { return law.misfit(l[0], p) >= 1 })
}

// keeps returns what stays the same on each rank of a weak ladder.
func (l ladder) keeps() string { return laws[max(0, slices.IndexFunc(laws, l.obeys))].keeps }

func (l ladder) has(p job.Product) bool { return slices.Contains(l, withoutBase(p)) }

// describe returns such a text as "1000x1000x1000, strong scaling".
func (l ladder) describe(scaling Scaling) string {
	first := l[0]
	last := l[len(l)-1]
	switch {
	case len(l) == 1 || scaling == "":
		return first.Shape.String()
	case scaling == Strong:
		return first.Shape.String() + ", strong scaling"
	}
	return first.Shape.String() + " to " + last.Shape.String() + ", weak scaling with equal " + l.keeps() + " per rank"
}
