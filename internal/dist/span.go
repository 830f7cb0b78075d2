package dist

// Span is Len consecutive indices.
type Span struct{ Start, Len int }

// End returns the first index past the span.
func (s Span) End() int { return s.Start + s.Len }

// Skip returns the span without its first n indices.
func (s Span) Skip(n int) Span { return Span{Start: s.Start + n, Len: s.Len - n} }

// Spans is a list of indices.
type Spans []Span

// Append adds n indices from start, to the last span if they continue it.
func (s Spans) Append(start, n int) Spans {
	last := len(s) - 1
	if last >= 0 && s[last].End() == start {
		s[last].Len += n
		return s
	}
	return append(s, Span{Start: start, Len: n})
}

// Below counts the indices that are less than i.
func (s Spans) Below(i int) (count int) {
	for _, span := range s {
		count += max(0, min(span.End(), i)-span.Start)
	}
	return count
}

// Slice returns n of the indices, after the first few.
func (s Spans) Slice(skipped, n int) (slice Spans) {
	for _, span := range s {
		taken := min(n, span.Len-skipped)
		if taken > 0 {
			slice = append(slice, Span{Start: span.Start + skipped, Len: taken})
			n -= taken
		}
		skipped = max(0, skipped-span.Len)
	}
	return slice
}

// EvenSplit returns where the i-th of some equal parts of n indices starts. The
// first parts get the indices that are left over.
func EvenSplit(n, parts, i int) int { return n/parts*i + min(i, n%parts) }
