package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gocosma/gocosma/bench/internal/job"
)

// role says what a series of timings stands for.
type role int

const (
	contender  role = iota // the library or a peer
	prediction             // the planner's, of a simulated contender
	limit                  // the floor of the times, which is the ceiling of the rates
)

// ceiling names the floor wherever rates are shown.
const ceiling = "hardware ceiling"

// series identifies what is followed from product to product, as one curve or one kind of mark.
type series struct {
	name   string
	role   role
	isOurs bool
	block  int // of the block-cyclic layout
	setup  setup
}

// label returns the name of s, and what else tells it from the other series of some timings.
func (s series) label(among []timing) string {
	name := s.name
	hasOtherBlock := func(t timing) bool { return t.block != 0 && t.block != s.block }
	if s.block != 0 && slices.ContainsFunc(among, hasOtherBlock) {
		name += fmt.Sprintf(", blocks of %d", s.block)
	}
	return job.Words(name, setupsOf(among).tag(s.setup))
}

// timing is one time of a series, measured or simulated.
type timing struct {
	series
	product  job.Product
	platform job.Platform
	ms       float64
	// fast and slow bound the middle half of the calls.
	fast, slow float64
	megaflops  float64
	floor      float64 // in ms, or 0
	jobs       int     // how many were pooled
}

// timing returns r's. It is of use only if it is valid.
func (r Row) timing() timing {
	t := timing{
		series:    series{name: r.Entry.String(), isOurs: r.Name == job.Ours, block: r.Block, setup: r.setup()},
		product:   withoutBase(r.Product),
		platform:  r.Platform,
		ms:        r.Median,
		fast:      r.Median,
		slow:      max(r.Median, quantile(r.Times, 0.75)),
		megaflops: r.GFlops * r.Median,
		floor:     ratio(r.Median, r.OverFloor),
		jobs:      1,
	}
	lowerQuartile := quantile(r.Times, 0.25)
	if lowerQuartile > 0 { // a peer that prints whole milliseconds may give 0
		t.fast = min(r.Median, lowerQuartile)
	}
	if r.Name == job.Floor {
		t.role = limit
		t.name = ceiling
		if r.Variant == job.Gemm {
			t.name = ceiling + ", resident"
		}
	}
	return t
}

func (t timing) isValid() bool { return t.ms > 0 && t.megaflops > 0 && t.product.Ranks > 0 }

// gflops returns the rate of t's product, if it takes so many ms.
func (t timing) gflops(ms float64) float64 { return t.megaflops / ms }

// gflopsPerRank counts all ranks, also those that the plan leaves idle.
func (t timing) gflopsPerRank(ms float64) float64 { return t.gflops(ms) / float64(t.product.Ranks) }

// efficiency returns t's rate per rank over that of another.
func (t timing) efficiency(base timing) float64 {
	return t.gflopsPerRank(t.ms) / base.gflopsPerRank(base.ms)
}

// measuredTimings returns those of the entries, and of the floors that they are compared with.
func measuredTimings(rows []Row) (timings []timing) {
	for _, sameCase := range casesOf(rows) {
		var floors []job.Entry
		for _, r := range sameCase {
			if r.Name != job.Floor {
				floors = append(floors, r.floorEntry())
			}
		}
		for _, r := range sameCase {
			if r.Name != job.Floor || slices.Contains(floors, r.Entry) {
				timings = append(timings, r.timing())
			}
		}
	}
	return filter(timings, timing.isValid)
}

// pooled makes one timing of all jobs that repeat a product in a series. It has the
// median of their medians, and a spread that covers those of all.
func pooled(timings []timing) (all []timing) {
	type repeat struct {
		series  series
		product job.Product
	}
	for _, repeats := range groupBy(timings, func(t timing) repeat { return repeat{series: t.series, product: t.product} }) {
		pool := repeats[0]
		var medians, floors []float64
		for _, t := range repeats {
			medians = append(medians, t.ms)
			if t.floor > 0 {
				floors = append(floors, t.floor)
			}
			pool.fast = min(pool.fast, t.fast)
			pool.slow = max(pool.slow, t.slow)
			if t.platform.IsOversubscribed() {
				pool.platform = t.platform
			}
		}
		pool.ms = Median(medians)
		pool.floor = Median(floors)
		pool.jobs = len(repeats)
		all = append(all, pool)
	}
	return all
}

// bySeries returns the timings of each series by rising rank count. The limits come last.
func bySeries(timings []timing) [][]timing {
	all := groupBy(timings, func(t timing) series { return t.series })
	for _, same := range all {
		slices.SortStableFunc(same, func(a, b timing) int { return cmp.Compare(a.product.Ranks, b.product.Ranks) })
	}
	limits := filter(all, func(same []timing) bool { return same[0].role == limit })
	others := filter(all, func(same []timing) bool { return same[0].role != limit })
	return append(others, limits...)
}

func productsOf(timings []timing) (products []job.Product) {
	for _, t := range timings {
		products = append(products, t.product)
	}
	return products
}
