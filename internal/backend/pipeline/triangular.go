package pipeline

import (
	"errors"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// largestLeaf is the largest triangle that cuBLAS is given. The rest of the work is GEMM.
const largestLeaf = 512

// ReserveTriangular implements [backend.Backend].
func (b *Backend) ReserveTriangular(t *dense.Triangular) error {
	if t.B.Empty() {
		return nil
	}
	for i := range b.slabStreams() {
		err := b.device.Prepare(computeStream(i))
		if err != nil {
			return err
		}
	}
	shape := shapeOfTriangle(t)
	got, err := b.makeRoomForSlabs(shape)
	if err != nil {
		return err
	}
	wanted, _ := cutIntoSlabs(shape, b.config, b.config.memoryLimit())
	err = b.promise(got.bytes(), got != wanted)
	if err != nil || !b.halves(got) {
		return err
	}
	// The first product between two halves is the largest.
	return b.Reserve(&backend.Term{Gemm: sizesBetweenHalves(*t), First: true, Last: true})
}

// sizesBetweenHalves returns the product between the halves of t, without addresses.
func sizesBetweenHalves(t dense.Triangular) dense.Gemm {
	order, columns := t.Dims()
	half := dense.Ceil(order, 2)
	a := dense.View{Rows: half, Cols: half, Kind: t.B.Kind, OnDevice: t.A.OnDevice}
	b := dense.View{Kind: t.B.Kind, OnDevice: t.B.OnDevice}
	b.Rows, b.Cols = dense.Orient(t.OpB, half, columns)
	if t.OpB.Transposes() {
		return dense.Gemm{A: b, B: a, C: b}
	}
	return dense.Gemm{A: a, B: b, C: b}
}

func (b *Backend) slabStreams() int { return min(b.config.streams(), slabSlots) }

func (b *Backend) makeRoomForSlabs(shape triangleShape) (slabs, error) {
	s, isKnown := b.slabs.Get(shape)
	if isKnown && s.bytes() <= b.arena.size {
		return s, nil
	}
	err := b.growArena(func(budget int) (bytes int, fits bool) {
		s, fits = cutIntoSlabs(shape, b.config, budget)
		return s.bytes(), fits
	})
	if err != nil {
		return slabs{}, err
	}
	b.slabs.Add(shape, s)
	return s, nil
}

// ApplyTriangular implements [backend.Backend].
func (b *Backend) ApplyTriangular(t *dense.Triangular) error {
	switch {
	case t.B.Empty():
		return nil
	case t.Alpha == 0 && t.B.OnDevice:
		return b.addNow(device.Sum{Dst: t.B})
	case t.Alpha == 0:
		t.B.Clear()
		return nil
	}
	plain, conjugatesB := t.ForBLAS()
	return b.applyInHalves(plain, conjugatesB)
}

// halves reports whether a triangle is to be halved: if it does not fit on the device, or
// so that the product between its halves is emulated. With an operand on the host, that
// would lose more on the bus than it gained.
func (b *Backend) halves(s slabs) bool {
	between := dense.MNK{M: s.order / 2, N: s.columns, K: s.order / 2}
	emulates := b.config.Emulation && s.onHost == operands{} && Speedup(between, s.kind, b.device.Info()) > 1
	return s.largestOrder < s.order || emulates
}

// applyInHalves halves a triangle for as long as that is called for.
func (b *Backend) applyInHalves(t dense.Triangular, conjugatesB bool) error {
	s, err := b.makeRoomForSlabs(shapeOfTriangle(&t))
	switch {
	case err != nil:
		return err
	case !b.halves(s):
		return b.applyInSlabs(t, s, conjugatesB)
	case conjugatesB:
		// The product between the halves needs the conjugate too.
		return errors.Join(b.conjugateNow(t.B), b.applyInHalves(t, false), b.conjugateNow(t.B))
	}
	first, between, last := t.Split(s.order / 2)
	err = b.applyInHalves(first, false)
	if err != nil {
		return err
	}
	err = b.Accumulate(&backend.Term{Gemm: between, First: true, Last: true})
	if err != nil {
		return err
	}
	return b.applyInHalves(last, false)
}

func conjugation(v dense.View) device.Sum {
	return device.Sum{Dst: v, Src: v, Op: dense.Conj, Alpha: 1}
}

func (b *Backend) conjugateNow(v dense.View) error {
	if v.OnDevice {
		return b.addNow(conjugation(v))
	}
	v.Conjugate()
	return nil
}

func (b *Backend) addNow(sum device.Sum) error {
	return errors.Join(b.device.Add(device.FirstCompute, sum), b.device.Sync(device.FirstCompute))
}

// applyInSlabs uploads A, and passes B through the device. To the queues, a slab is
// what a box's C is: it goes up, is worked on in place, and comes down.
func (b *Backend) applyInSlabs(t dense.Triangular, s slabs, conjugatesB bool) error {
	b.tile = tile{streams: b.slabStreams(), pageable: operands{a: b.isPageable(t.A), c: b.isPageable(t.B)}}
	b.tile.pageable.c = b.tile.pageable.c && !b.borrow(t.B) // A is not, as only half of it goes up
	if b.config.Emulation {
		triangular.count(&b.tally, part{m: s.order, n: s.columns, k: s.order + 1}.multiplyAdds()/2)
	}
	if s.onHost.a {
		t.A = b.uploadTriangle(t)
	}
	for i := 0; i*s.width < s.columns && b.failure.Err() == nil; i++ {
		given := t.Columns(i*s.width, min(s.width, s.columns-i*s.width))
		slab := given
		slot := i % s.slots()
		stream := computeStream(i % b.tile.streams)
		if s.onHost.b {
			if i >= s.slots() {
				b.awaitOutputSlot(slot, s.slots())
			}
			slab.B = b.arena.array(s.offsetOfSlab(slot), given.B)
			b.failure.Note(b.upload(slab.B, given.B, b.tile.pageable.c))
		}
		b.after(device.Uploads, uploaded, stream)
		if conjugatesB {
			b.failure.Note(b.device.Add(stream, conjugation(slab.B)))
		}
		b.queueTriangle(stream, slab)
		if conjugatesB {
			b.failure.Note(b.device.Add(stream, conjugation(slab.B)))
		}
		if s.onHost.b {
			b.download(stream, given.B, slab.B)
			b.markOutputSlot(slot)
		}
	}
	b.failure.Note(b.settle())
	b.failure.Note(b.endLoans())
	return b.failure.Take()
}

// uploadTriangle uploads a staircase that covers the triangle, and returns A on the device.
// What a step takes along from beyond the diagonal is never used.
func (b *Backend) uploadTriangle(t dense.Triangular) dense.View {
	const step = 256 // columns
	order := t.A.Rows
	onDevice := b.arena.array(0, t.A)
	for j := 0; j < order; j += step {
		cols := min(step, order-j)
		top, rows := j, order-j
		if t.Triangle == dense.Upper {
			top, rows = 0, j+cols
		}
		b.failure.Note(b.upload(onDevice.Sub(top, j, rows, cols), t.A.Sub(top, j, rows, cols), b.tile.pageable.a))
	}
	return onDevice
}

// queueTriangle queues the work on operands that are both on the device.
func (b *Backend) queueTriangle(stream device.Stream, t dense.Triangular) {
	if t.A.Rows <= largestLeaf {
		b.failure.Note(b.device.Triangular(stream, t))
		return
	}
	first, between, last := t.Split(roundUp(t.A.Rows/2, granule))
	b.queueTriangle(stream, first)
	b.failure.Note(b.device.Gemm(stream, between))
	b.queueTriangle(stream, last)
}
