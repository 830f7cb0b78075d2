package pipeline

import (
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// A box is a part of a term, on its way through the device.
type box struct {
	place    part       // in the term
	given    dense.Gemm // on the caller's arrays
	onDevice dense.Gemm // the same, with slots in place of the arrays of the host
	// Boxes with the same rows and columns share a slot of C. The first of them
	// opens it, and the last closes it.
	opensC, closesC bool
}

// computeStream returns the i-th of the streams that multiply.
func computeStream(i int) device.Stream { return device.FirstCompute + device.Stream(i) }

// queueBox queues all the work of a box, in the next slots.
func (b *Backend) queueBox(x *box) {
	a := &b.tile.arrangement
	input := b.tile.inputs % a.inputSlots
	output := b.tile.outputs % a.outputSlots

	// Wait for the boxes that had these slots before.
	if b.tile.inputs >= a.inputSlots {
		b.failure.Note(b.device.Await(device.Uploads, inputFree(input)))
	}
	if x.opensC && a.onHost.c && b.tile.outputs >= a.outputSlots {
		b.awaitOutputSlot(output, a.outputSlots)
	}

	x.onDevice = x.given
	if a.onHost.a {
		x.onDevice.A = b.arena.array(a.offsetOfA(input), x.given.A)
	}
	if a.onHost.b {
		x.onDevice.B = b.arena.array(a.offsetOfB(input), x.given.B)
	}
	if a.onHost.c {
		x.onDevice.C = b.arena.array(a.offsetOfC(output), x.given.C)
	}
	a.arithmetic.beginBox(workroom{scratch: b.scratch(), largest: a.box, wholeDepth: a.wholeDepth})
	b.queueCommands(x, b.commandsFor(x))

	// Mark when the slots will be free.
	b.failure.Note(b.device.Record(inputFree(input), device.FirstCompute))
	b.tile.inputs++
	if x.closesC {
		b.markOutputSlot(output)
		b.tile.outputs++
	}
}

// scratch returns the arithmetic's part of the arena, or nil if it needs none.
func (b *Backend) scratch() unsafe.Pointer {
	a := &b.tile.arrangement
	if a.arithmetic.scratchBytes(a.box) == 0 {
		return nil
	}
	return unsafe.Add(b.arena.ptr, a.offsetOfScratch())
}

// markOutputSlot follows the last download from a slot of C.
func (b *Backend) markOutputSlot(slot int) {
	if b.tile.pageable.c {
		b.drainer.mark()
		return
	}
	b.failure.Note(b.device.Record(outputFree(slot), device.Downloads))
}

// awaitOutputSlot keeps new work out of a slot of C until that mark is reached.
func (b *Backend) awaitOutputSlot(slot, slots int) {
	if b.tile.pageable.c {
		otherSlots := slots - 1
		b.failure.Note(b.drainer.awaitMarks(otherSlots))
		return
	}
	b.failure.Note(b.device.Await(device.Uploads, outputFree(slot)))
	b.failure.Note(b.device.Await(device.FirstCompute, outputFree(slot)))
}

// commandsFor returns the commands of the best recipe for a box.
func (b *Backend) commandsFor(x *box) []command {
	a := &b.tile.arrangement
	spec := boxSpec{
		size:       x.place.size(),
		kind:       a.kind,
		arithmetic: a.arithmetic,
		shallowest: a.demands().shallowest,
		opA:        x.given.OpA,
		opB:        x.given.OpB,
		uploads:    operands{a: a.onHost.a, b: a.onHost.b, c: a.onHost.c && x.opensC && x.given.Beta != 0},
		downloadsC: a.onHost.c && x.closesC,
		pinsC:      x.closesC && !b.tile.toBorrow.Empty(),
		pageable:   b.tile.pageable != operands{},
		busy:       b.tile.inputs > 0,
	}
	if a.demands().waits && x.opensC {
		spec.busy = false // the box before was all but done by the time that it had been queued
	}
	return b.courseOf(spec).commands
}

// queueCommands queues the commands of a box. Between two barriers the multiplies
// write different parts of C, so they take turns on the streams. At a barrier the
// first stream waits for the others, and after it they wait for the first.
func (b *Backend) queueCommands(x *box, commands []command) {
	stream := device.FirstCompute // of the latest multiply
	multiplies := 0               // since the latest barrier
	isFed := b.tile.arrangement.demands().waits
	if isFed {
		b.feeder.start(x, commands)
	}
	for _, c := range commands {
		switch c.action {
		case barrier:
			b.joinStreams(multiplies)
			b.failure.Note(b.device.Record(barrierPassed, device.FirstCompute))
			multiplies = 0
		case uploadA, uploadB, uploadC:
			if !isFed {
				b.failure.Note(b.uploadFor(x, c))
			}
		case multiply:
			stream = computeStream(multiplies % b.tile.streams)
			if stream != device.FirstCompute && multiplies < b.tile.streams {
				b.failure.Note(b.device.Await(stream, barrierPassed))
			}
			if isFed {
				b.failure.Note(b.feeder.await(stream))
			} else {
				b.after(device.Uploads, uploaded, stream)
			}
			b.failure.Note(b.tile.arrangement.arithmetic.queue(b.device, stream, &x.onDevice, c.part))
			multiplies++
		case download:
			b.borrowC()
			b.download(stream, c.part.of(&x.given).C, c.part.of(&x.onDevice).C)
		}
		if b.handBack.isWanted {
			b.watchColumns(x, c, stream)
			b.handBackReady()
		}
	}
	b.joinStreams(multiplies)
}

// joinStreams makes the first stream wait for the others that some multiplies used.
func (b *Backend) joinStreams(multiplies int) {
	for i := 1; i < min(multiplies, b.tile.streams); i++ {
		b.after(computeStream(i), computed, device.FirstCompute)
	}
}

// after makes the later stream wait for what has been queued in the earlier one.
func (b *Backend) after(earlier device.Stream, e device.Event, later device.Stream) {
	b.failure.Note(b.device.Record(e, earlier))
	b.failure.Note(b.device.Await(later, e))
}

// uploadFor carries out one of a box's commands to upload.
func (b *Backend) uploadFor(x *box, c command) error {
	given := c.part.of(&x.given)
	onDevice := c.part.of(&x.onDevice)
	switch c.action {
	case uploadA:
		return b.upload(onDevice.A, given.A, b.tile.pageable.a)
	case uploadB:
		return b.upload(onDevice.B, given.B, b.tile.pageable.b)
	}
	return b.upload(onDevice.C, given.C, b.tile.pageable.c)
}

func (b *Backend) upload(dst, src dense.View, isPageable bool) error {
	if isPageable {
		return b.uploader.upload(dst, src)
	}
	return b.device.Copy(device.Uploads, dst, src)
}

func (b *Backend) download(computedBy device.Stream, dst, src dense.View) {
	if b.tile.pageable.c {
		b.failure.Note(b.drainer.download(computedBy, dst, src))
		return
	}
	b.after(computedBy, computed, device.Downloads)
	b.failure.Note(b.device.Copy(device.Downloads, dst, src))
}
