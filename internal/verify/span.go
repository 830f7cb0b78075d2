package verify

import "iter"

// span is the indices from lo up to hi, which is not among them.
type span struct{ lo, hi int }

// upTo returns the first n indices.
func upTo(n int) span { return span{lo: 0, hi: n} }

func (s span) len() int { return s.hi - s.lo }

// clip returns the part of s among the count indices from first.
func (s span) clip(first, count int) span {
	return span{lo: max(s.lo, first), hi: min(s.hi, first+count)}
}

// chunks cuts s into spans of at most the given length.
func (s span) chunks(length int) iter.Seq[span] {
	return func(yield func(span) bool) {
		for lo := s.lo; lo < s.hi; lo += length {
			if !yield(s.clip(lo, length)) {
				return
			}
		}
	}
}
