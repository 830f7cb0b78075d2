package dist

// Span is Len consecutive indices.
type Span struct{ Start, Len int }

// End returns the first index past the span.
func (s Span) End() int { return s.Start + s.Len }

// Skip returns the span without its first n indices.
func (s Span) Skip(n int) Span { return Span{Start: s.Start + n, Len: s.Len - n} }

// EvenSplit returns where the i-th of some equal parts of n indices starts. The
// first parts get the indices that are left over.
func EvenSplit(n, parts, i int) int { return n/parts*i + min(i, n%parts) }
