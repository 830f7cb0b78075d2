package engine

// Len returns the number of instructions.
func (s *Schedule) Len() int { return len(s.ops) }

// LargestRound returns the bytes of the largest round of each operand, added up.
func (s *Schedule) LargestRound() (bytes int) {
	byTag, most := map[int]int{}, [operands]int{}
	for _, o := range s.ops {
		if m, ok := o.(*messageOp); ok && m.send && m.count > 0 {
			byTag[m.tag] += m.count * s.kind.Size()
			x := (m.area - buffersOf) % operands
			most[x] = max(most[x], byTag[m.tag])
		}
	}
	return most[opA] + most[opB] + most[opC]
}
