package partition

// Bytes in an index set.
const (
	perPiece   = 500 // for indices that start a subset on both sides
	perSegment = 200 // for those that mostly join one
)

// PlanningBytes estimates the memory that [New] takes for the blocks that it walks,
// in up to so many parts of one step each. With one part it holds for [Overlaps] too.
func (d Dimension) PlanningBytes(parts int) int64 {
	if d.isAligned() {
		cycle, _ := d[First].Axis.Cycle()
		return perPiece * int64(min(parts*cycle.Coords, d[First].Len/cycle.Block))
	}
	walked := int64(d.cyclicBlocks())
	period := d.foldingPeriod()
	if period > 0 {
		// About once for each part and coordinate, a period is walked, and what is left after the last.
		periods := int64(2 * (parts + d[First].Axis.Coords + d[Second].Axis.Coords))
		perPeriod := 1 + walked/int64(d[First].Len/period)
		walked = min(walked, periods*perPeriod)
	}
	return perSegment * walked
}

// StepBytes estimates what the steps of a cut add to [Dimension.PlanningBytes]. It
// walks the dimension, and so takes up to that much memory itself.
func (d Dimension) StepBytes(cut Cut) int64 {
	if cut.Steps == 1 {
		return 0
	}
	var pieces int64
	for _, segments := range d.segments(cut.Rule, cut.Parts) {
		pieces += cut.Dealing.splits(segments, cut.Steps)
	}
	return perPiece * pieces
}

// splits counts how often dealing a part may cut one of its segments in two.
func (d Dealing) splits(segments []segment, steps int) (count int64) {
	if d == InShares {
		for _, q := range newQuotas(segments, steps) {
			count += int64(min(steps, q.total) - 1)
		}
		return count
	}
	if d == Scattered {
		for _, s := range segments {
			count += int64(chunksOf(s, steps) - 1)
		}
	}
	return count + int64(steps-1)
}
