package report

import (
	"cmp"
	"slices"
)

// join adds the results of another file. It skips what r has already, so that a merged
// file may be read beside its parts. A case that was measured again is kept.
func (r *Results) join(other *Results) {
	r.Describe(other.Machine)
	r.Command = other.Command
	r.Scaling = cmp.Or(r.Scaling, other.Scaling)
	r.hasBothScalings = r.hasBothScalings || (other.Scaling != "" && other.Scaling != r.Scaling)
	r.Rows = slices.Concat(union(casesOf(r.Rows), casesOf(other.Rows), isSameCase)...)
	r.Model = union(r.Model, other.Model, isSamePoint)
	r.Simulations = union(r.Simulations, other.Simulations, isSameSimulation)
}

// union returns the old items, and then those of more that are not among them.
func union[V any](old, more []V, isSame func(a, b V) bool) []V {
	isNew := func(item V) bool {
		return !slices.ContainsFunc(old, func(o V) bool { return isSame(o, item) })
	}
	return slices.Concat(old, filter(more, isNew))
}

func isSameCase(a, b []Row) bool {
	return slices.EqualFunc(a, b, func(a, b Row) bool {
		return a.Product == b.Product && a.Entry == b.Entry && a.Run == b.Run && slices.Equal(a.Times, b.Times)
	})
}

// isSamePoint ignores the date and the job, on which nothing computed depends.
func isSamePoint(a, b Point) bool {
	a.Date = b.Date
	a.JobID = b.JobID
	return a == b
}

func isSameSimulation(a, b Simulation) bool {
	a.Date = b.Date
	a.JobID = b.JobID
	a.Efficiency = b.Efficiency
	return a == b
}

// sortByRanks undoes the order of the files, in which 16.json comes before 2.json.
func (r *Results) sortByRanks() {
	slices.SortStableFunc(r.Rows, func(a, b Row) int { return cmp.Compare(a.Ranks, b.Ranks) })
	slices.SortStableFunc(r.Model, func(a, b Point) int { return cmp.Compare(a.Ranks, b.Ranks) })
	slices.SortStableFunc(r.Simulations, func(a, b Simulation) int { return cmp.Compare(a.Ranks, b.Ranks) })
}

// casesOf divides rows into the cases that were measured together. A case ends where
// the product or the run changes or, in files that record no run, where an entry comes again.
func casesOf(rows []Row) (cases [][]Row) {
	start := 0
	for i, r := range rows {
		comesAgain := slices.ContainsFunc(rows[start:i], func(o Row) bool { return o.Entry == r.Entry })
		if comesAgain || r.Product != rows[start].Product || r.Run != rows[start].Run {
			cases = append(cases, rows[start:i])
			start = i
		}
	}
	if start < len(rows) {
		cases = append(cases, rows[start:])
	}
	return cases
}
