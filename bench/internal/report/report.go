// Package report turns measurements into ratios, and writes them as a table,
// CSV, JSON and plots.
package report

import (
	"cmp"
	"slices"

	"github.com/gocosma/gocosma/bench/internal/job"
)

// Format is the version of the JSON form. It changes when a field changes its meaning.
const Format = 1

// Results is the outcome of a sweep, of the model or of a simulation.
type Results struct {
	Format  int      `json:"format"`
	Command []string `json:"command"`
	Machine []string `json:"machine,omitempty"`
	Scaling Scaling  `json:"scaling,omitempty"`
	Rows    []Row    `json:"rows,omitempty"`
	Model   []Point  `json:"model,omitempty"`
	// Simulations are never among the same results as Rows or a Model.
	Simulations []Simulation `json:"simulated,omitempty"`

	hasBothScalings bool // among the files that were read
}

// Row is one entry measured on one product. A ratio divides two medians, and
// is zero where there is nothing to compare with.
type Row struct {
	job.Product
	job.Series
	Median float64 `json:"median_ms,omitempty"`
	Spread float64 `json:"spread,omitempty"` // the range of the middle half of the calls, over the median
	GFlops float64 `json:"gflops,omitempty"`

	OverFloor       float64 `json:"over_floor,omitempty"`
	OverDefault     float64 `json:"over_default,omitempty"`      // a variant over the defaults in its layout
	OverFewestRanks float64 `json:"over_fewest_ranks,omitempty"` // over the same entry on the fewest ranks
	SpeedUp         float64 `json:"speed_up,omitempty"`          // the fastest peer in its layout over ours

	// Only a row with emulation on has these.
	SpeedOverCublas float64 `json:"speed_over_cublas,omitempty"` // cuBLAS on resident data over ours
	OverUnemulated  float64 `json:"over_unemulated,omitempty"`   // over the same entry with emulation off

	Efficiency
	Run
}

// Add records a case and returns its rows.
func (r *Results) Add(p job.Product, series []job.Series, run Run) []Row {
	var rows []Row
	for _, s := range withFloor(series) {
		rows = append(rows, newRow(p, s, run))
	}
	for i := range rows {
		rows[i].compare(rows)
	}
	earlier := len(r.Rows)
	r.Rows = append(r.Rows, rows...)
	r.compareRankCounts()
	return r.Rows[earlier:]
}

// Describe adds the lines about the machine that r lacks, and returns those.
func (r *Results) Describe(machine []string) (added []string) {
	for _, line := range machine {
		if !slices.Contains(r.Machine, line) {
			r.Machine = append(r.Machine, line)
			added = append(added, line)
		}
	}
	return added
}

// Faults counts the rows and simulations that failed or are wrong.
func (r *Results) Faults() (count int) {
	for _, row := range r.Rows {
		if row.Status == job.Failed || row.Status == job.Wrong {
			count++
		}
	}
	for _, s := range r.Simulations {
		if s.Failure != "" {
			count++
		}
	}
	return count
}

// withFloor puts the floor first: the slowest of a GPU's three parts, or the
// fastest of the CPUs' candidates.
func withFloor(series []job.Series) []job.Series {
	timed := func(variants ...string) []job.Series {
		return filter(series, func(s job.Series) bool {
			return s.Name == job.Floor && s.Status == job.Unchecked && slices.Contains(variants, s.Variant)
		})
	}
	gpuParts := timed(job.Upload, job.Gemm, job.Download)
	cpuCandidates := timed(job.Cube, job.Brick)
	byTime := func(a, b job.Series) int { return cmp.Compare(Median(a.Times), Median(b.Times)) }
	var floor job.Series
	switch {
	case len(gpuParts) == 3:
		floor = slices.MaxFunc(gpuParts, byTime)
	case len(cpuCandidates) > 0:
		floor = slices.MinFunc(cpuCandidates, byTime)
	default:
		return series
	}
	floor.Note = "set by " + floor.Variant
	floor.Variant = ""
	return append([]job.Series{floor}, series...)
}

// Median returns the median of some times, or 0 if there are none.
func Median(times []float64) float64 { return quantile(times, 0.5) }

// quantile returns the time that a fraction q of the times lie below. Between two
// times it interpolates: the quantile 0.5 of 1, 2, 4 and 8 is 3.
func quantile(times []float64, q float64) float64 {
	if len(times) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(times))
	last := len(sorted) - 1
	position := q * float64(last)
	below := int(position)
	above := min(below+1, last)
	fraction := position - float64(below)
	return sorted[below] + fraction*(sorted[above]-sorted[below])
}

func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

// newRow gives no figures to a series that is wrong or was cut short.
func newRow(p job.Product, s job.Series, run Run) Row {
	row := Row{Product: p, Series: s, Run: run}
	if s.Status == job.Correct || s.Status == job.Unchecked {
		row.Median = Median(s.Times)
		middleHalf := quantile(s.Times, 0.75) - quantile(s.Times, 0.25)
		row.Spread = ratio(middleHalf, row.Median)
	}
	onlyCopies := s.Variant == job.Upload || s.Variant == job.Download || s.Variant == job.Duplex
	if !onlyCopies {
		megaflops := p.MultiplyAdds() * p.Kind().Flops() / 1e6
		row.GFlops = ratio(megaflops, row.Median) // per ms, which is GFLOP/s
	}
	return row
}

// hasSpread reports whether r has times enough for one.
func (r Row) hasSpread() bool { return r.Median > 0 && len(r.Times) > 1 }

// compare fills in the ratios to the rows of r's case.
func (r *Row) compare(same []Row) {
	r.OverFloor = ratio(r.Median, medianOf(same, r.floorEntry()))
	if r.Name != job.Ours {
		return
	}
	isPeer := func(o Row) bool { return o.Name != job.Ours && o.Name != job.Floor && o.Layout == r.Layout }
	r.SpeedUp = ratio(fastest(same, isPeer), r.Median)
	if r.Variant != "" {
		defaults := job.Entry{Name: job.Ours, Layout: r.Layout}
		r.OverDefault = ratio(r.Median, medianOf(same, defaults))
	}
	if r.Emulation != nil {
		r.compareEmulated(same)
	}
}

// floorEntry returns the floor that r is compared with. Resident operands are
// never copied, so theirs is the GPU's product alone.
func (r *Row) floorEntry() job.Entry {
	variant, _ := job.ParseVariant(r.Variant)
	if variant.Resident {
		return job.Entry{Name: job.Floor, Variant: job.Gemm}
	}
	return job.Entry{Name: job.Floor}
}

// medianOf returns the median of an entry among the rows of a case, or 0.
func medianOf(rows []Row, e job.Entry) float64 {
	return fastest(rows, func(row Row) bool { return row.Entry == e })
}

// fastest returns the least median of the matching rows, or 0.
func fastest(rows []Row, match func(Row) bool) (least float64) {
	for _, row := range rows {
		if match(row) && row.Median > 0 && (least == 0 || row.Median < least) {
			least = row.Median
		}
	}
	return least
}

// filter returns the items to keep, in a new slice.
func filter[V any](items []V, keep func(V) bool) (kept []V) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// groupBy collects the items with equal keys, in order of first appearance.
func groupBy[V any, K comparable](items []V, key func(V) K) (groups [][]V) {
	index := map[K]int{}
	for _, item := range items {
		i, seen := index[key(item)]
		if !seen {
			i = len(groups)
			index[key(item)] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}
