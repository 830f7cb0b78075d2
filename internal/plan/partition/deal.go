package partition

import (
	"cmp"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
)

// A quota spreads over the steps the indices that have one pair of coordinates.
// Seven indices over three steps are 3, 2, 2; with firstLarger = 1 they are 2, 3, 2.
type quota struct {
	total       int
	firstLarger int // the first step that gets one of the indices left over
	step        int // the step that is being filled
	owed        int // what that step has still to get
}

// shareOf returns how many indices a step gets.
func (q *quota) shareOf(step, steps int) int {
	share := q.total / steps
	if (step-q.firstLarger+steps)%steps < q.total%steps {
		share++
	}
	return share
}

// newQuotas returns a quota for each pair of coordinates. Each starts its larger
// shares where the one before ended, so that the steps differ by at most one index.
func newQuotas(segments []segment, steps int) map[[Sides]int]*quota {
	quotas := map[[Sides]int]*quota{}
	var inOrder []*quota
	for _, s := range segments {
		q, exists := quotas[s.coords]
		if !exists {
			q = new(quota)
			quotas[s.coords] = q
			inOrder = append(inOrder, q)
		}
		q.total += s.len
	}
	next := 0
	for _, q := range inOrder {
		q.firstLarger = next
		q.owed = q.shareOf(0, steps)
		next = (next + q.total) % steps
	}
	return quotas
}

// A Dealing says which of a part's indices each step gets. In all of them the steps
// differ by at most one index, and the larger come first.
type Dealing uint8

// The dealings.
const (
	// InShares gives each step an equal share of every pair of coordinates.
	InShares Dealing = iota
	// InRuns makes each step a run of its part, which then has few owners.
	InRuns
	// Scattered gives each step whole blocks, from all over its part. It suits blocks
	// that far outnumber their owners, where shares would make blocks × steps pieces.
	Scattered
)

// deal divides the segments of a part. It gives each step its own in their order.
func (d Dealing) deal(segments []segment, steps int, give func(step int, s segment)) {
	switch {
	case d == InRuns || steps == 1:
		dealRuns(segments, steps, give)
	case d == Scattered:
		scatter(segments, steps, give)
	default:
		dealShares(segments, steps, give)
	}
}

func dealShares(segments []segment, steps int, give func(step int, s segment)) {
	quotas := newQuotas(segments, steps)
	for _, s := range segments {
		q := quotas[s.coords]
		for s.len > 0 {
			for q.owed == 0 {
				q.step++
				q.owed = q.shareOf(q.step, steps)
			}
			n := min(s.len, q.owed)
			give(q.step, s.head(n))
			q.owed -= n
			s = s.skip(n)
		}
	}
}

// interleave orders segments so that each of some equal ranges has a share of every pair
// of coordinates. For two ranges, the owners 0 0 0 0 1 1 1 1 become 0 0 1 1 0 0 1 1.
func interleave(segments []segment, ranges int) []segment {
	byRange := make([][]segment, ranges)
	dealShares(segments, ranges, func(i int, s segment) { byRange[i] = append(byRange[i], s) })
	return slices.Concat(byRange...)
}

func dealRuns(segments []segment, steps int, give func(step int, s segment)) {
	size := length(segments)
	step, given := 0, 0
	for _, s := range segments {
		for s.len > 0 {
			end := dist.EvenSplit(size, steps, step+1)
			n := min(s.len, end-given)
			give(step, s.head(n))
			s = s.skip(n)
			given += n
			if given == end {
				step++
			}
		}
	}
}

// scatter deals runs of the segments in another order: the i-th goes by the fraction
// of i times the golden ratio. Any run of that order is spread evenly over the part,
// and over every cycle in which its owners may repeat.
func scatter(segments []segment, steps int, give func(step int, s segment)) {
	const golden = 0x9e3779b97f4a7c15 // 2⁶⁴/φ
	var chunks []segment
	for _, s := range segments {
		for left := chunksOf(s, steps); left > 0; left-- {
			n := dense.Ceil(s.len, left)
			chunks = append(chunks, s.head(n))
			s = s.skip(n)
		}
	}
	order := make([]uint64, len(chunks))
	for i := range order {
		order[i] = uint64(i)
	}
	slices.SortFunc(order, func(i, j uint64) int { return cmp.Compare(i*golden, j*golden) })
	shuffled := make([]segment, len(chunks))
	for place, i := range order {
		shuffled[place] = chunks[i]
	}

	byStep := make([][]segment, steps)
	dealRuns(shuffled, steps, func(step int, s segment) { byStep[step] = append(byStep[step], s) })
	for step, dealt := range byStep {
		slices.SortFunc(dealt, func(a, b segment) int { return cmp.Compare(a.start, b.start) })
		for _, s := range dealt {
			give(step, s)
		}
	}
}

// chunksOf returns into how many runs a scattered segment is cut. A long one is
// shared by several steps.
func chunksOf(s segment, steps int) int {
	const shortest = 64
	return min(steps, dense.Ceil(s.len, shortest))
}
