package pipeline

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// The events that mark a slot as free.
func inputEvent(slot int) device.Event  { return firstSlotEvent + device.Event(2*slot) }
func outputEvent(slot int) device.Event { return firstSlotEvent + device.Event(2*slot+1) }

// queueBox queues one box in the next slots. The first box of a tile of C opens
// it on the device, and the last one closes it.
func (b *Backend) queueBox(host dense.Gemm, opens, closes bool) {
	p := &b.plan
	input, output := b.inputs%p.inputs, b.outputs%p.outputs
	if b.inputs >= p.inputs {
		b.Note(b.device.Await(device.Uploads, inputEvent(input)))
	}
	if opens && p.hostC && b.outputs >= p.outputs {
		b.awaitDownloads(output)
	}
	dev, at := host, p.inputsAt()+input*(p.aBytes()+p.bBytes())
	if p.hostA {
		dev.A = b.inArena(at, host.A)
	}
	if p.hostB {
		dev.B = b.inArena(at+p.aBytes(), host.B)
	}
	if p.hostC {
		dev.C = b.inArena(output*p.cBytes(), host.C)
	}
	b.splitA = dense.View{}
	m, n, k := host.Dims()
	b.queueTasks(b.pipeline(job{
		size: dense.MNK{M: m, N: n, K: k}, kind: p.kind, opA: host.OpA, opB: host.OpB, threeM: p.threeM, busy: b.inputs > 0,
		upA: p.hostA, upB: p.hostB, upC: p.hostC && opens && host.Beta != 0, downC: p.hostC && closes,
		pageable: b.pageable != [3]bool{},
	}), &host, &dev)
	b.Note(b.device.Record(inputEvent(input), device.FirstCompute))
	if b.inputs++; closes {
		b.outputs++
		if b.pageable[2] {
			b.drainer.mark()
		} else {
			b.Note(b.device.Record(outputEvent(output), device.Downloads))
		}
	}
}

// awaitDownloads keeps new work out of a slot of C until its last tile has left.
func (b *Backend) awaitDownloads(slot int) {
	if b.pageable[2] {
		b.Note(b.drainer.awaitMarks(b.plan.outputs - 1))
		return
	}
	b.Note(b.device.Await(device.Uploads, outputEvent(slot)))
	b.Note(b.device.Await(device.FirstCompute, outputEvent(slot)))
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
func (b *Backend) queueTasks(tasks []task, host, dev *dense.Gemm) {
	stream, inLayer := device.FirstCompute, 0
	for _, t := range tasks {
		if t.do == layer {
			b.join(inLayer)
			inLayer = 0
			b.Note(b.device.Record(joined, device.FirstCompute))
			continue
		}
		from, to := host.Sub(t.i, t.j, t.l, t.m, t.n, t.k), dev.Sub(t.i, t.j, t.l, t.m, t.n, t.k)
		switch t.do {
		case uploadA:
			b.upload(to.A, from.A, b.pageable[0])
		case uploadB:
			b.upload(to.B, from.B, b.pageable[1])
		case uploadC:
			b.upload(to.C, from.C, b.pageable[2])
		case multiply:
			if stream = device.FirstCompute + device.Stream(inLayer%b.streams()); stream != device.FirstCompute && inLayer < b.streams() {
				b.Note(b.device.Await(stream, joined))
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
		b.after(device.FirstCompute+device.Stream(s), computed, device.FirstCompute)
	}
}

// after makes one stream wait for what has been queued in another.
func (b *Backend) after(earlier device.Stream, e device.Event, later device.Stream) {
	b.Note(b.device.Record(e, earlier))
	b.Note(b.device.Await(later, e))
}

func (b *Backend) upload(dst, src dense.View, pageable bool) {
	if pageable {
		b.Note(b.uploader.upload(dst, src))
	} else {
		b.Note(b.device.Copy(device.Uploads, dst, src))
	}
}

func (b *Backend) multiply(s device.Stream, g dense.Gemm) {
	if b.after(device.Uploads, uploaded, s); b.plan.threeM {
		b.gemm3M(s, g)
	} else {
		b.Note(b.device.Gemm(s, g))
	}
}

func (b *Backend) download(computedBy device.Stream, dst, src dense.View) {
	if b.pageable[2] {
		b.Note(b.drainer.download(computedBy, dst, src))
	} else {
		b.after(computedBy, computed, device.Downloads)
		b.Note(b.device.Copy(device.Downloads, dst, src))
	}
}

// Copy implements engine.DeviceCopier. Between host and device it only copies.
func (b *Backend) Copy(c *dense.Copy) error {
	var errs device.FirstError
	for _, cols := range c.Cols {
		for _, rows := range c.Rows {
			dst, src := c.Dst.Sub(rows.Dst, cols.Dst, rows.Len, cols.Len), c.Src.SubOp(c.Op, rows.Src, cols.Src, rows.Len, cols.Len)
			if c.Alpha == 1 && c.Beta == 0 && c.Op == dense.NoTrans {
				errs.Note(b.device.Copy(device.Copies, dst, src))
			} else {
				errs.Note(b.device.Add(device.Copies, c.Alpha, c.Op, src, c.Beta, dst))
			}
		}
	}
	return errs.Err()
}

// Sync implements engine.DeviceCopier.
func (b *Backend) Sync() error { return b.device.Sync(device.Copies) }
