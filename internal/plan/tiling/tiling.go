// Package tiling chooses how a worker walks its brick: in how many tiles of C and
// panels of k, and in which order, so that messages overlap the arithmetic and the
// buffers fit in memory.
package tiling

import (
	"math"

	"github.com/gocosma/gocosma/internal/dense"
)

// Brick is the part of a product that one worker computes.
type Brick struct {
	Size        dense.MNK
	ElementSize int
	// MovesA, MovesB and MovesC are set for operands that are not read or
	// written in place, and so need buffers.
	MovesA, MovesB, MovesC bool
	// MixedM and MixedN are set if several ranks own the brick's rows, or its
	// columns. Each tile takes some from all of them, so that splitting that
	// dimension makes the operands which have it need buffers.
	MixedM, MixedN bool
	// Width is the least panel width at which the back end runs at full speed.
	Width int
	Peers Peers
}

// Peers is about how many ranks a worker deals with for the panels of a round, and for a tile.
type Peers struct{ OfRound, OfTile float64 }

const (
	pipelineRounds = 16       // the first panel's transfer is not hidden, so aim for this many
	panelBytes     = 32 << 20 // but no larger panels than this, where Width allows
	thinPanel      = 128      // under a cap, narrow panels to this before splitting C
)

// MaxRounds bounds the size of a schedule.
const MaxRounds = 4096

// Buffers estimates the bytes of the buffers that the steps need.
func (b Brick) Buffers(steps dense.MNK) float64 {
	panels, tiles := b.buffers(steps)
	return panels + tiles
}

// UncountedSchedule is the bytes of a schedule that count against no limit.
const UncountedSchedule = 1 << 20

// Memory estimates the bytes that a walk needs: buffers, which shrink with more
// steps, and a schedule, which grows.
func (b Brick) Memory(w Walk) float64 {
	// These are the bytes that compiled schedules have.
	const (
		perRound     = 450
		perPanelPeer = 150
		perTilePeer  = 260
	)
	panelPeers := b.Peers.OfRound
	if w.WholeBlocks {
		panelPeers = min(panelPeers/2, peersOfBlocks)
	}
	rounds, tiles := float64(w.Steps.Volume()), float64(w.Steps.M*w.Steps.N)
	schedule := rounds*(perRound+perPanelPeer*panelPeers) + tiles*perTilePeer*b.Peers.OfTile
	panelBuffers, tileBuffers := b.buffers(w.Even().Steps)
	panelBuffers *= float64(1 + w.Joined) // each has room for the deepest
	return panelBuffers + tileBuffers + max(0, schedule-UncountedSchedule)
}

// peersOfBlocks is about how many ranks own the panels of a round, in whole blocks.
const peersOfBlocks = 2

// buffers counts two panels and one being packed for each input, and for C the
// tile, the parts that arrive from other ranks, and the next tile if any.
func (b Brick) buffers(steps dense.MNK) (panels, tiles float64) {
	round := b.Size.Over(steps)
	m, n, k := float64(round.M), float64(round.N), float64(round.K)
	mixesRows := b.MixedM && steps.M > 1
	mixesCols := b.MixedN && steps.N > 1
	panelCopies := float64(min(steps.Volume(), 2) + 1)
	tileCopies := float64(min(steps.M*steps.N, 2) + 1)
	if b.MovesA || mixesRows {
		panels += panelCopies * m * k
	}
	if b.MovesB || mixesCols {
		panels += panelCopies * k * n
	}
	if b.buffersTiles(steps) {
		tiles = tileCopies * m * n
	}
	return panels * float64(b.ElementSize), tiles * float64(b.ElementSize)
}

// buffersTiles reports whether C is computed in buffers, in some steps.
func (b Brick) buffersTiles(steps dense.MNK) bool {
	return b.MovesC || b.MixedM && steps.M > 1 || b.MixedN && steps.N > 1
}

// Fit returns multiples of the given steps whose memory fits the budget, or
// failing that the steps that need least.
func (b Brick) Fit(steps dense.MNK, budget float64) dense.MNK {
	if steps.K == 1 && (b.MovesA || b.MovesB) {
		steps.K = b.panelsForOverlap(steps)
	}
	return b.Smaller(Walk{Steps: steps}, budget).Steps
}

// Smaller adds steps to a walk until its memory fits the budget, or failing that is least.
// Very thin panels are slow, so they are the last resort.
func (b Brick) Smaller(start Walk, budget float64) Walk {
	if b.Memory(start) > budget {
		start = start.Even()
	}
	best := start
	least := math.Inf(1)
	try := func(w Walk) {
		need := b.Memory(w)
		if need < least {
			best = w
			least = need
		}
	}
	for w, more := start, true; more && least > budget; w.Steps, more = b.refine(w.Steps) {
		try(w)
	}
	for w := start; least > budget && w.Steps.K <= b.Size.K && w.Steps.Volume() <= MaxRounds; w.Steps.K *= 2 {
		try(w)
	}
	if best.Steps.M*best.Steps.N > 1 {
		best.Strips = 0
	}
	return best
}

// panelsForOverlap returns into how many panels k is best cut, if memory allows.
func (b Brick) panelsForOverlap(steps dense.MNK) int {
	round := b.Size.Over(steps)
	widest := panelBytes / b.ElementSize / max(round.M+round.N, 1)
	width := max(b.Width, min(round.K/pipelineRounds, widest))
	return max(1, min(round.K/width, MaxRounds/steps.Volume()))
}

// refine doubles one count, if it can. Narrower panels cost no extra words, so
// they come first; more tiles fetch an input again, so the longer side is halved.
func (b Brick) refine(steps dense.MNK) (finer dense.MNK, ok bool) {
	round := b.Size.Over(steps)
	panels, tiles := b.buffers(steps)
	isWide := round.K > min(thinPanel, max(round.M, round.N)/4)
	switch {
	case 2*steps.Volume() > MaxRounds:
		return steps, false
	case panels > tiles && isWide && 2*steps.K <= b.Size.K:
		steps.K *= 2
	case round.N >= round.M && 2*steps.N <= b.Size.N:
		steps.N *= 2
	case 2*steps.M <= b.Size.M:
		steps.M *= 2
	case 2*steps.K <= b.Size.K:
		steps.K *= 2
	default:
		return steps, false
	}
	return steps, true
}
