package pipeline

import (
	"cmp"

	"github.com/gocosma/gocosma/internal/dense"
)

// A triangleShape is all that decides the slabs of a [dense.Triangular].
type triangleShape struct {
	order, columns int // of OpB(B)
	kind           dense.Kind
	onHost         operands
}

func shapeOfTriangle(t *dense.Triangular) triangleShape {
	order, columns := t.Dims()
	return triangleShape{order: order, columns: columns, kind: t.B.Kind, onHost: operands{a: !t.A.OnDevice, b: !t.B.OnDevice}}
}

// slabs is the arrangement of a triangle. In the arena it looks like this. An operand
// that is on the device takes no room.
//
//	| A | slab | slab | slab | slab |
type slabs struct {
	triangleShape
	largestOrder int // of a triangle on the device; a larger one is split
	width        int // of a slab
}

const (
	// slabSlots lets one slab go up and one come down while two are worked on.
	slabSlots = 4
	// The first slab's upload and the last one's work and download overlap nothing,
	// which speaks for many slabs. But each is a long chain of small kernels, and a
	// narrow one leaves cores idle.
	usualSlabs    = 4
	narrowestSlab = 512
	widestSlab    = 4096
)

// cutIntoSlabs returns the best slabs that fit in some bytes. If not even the
// smallest fit, it returns those and false.
func cutIntoSlabs(shape triangleShape, config Config, budget int) (s slabs, fits bool) {
	s.triangleShape = shape
	s.largestOrder = min(shape.order, cmp.Or(config.TileM, longestSide), longestSide)
	s.width = min(shape.columns, cmp.Or(config.TileN, longestSide), longestSide)
	if shape.onHost.b {
		share := roundUp(dense.Ceil(shape.columns, usualSlabs), granule)
		s.width = min(s.width, max(share, narrowestSlab), widestSlab)
	}
	for s.bytes() > budget {
		// Splitting the triangle sends B over the bus again, so the slabs give way first.
		canNarrow := shape.onHost.b && s.width > 1
		switch {
		case canNarrow && s.width > s.largestOrder/16:
			s.width = dense.Ceil(s.width, 2)
		case s.largestOrder > 1:
			s.largestOrder = dense.Ceil(s.largestOrder, 2)
		default:
			return s, false
		}
	}
	return s, true
}

func (s slabs) slots() int { return min(slabSlots, dense.Ceil(s.columns, s.width)) }

func (s slabs) bytesOfA() int { return room(s.onHost.a, s.kind, s.largestOrder, s.largestOrder) }

// B may be stored transposed, so both of its sides get a pitch.
func (s slabs) bytesOfSlab() int { return room(s.onHost.b, s.kind, s.largestOrder, pitch(s.width)) }

func (s slabs) offsetOfSlab(slot int) int { return s.bytesOfA() + slot*s.bytesOfSlab() }

// bytes returns the size of the arena that it needs.
func (s slabs) bytes() int { return s.offsetOfSlab(s.slots()) }
