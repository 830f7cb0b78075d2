package dist

import "iter"

// Spans is a list of indices. Spans of one length at equal distances take one entry,
// so the blocks of a cyclic layout need no more memory than one of them.
type Spans []Stripes

// Stripes is a span, and Repeats more of its length, each Stride after the one before.
// Stripes{Start: 1, Len: 2, Repeats: 2, Stride: 10} is 1, 2, 11, 12, 21 and 22.
type Stripes struct{ Start, Len, Repeats, Stride int }

func (s Stripes) last() Span { return Span{Start: s.Start + s.Repeats*s.Stride, Len: s.Len} }

func (s Stripes) size() int { return s.Len * (s.Repeats + 1) }

// Append adds n indices from start, to the last span if they continue it.
func (s Spans) Append(start, n int) Spans {
	added := Span{Start: start, Len: n}
	if len(s) > 0 && s[len(s)-1].last().End() == start {
		var continued Span
		s, continued = s.pop()
		added = Span{Start: continued.Start, Len: continued.Len + n}
	}
	return s.push(added)
}

// AppendSlice adds n of the indices of some stripes, after the first few. It takes
// constant time, however many spans they are.
func (s Spans) AppendSlice(from Stripes, skipped, n int) Spans {
	start := from.Start + skipped/from.Len*from.Stride
	within := skipped % from.Len
	head := min(n, from.Len-within)
	s = s.Append(start+within, head)
	start += from.Stride

	whole := (n - head) / from.Len
	if whole > 0 {
		s = s.appendStripes(Stripes{Start: start, Len: from.Len, Repeats: whole - 1, Stride: from.Stride})
	}
	tail := (n - head) % from.Len
	if tail > 0 {
		s = s.Append(start+whole*from.Stride, tail)
	}
	return s
}

// appendStripes does what [Spans.Append] would do for each span of some stripes.
func (s Spans) appendStripes(added Stripes) Spans {
	if added.Stride == added.Len {
		return s.Append(added.Start, added.size())
	}
	// The first spans may join what is there. By the third, the last entry can take the rest.
	for {
		s = s.Append(added.Start, added.Len)
		if added.Repeats == 0 {
			return s
		}
		tail := &s[len(s)-1]
		if tail.Len == added.Len && (tail.Repeats == 0 || tail.Stride == added.Stride) {
			tail.Repeats += added.Repeats
			tail.Stride = added.Stride
			return s
		}
		added.Start += added.Stride
		added.Repeats--
	}
}

// pop takes off the last span.
func (s Spans) pop() (rest Spans, last Span) {
	tail := &s[len(s)-1]
	last = tail.last()
	if tail.Repeats == 0 {
		return s[:len(s)-1], last
	}
	tail.Repeats--
	return s, last
}

// push adds a span that does not continue the last.
func (s Spans) push(span Span) Spans {
	if len(s) > 0 {
		tail := &s[len(s)-1]
		stride := span.Start - tail.last().Start
		if span.Len == tail.Len && (tail.Repeats == 0 || stride == tail.Stride) {
			tail.Repeats++
			tail.Stride = stride
			return s
		}
	}
	return append(s, Stripes{Start: span.Start, Len: span.Len})
}

// IsConsecutive reports whether the indices have no gaps.
func (s Spans) IsConsecutive() bool { return len(s) == 0 || len(s) == 1 && s[0].Repeats == 0 }

// All yields the spans in order.
func (s Spans) All() iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for r := s.Reader(); r.Peek().Len > 0; r.Skip(r.Peek().Len) {
			if !yield(r.Peek()) {
				return
			}
		}
	}
}

// Below counts the indices that are less than i.
func (s Spans) Below(i int) (count int) {
	for span := range s.All() {
		count += max(0, min(span.End(), i)-span.Start)
	}
	return count
}

// Slice returns n of the indices, after the first few.
func (s Spans) Slice(skipped, n int) (slice Spans) {
	for _, stripes := range s {
		taken := min(n, stripes.size()-skipped)
		if taken > 0 {
			slice = slice.AppendSlice(stripes, skipped, taken)
			n -= taken
		}
		skipped = max(0, skipped-stripes.size())
	}
	return slice
}

// A Reader goes through a list of indices, and allocates nothing.
type Reader struct {
	unread  Span    // of the current span
	stripes Stripes // from the current span on
	rest    Spans
}

// Reader returns a reader at the first index.
func (s Spans) Reader() Reader {
	r := Reader{rest: s}
	r.Skip(0)
	return r
}

// Reader returns a reader of the span alone.
func (s Span) Reader() Reader { return Reader{unread: s} }

// Peek returns the next indices that are consecutive. At the end there are none.
func (r *Reader) Peek() Span { return r.unread }

// Skip passes the first n of the indices that Peek returns.
func (r *Reader) Skip(n int) {
	r.unread = r.unread.Skip(n)
	switch {
	case r.unread.Len > 0:
		return
	case r.stripes.Repeats > 0:
		r.stripes.Repeats--
		r.stripes.Start += r.stripes.Stride
	case len(r.rest) > 0:
		r.stripes = r.rest[0]
		r.rest = r.rest[1:]
	default:
		return
	}
	r.unread = Span{Start: r.stripes.Start, Len: r.stripes.Len}
}
