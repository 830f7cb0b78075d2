package partition

// Rule says how a dimension is divided into parts. The zero Rule makes them
// equal and contiguous.
type Rule struct {
	follows bool
	side    Side
}

// Following returns the rule by which the parts follow the coordinates of one side,
// so that few ranks own each. With 8 coordinates, each of 8 parts is one of them,
// each of 4 parts is two, and each of 16 parts is half of one.
func Following(side Side) Rule { return Rule{follows: true, side: side} }

// CanFollow reports whether a side is cyclic, and following it leaves no part empty.
func (d Dimension) CanFollow(side Side, parts int) bool {
	_, isCyclic := d[side].Axis.Cycle()
	coords := d[side].Coords()
	for _, coord := range coords {
		if d[side].Local(coord).Len*len(coords) < 2*parts {
			return false
		}
	}
	return isCyclic
}

// regroup turns the segments of each coordinate into those of each part.
func regroup(byCoord [][]segment, parts int) [][]segment {
	coords := len(byCoord)
	if coords == parts {
		return byCoord
	}
	// Laid end to end, a coordinate is parts units long, and a part coords units.
	byPart := make([][]segment, parts)
	for coord, segments := range byCoord {
		size := length(segments)
		start := coord * parts
		taken := 0
		for part := start / coords; taken < size; part++ {
			units := min(parts, (part+1)*coords-start)
			end := size/parts*units + size%parts*units/parts
			byPart[part], segments = move(byPart[part], segments, end-taken)
			taken = end
		}
	}
	return byPart
}

func length(segments []segment) (indices int) {
	for _, s := range segments {
		indices += s.len
	}
	return indices
}

// move appends the first n indices of one list of segments to another.
func move(to, from []segment, n int) (longer, rest []segment) {
	for n > 0 {
		head := from[0].head(min(from[0].len, n))
		to = append(to, head)
		n -= head.len
		from[0] = from[0].skip(head.len)
		if from[0].len == 0 {
			from = from[1:]
		}
	}
	return to, from
}
