package gpu

import (
	"github.com/gocosma/gocosma/internal/dense"
)

// The events that mark a slot as free.
func inputEvent(slot int) Event  { return firstSlotEvent + Event(2*slot) }
func outputEvent(slot int) Event { return firstSlotEvent + Event(2*slot+1) }

// queueBox queues one box in the next slots. The first box of a tile of C opens
// it on the device, and the last one closes it.
func (b *Backend) queueBox(host dense.Gemm, opens, closes bool) {
	p := &b.plan
	input, output := b.inputs%p.inputs, b.outputs%p.outputs
	if b.inputs >= p.inputs {
		b.note(b.device.Await(uploads, inputEvent(input)))
	}
	if opens && p.hostC && b.outputs >= p.outputs {
		b.awaitDownloads(output)
	}
	device, at := host, p.inputsAt()+input*(p.aBytes()+p.bBytes())
	if p.hostA {
		device.A = b.inArena(at, host.A)
	}
	if p.hostB {
		device.B = b.inArena(at+p.aBytes(), host.B)
	}
	if p.hostC {
		device.C = b.inArena(output*p.cBytes(), host.C)
	}
	b.splitA = dense.View{}
	m, n, k := host.Dims()
	b.queueTasks(b.pipeline(job{
		size: dense.MNK{M: m, N: n, K: k}, kind: p.kind, opA: host.OpA, opB: host.OpB, threeM: p.threeM, busy: b.inputs > 0,
		upA: p.hostA, upB: p.hostB, upC: p.hostC && opens && host.Beta != 0, downC: p.hostC && closes,
		pageable: b.pageable != [3]bool{},
	}), &host, &device)
	b.note(b.device.Record(inputEvent(input), FirstCompute))
	if b.inputs++; closes {
		b.outputs++
		if b.pageable[2] {
			b.drainer.mark()
		} else {
			b.note(b.device.Record(outputEvent(output), downloads))
		}
	}
}

// awaitDownloads keeps new work out of a slot of C until its last tile has left.
func (b *Backend) awaitDownloads(slot int) {
	if b.pageable[2] {
		b.note(b.drainer.awaitMarks(b.plan.outputs - 1))
		return
	}
	b.note(b.device.Await(uploads, outputEvent(slot)))
	b.note(b.device.Await(FirstCompute, outputEvent(slot)))
}

func (b *Backend) pipeline(j job) []task {
	tasks, ok := b.pipelines.Get(j)
	if !ok {
		tasks = bestTasks(j, b.device.Info())
		b.pipelines.Add(j, tasks)
	}
	return tasks
}

// queueTasks queues a pipeline. The multiplies of a layer write different parts
// of C, and take turns on the streams. The first stream comes after all the
// others at the end of each layer, and before them at its start.
func (b *Backend) queueTasks(tasks []task, host, device *dense.Gemm) {
	stream, inLayer := FirstCompute, 0
	for _, t := range tasks {
		if t.do == layer {
			b.join(inLayer)
			inLayer = 0
			b.note(b.device.Record(joined, FirstCompute))
			continue
		}
		from, to := host.Sub(t.i, t.j, t.l, t.m, t.n, t.k), device.Sub(t.i, t.j, t.l, t.m, t.n, t.k)
		switch t.do {
		case uploadA:
			b.upload(to.A, from.A, b.pageable[0])
		case uploadB:
			b.upload(to.B, from.B, b.pageable[1])
		case uploadC:
			b.upload(to.C, from.C, b.pageable[2])
		case multiply:
			if stream = FirstCompute + Stream(inLayer%b.streams()); stream != FirstCompute && inLayer < b.streams() {
				b.note(b.device.Await(stream, joined))
			}
			b.multiply(stream, to)
			inLayer++
		case download:
			b.download(stream, from.C, to.C)
		}
	}
	b.join(inLayer)
}

// join makes the first stream wait for the others that some multiplies used.
func (b *Backend) join(multiplies int) {
	for s := 1; s < min(multiplies, b.streams()); s++ {
		b.after(FirstCompute+Stream(s), computed, FirstCompute)
	}
}

// after makes one stream wait for what has been queued in another.
func (b *Backend) after(earlier Stream, e Event, later Stream) {
	b.note(b.device.Record(e, earlier))
	b.note(b.device.Await(later, e))
}

func (b *Backend) upload(dst, src dense.View, pageable bool) {
	if pageable {
		b.note(b.uploader.upload(dst, src))
	} else {
		b.note(b.device.Copy(uploads, dst, src))
	}
}

func (b *Backend) multiply(s Stream, g dense.Gemm) {
	if b.after(uploads, uploaded, s); b.plan.threeM {
		b.gemm3M(s, g)
	} else {
		b.note(b.device.Gemm(s, g))
	}
}

func (b *Backend) download(computedBy Stream, dst, src dense.View) {
	if b.pageable[2] {
		b.note(b.drainer.download(computedBy, dst, src))
	} else {
		b.after(computedBy, computed, downloads)
		b.note(b.device.Copy(downloads, dst, src))
	}
}

// Copy implements engine.DeviceCopier. Between host and device it only copies.
func (b *Backend) Copy(c *dense.Copy) error {
	var errs firstError
	for _, cols := range c.Cols {
		for _, rows := range c.Rows {
			dst, src := c.Dst.Sub(rows.Dst, cols.Dst, rows.Len, cols.Len), c.Src.SubOp(c.Op, rows.Src, cols.Src, rows.Len, cols.Len)
			if c.Alpha == 1 && c.Beta == 0 && c.Op == dense.NoTrans {
				errs.note(b.device.Copy(copies, dst, src))
			} else {
				errs.note(b.device.Add(copies, c.Alpha, c.Op, src, c.Beta, dst))
			}
		}
	}
	return errs.err
}

// Sync implements engine.DeviceCopier.
func (b *Backend) Sync() error { return b.device.Sync(copies) }
