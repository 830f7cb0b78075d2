package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/mem"
)

// A shape is what decides how a tile's panels are laid out on the device.
type shape struct {
	size                dense.MNK // of the first panel
	kind                dense.Kind
	hostA, hostB, hostC bool
	threeM, singlePanel bool
}

// A plan cuts a panel into boxes that fit on the device. Successive boxes take
// turns in a few slots, so that one is uploaded while another is multiplied.
type plan struct {
	shape
	box             dense.MNK
	inputs, outputs int // slots for A and B, and for C
}

const (
	alignment = 512
	// largestBox keeps sizes within the 32-bit integers of cuBLAS.
	largestBox = 1 << 30
)

func (p *plan) bytes(present bool, rows, cols int) int {
	if !present {
		return 0
	}
	return dense.Ceil(pitch(rows)*cols*p.kind.Size(), alignment) * alignment
}

// pitch returns the stride of an array on the device. Long columns get an even
// one, which the fastest kernels need.
func pitch(rows int) int {
	if rows%2 == 0 || rows < 1024 {
		return rows
	}
	return rows + 1
}

// An input may be stored either way round.
func (p *plan) aBytes() int { return p.bytes(p.hostA, p.box.M, pitch(p.box.K)) }
func (p *plan) bBytes() int { return p.bytes(p.hostB, p.box.K, pitch(p.box.N)) }
func (p *plan) cBytes() int { return p.bytes(p.hostC, p.box.M, p.box.N) }

// The arena holds the slots of C, then those of A and B, then the 3M scratch.
func (p *plan) inputsAt() int  { return p.outputs * p.cBytes() }
func (p *plan) scratchAt() int { return p.inputsAt() + p.inputs*(p.aBytes()+p.bBytes()) }

func (p *plan) total() int {
	if !p.threeM {
		return p.scratchAt()
	}
	return p.scratchAt() + scratchFor(p.box, p.kind).total
}

// keepsC reports whether the whole tile stays on the device between panels.
func (p *plan) keepsC() bool { return !p.hostC || p.box.M == p.size.M && p.box.N == p.size.N }

// fit returns the plan with the largest boxes that fit in some bytes.
func (b *Backend) fit(s shape, budget int) (plan, bool) {
	limit := func(n, most int) int { return min(n, cmp.Or(most, largestBox), largestBox) }
	p := plan{shape: s, box: dense.MNK{
		M: limit(s.size.M, b.config.TileM), N: limit(s.size.N, b.config.TileN), K: limit(s.size.K, b.config.TileK),
	}}
	for {
		boxes, slots := s.size.Over(p.box), cmp.Or(b.config.Streams, 2)
		p.inputs, p.outputs = min(slots, boxes.Volume()), min(slots, boxes.M*boxes.N)
		if !s.singlePanel {
			p.inputs = slots
		}
		// A shallower box costs nothing until it gets thin, while a smaller tile
		// of C means that an input is uploaded again.
		side, longest := &p.box.N, max(p.box.M, p.box.N)
		switch {
		case p.total() <= budget:
			return p, true
		case p.box.K > 1 && p.box.K > longest/8:
			side = &p.box.K
		case longest == 1:
			return p, false
		case p.box.M > p.box.N:
			side = &p.box.M
		}
		*side = dense.Ceil(*side, 2)
	}
}

// arena is the back end's device memory. It only grows.
type arena struct {
	ptr  unsafe.Pointer
	size int
}

// reserve plans a shape and makes room for it. If the device has less room than
// it claimed, because other processes use it too, the boxes shrink.
func (b *Backend) reserve(s shape) (plan, error) {
	if p, ok := b.plans.Get(s); ok && p.total() <= b.arena.size {
		return p, nil
	}
	budget := int(cmp.Or(b.config.Memory, math.MaxInt64))
	p, ok := b.fit(s, budget)
	if p.total() > b.arena.size {
		free, err := b.device.FreeBytes()
		if err != nil {
			return p, err
		}
		budget = min(budget, b.arena.size+free/10*9/max(1, b.config.Sharers)) // the rest is for cuBLAS
		p, ok = b.fit(s, budget)
	}
	for ok && p.total() > b.arena.size {
		if err := b.freeArena(); err != nil {
			return p, err
		}
		ptr, err := b.device.Alloc(p.total())
		if err == nil {
			b.arena = arena{ptr, p.total()}
		} else if budget = p.total() / 2; errors.Is(err, device.ErrOutOfMemory) {
			p, ok = b.fit(s, budget)
		} else {
			return p, err
		}
	}
	if !ok {
		return p, fmt.Errorf("%w: the smallest tiles need %s, and %s is available",
			device.ErrOutOfMemory, mem.Format(int64(p.total())), mem.Format(int64(budget)))
	}
	b.plans.Add(s, p)
	return p, nil
}

func (b *Backend) freeArena() error {
	err := b.settle()
	if b.arena.size > 0 {
		err = errors.Join(err, b.device.Free(b.arena.ptr))
	}
	b.arena = arena{}
	return err
}

// inArena returns a device array shaped like v, at an offset in the arena.
func (b *Backend) inArena(offset int, v dense.View) dense.View {
	v.Ptr, v.Stride, v.OnDevice = unsafe.Add(b.arena.ptr, offset), pitch(v.Rows), true
	return v
}
