package wire

// A Reduction combines one variable of every rank in [Conn.Agree]. One call takes
// up to four of [Max] and [Min] together, two of [Sum] and 64 of [Any].
type Reduction struct {
	op     operator
	number *int64
	flag   *bool
}

type operator uint8

const (
	opMax operator = iota
	opMin
	opSum
	opAny
)

// Max replaces x by its largest value on any rank.
func Max(x *int64) Reduction { return Reduction{op: opMax, number: x} }

// Min replaces x by its smallest value on any rank.
func Min(x *int64) Reduction { return Reduction{op: opMin, number: x} }

// Sum replaces x by the total of all ranks.
func Sum(x *int64) Reduction { return Reduction{op: opSum, number: x} }

// Any sets flag if it is set on some rank.
func Any(flag *bool) Reduction { return Reduction{op: opAny, flag: flag} }

// tally is reductions as they travel. A minimum is the maximum of the
// complements, and each flag is one bit.
type tally struct {
	maxima [4]int64
	sums   [2]int64
	flags  uint64
}

func tallyOf(reductions []Reduction) (t tally) {
	var maxima, sums, flags int // how many are in use
	for _, r := range reductions {
		switch r.op {
		case opMax:
			t.maxima[maxima] = *r.number
			maxima++
		case opMin:
			t.maxima[maxima] = ^*r.number
			maxima++
		case opSum:
			t.sums[sums] = *r.number
			sums++
		case opAny:
			if *r.flag {
				t.flags |= 1 << flags
			}
			flags++
		}
	}
	return t
}

// storeIn is the inverse of tallyOf.
func (t *tally) storeIn(reductions []Reduction) {
	var maxima, sums, flags int // how many have been stored
	for _, r := range reductions {
		switch r.op {
		case opMax:
			*r.number = t.maxima[maxima]
			maxima++
		case opMin:
			*r.number = ^t.maxima[maxima]
			maxima++
		case opSum:
			*r.number = t.sums[sums]
			sums++
		case opAny:
			*r.flag = t.flags&(1<<flags) != 0
			flags++
		}
	}
}

func (t *tally) merge(other *tally) {
	for i := range t.maxima {
		t.maxima[i] = max(t.maxima[i], other.maxima[i])
	}
	for i := range t.sums {
		t.sums[i] += other.sums[i]
	}
	t.flags |= other.flags
}
