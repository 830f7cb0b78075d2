package dense

// Triangle is one side of a diagonal, together with that diagonal.
type Triangle uint8

// The triangles. The zero Triangle is the whole matrix.
const (
	Full Triangle = iota
	Upper
	Lower
)

// Transposed returns where the triangle lies in the transposed matrix.
func (t Triangle) Transposed() Triangle {
	return [...]Triangle{Full: Full, Upper: Lower, Lower: Upper}[t]
}

// Mask selects the elements of a matrix on one side of a diagonal. The zero Mask
// selects all.
//
//	Lower, 0    Lower, -1    Upper, 1
//	x . . .     . . . .      . x x x
//	x x . .     x . . .      . . x x
//	x x x .     x x . .      . . . x
type Mask struct {
	Triangle Triangle
	// Diagonal is j − i of the elements (i, j) at the triangle's edge.
	Diagonal int
}

// Transposed returns the mask that selects the same elements of the transposed matrix.
func (m Mask) Transposed() Mask {
	return Mask{Triangle: m.Triangle.Transposed(), Diagonal: -m.Diagonal}
}

// From returns the mask of the submatrix that starts at element (i, j).
func (m Mask) From(i, j int) Mask {
	m.Diagonal += i - j
	return m
}

// Rows returns which of the rows from, …, to−1 the mask selects in column j.
func (m Mask) Rows(j, from, to int) (first, end int) {
	edge := j - m.Diagonal
	switch m.Triangle {
	case Upper:
		return from, min(to, max(from, edge+1))
	case Lower:
		return max(from, min(to, edge)), to
	}
	return from, to
}

// SelectsAll reports whether the mask selects all of a matrix that is not empty.
func (m Mask) SelectsAll(rows, cols int) bool { return m.selects(rows-1, 0) && m.selects(0, cols-1) }

// SelectsNone reports whether the mask selects nothing of a matrix that is not empty.
func (m Mask) SelectsNone(rows, cols int) bool { return !m.selects(rows-1, 0) && !m.selects(0, cols-1) }

func (m Mask) selects(i, j int) bool {
	first, end := m.Rows(j, i, i+1)
	return first < end
}
