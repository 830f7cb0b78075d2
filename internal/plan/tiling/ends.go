package tiling

import "github.com/gocosma/gocosma/internal/plan/cost"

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

// Deepen returns a walk whose last term is deep enough to hide C's download, if that
// pays and fits the budget. It joins the last panels or doubles them all. Panels that
// emulation has widened may also be halved, for as long as it still gains. The walk must have one tile, and no messages.
func (b Brick) Deepen(w Walk, budget float64, feed cost.Feed) Walk {
	const (
		mostJoined     = 3
		worthItsMemory = 0.97
	)
	best := w
	least := feed.Time(w.Steps.K, 0)
	most := w.Steps.K
	isWidened := b.Width > feed.Thinnest() && (b.MovesA || b.MovesB)
	for isWidened && 2*most <= min(b.Size.K/feed.Thinnest(), MaxRounds) {
		most *= 2
	}
	for even := most; even >= 1; even /= 2 {
		for joined := 0; joined <= min(mostJoined, max(0, even-2)); joined++ {
			deeper := w
			deeper.Steps.K = even - joined
			deeper.Joined = joined
			time := feed.Time(deeper.Steps.K, joined)
			if time < worthItsMemory*least && b.Memory(deeper) <= budget {
				best = deeper
				least = time
			}
		}
	}
	return best
}
