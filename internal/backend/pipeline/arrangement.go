package pipeline

import (
	"cmp"

	"github.com/gocosma/gocosma/internal/dense"
)

// operands holds one fact about each of A, B and C.
type operands struct{ a, b, c bool }

// A shape is all that decides the boxes and slots of a tile.
type shape struct {
	size       dense.MNK // of the first term
	wholeDepth int       // of the product
	kind       dense.Kind
	arithmetic arithmetic
	onHost     operands
	singleTerm bool
}

func (s *shape) demands() demands { return s.arithmetic.demands(s.wholeDepth) }

// streams returns how many multiply.
func (s *shape) streams(config Config) int {
	if s.demands().oneStream {
		return 1
	}
	return config.streams()
}

// An arrangement is the boxes and slots of a tile. In the arena it looks like this,
// with two slots of each sort. An operand that is on the device takes no room.
//
//	| C | C | A B | A B | scratch |
type arrangement struct {
	shape
	box                     dense.MNK // the largest
	inputSlots, outputSlots int       // for A and B, and for C
	refusal                 refusal   // why its arithmetic is native
}

const (
	// alignment is that of every array in the arena, in bytes.
	alignment = 512
	// longestSide keeps a box within the 32-bit integers of cuBLAS.
	longestSide = 1 << 30
)

// arrange returns the arrangement with the largest boxes that fit in some bytes.
// If not even the smallest fit, it returns those and false.
func arrange(s shape, config Config, budget int) (a arrangement, fits bool) {
	a.shape = s
	a.box = dense.MNK{
		M: min(s.size.M, cmp.Or(config.TileM, longestSide), longestSide),
		N: min(s.size.N, cmp.Or(config.TileN, longestSide), longestSide),
		K: min(s.size.K, cmp.Or(config.TileK, longestSide), longestSide),
	}
	demands := s.demands()
	for {
		a.countSlots(config.streams())
		isShortEnough := max(a.box.M, a.box.N, a.box.K) <= cmp.Or(demands.longestSide, longestSide)
		if isShortEnough && a.bytes() <= budget {
			return a, true
		}
		if a.box == (dense.MNK{M: 1, N: 1, K: 1}) {
			return a, false
		}
		a.box = halve(a.box, demands)
	}
}

// halve halves one side of a box. A shallower box costs nothing until it gets
// thin, while fewer rows or columns mean that an input is uploaded again. But an
// arithmetic that needs depth is best served by cubes.
func halve(box dense.MNK, demands demands) dense.MNK {
	thin := max(box.M, box.N) / 8
	if demands.shallowest > 0 {
		thin = max(box.M, box.N) - 1
	}
	switch {
	case box.K > 1 && box.K > thin:
		box.K = dense.Ceil(box.K, 2)
	case box.M > box.N:
		box.M = dense.Ceil(box.M, 2)
	default:
		box.N = dense.Ceil(box.N, 2)
	}
	return box
}

// countSlots takes no more slots than there will be boxes to fill.
func (a *arrangement) countSlots(most int) {
	boxes := a.size.Over(a.box)
	a.outputSlots = min(most, boxes.M*boxes.N)
	a.inputSlots = most
	if a.singleTerm {
		a.inputSlots = min(most, boxes.Volume())
	}
}

// keepsC reports whether the whole tile stays on the device between terms.
func (a *arrangement) keepsC() bool {
	return !a.onHost.c || a.box.M == a.size.M && a.box.N == a.size.N
}

// pitch returns the stride of an array on the device. Long columns get an even
// one, which the fastest kernels need.
func pitch(rows int) int {
	if rows%2 == 0 || rows < 1024 {
		return rows
	}
	return rows + 1
}

// A and B may be stored transposed, so both of their sides get a pitch.
func (a *arrangement) bytesOfA() int { return room(a.onHost.a, a.kind, a.box.M, pitch(a.box.K)) }
func (a *arrangement) bytesOfB() int { return room(a.onHost.b, a.kind, a.box.K, pitch(a.box.N)) }
func (a *arrangement) bytesOfC() int { return room(a.onHost.c, a.kind, a.box.M, a.box.N) }

func (a *arrangement) offsetOfC(slot int) int { return slot * a.bytesOfC() }

func (a *arrangement) offsetOfA(slot int) int {
	return a.offsetOfC(a.outputSlots) + slot*(a.bytesOfA()+a.bytesOfB())
}

func (a *arrangement) offsetOfB(slot int) int { return a.offsetOfA(slot) + a.bytesOfA() }

func (a *arrangement) offsetOfScratch() int { return a.offsetOfA(a.inputSlots) }

// bytes returns the size of the arena that it needs.
func (a *arrangement) bytes() int { return a.offsetOfScratch() + a.arithmetic.scratchBytes(a.box) }
