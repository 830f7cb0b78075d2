package tiling

// A GPU that is fed from the host idles at both ends of a walk: until its first panels
// are packed, and while its last tile is downloaded and copied out. This file shortens
// the ends.

const (
	// mostRanges leaves a sixteenth of the copying exposed.
	mostRanges = 16
	// A range must be worth its tokens and wake-ups, and so must each owner's piece of it.
	leastRangeBytes = 8 << 20
	leastPieceBytes = 256 << 10
	// narrowestRange is the fewest columns that a GPU hands back at once.
	narrowestRange = 128
)

// Ranges returns the [Walk.Ranges] for a GPU whose tiles go to the host, or 0 if none pay.
func (b Brick) Ranges(w Walk) int {
	if w.Strips > 1 || !b.buffersTiles(w.Steps) {
		return 0
	}
	tile := b.Size.Over(w.Steps)
	bytes := float64(tile.M) * float64(tile.N) * float64(b.ElementSize)
	least := max(leastRangeBytes, leastPieceBytes*b.Peers.OfTile)
	ranges := min(int(min(bytes/least, mostRanges)), tile.N/narrowestRange)
	if ranges < 2 {
		return 0
	}
	return ranges
}
