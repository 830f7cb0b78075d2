// Package tiling chooses the sequential steps of a brick: how many tiles of C
// and panels of k a rank walks, so that messages overlap the arithmetic and
// the buffers fit in memory.
package tiling

import (
	"math"

	"github.com/gocosma/gocosma/internal/dense"
)

// Brick is the part of a product that one rank computes.
type Brick struct {
	Size        dense.MNK
	ElementSize int
	// MovesA, MovesB and MovesC are set for operands that are not read or
	// written in place, and so need buffers.
	MovesA, MovesB, MovesC bool
	// DealsM and DealsN are set where several ranks own the brick's rows or
	// columns. Tiles then draw on all of them, and are no longer in place.
	DealsM, DealsN bool
	// Width is the least panel width at which the back end runs at full speed.
	Width int
}

// Panel widths, as measured on OpenBLAS and cuBLAS.
const (
	CPUWidth = 512
	GPUWidth = 2048
)

const (
	pipelineRounds = 16       // the first panel's transfer is not hidden, so aim for this many
	panelBytes     = 32 << 20 // but no larger panels than this, where Width allows
	thinPanel      = 128      // under a cap, narrow panels to this before splitting C
	maxRounds      = 4096     // bounds the size of a schedule
)

// Buffers estimates the bytes of the buffers that the steps need.
func (b Brick) Buffers(steps dense.MNK) float64 {
	panels, tiles := b.buffers(steps)
	return panels + tiles
}

// buffers counts two panels and one being staged for each input, and for C the
// tile, the parts that arrive from other ranks, and the next tile if any.
func (b Brick) buffers(steps dense.MNK) (panels, tiles float64) {
	t := b.Size.Over(steps)
	m, n, k := float64(t.M), float64(t.N), float64(t.K)
	dealtM, dealtN := b.DealsM && steps.M > 1, b.DealsN && steps.N > 1
	copies := float64(min(steps.Volume(), 2) + 1)
	if b.MovesA || dealtM {
		panels += copies * m * k
	}
	if b.MovesB || dealtN {
		panels += copies * k * n
	}
	if b.MovesC || dealtM || dealtN {
		tiles = float64(min(steps.M*steps.N, 2)+1) * m * n
	}
	return panels * float64(b.ElementSize), tiles * float64(b.ElementSize)
}

// Fit returns multiples of the given steps whose buffers fit the budget, or
// failing that the steps with the smallest buffers.
func (b Brick) Fit(steps dense.MNK, budget float64) dense.MNK {
	if steps.K == 1 && (b.MovesA || b.MovesB) {
		t := b.Size.Over(steps)
		width := max(b.Width, min(t.K/pipelineRounds, panelBytes/b.ElementSize/max(t.M+t.N, 1)))
		steps.K = max(1, min(t.K/width, maxRounds/steps.Volume()))
	}
	best, least := steps, math.Inf(1)
	for ok := true; ok; steps, ok = b.refine(steps) {
		if need := b.Buffers(steps); need <= budget {
			return steps
		} else if need < least {
			best, least = steps, need
		}
	}
	return best
}

// refine doubles one count. Narrower panels cost no extra words, so they come
// first; more tiles fetch an input again, so the longer side is halved.
func (b Brick) refine(steps dense.MNK) (dense.MNK, bool) {
	t := b.Size.Over(steps)
	panels, tiles := b.buffers(steps)
	switch {
	case 2*steps.Volume() > maxRounds:
		return steps, false
	case panels > tiles && t.K > min(thinPanel, max(t.M, t.N)/4) && 2*steps.K <= b.Size.K:
		steps.K *= 2
	case t.N >= t.M && 2*steps.N <= b.Size.N:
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
