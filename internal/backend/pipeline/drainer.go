package pipeline

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

const (
	// drainQueue is how many requests may await their turn.
	drainQueue = 256
	// drainEvents counts an event for each of those, one for the request that
	// is being served and one for the request that waits to enter the queue.
	drainEvents = drainQueue + 2
	// mostSlots is the highest value of COSMA_GPU_STREAMS.
	mostSlots = 64
)

// drainer downloads to pageable memory, on a goroutine of its own, so that
// waiting for a multiply does not hold up the uploads.
//
// There are two ways to learn that the downloads so far are in the caller's
// memory. A mark empties all chunks before the next download starts. A receipt
// lets the next downloads start meanwhile. Either is answered with the first
// error since the last wait.
type drainer struct {
	requests        chan request
	marks, receipts chan error

	// These belong to the back end's goroutine.
	downloads    int  // so far
	pendingMarks int  // whose answers have not been read
	isUnmarked   bool // the latest download has no mark after it

	// These belong to the drainer's goroutine, except after a wait.
	bounce  bounce
	filling [chunks]filling
	emptied int // of the bounce's turns
	failure device.FirstError
}

// A filling is the contents of a chunk.
type filling struct {
	dst      dense.View // where it goes
	receipts int        // that are due once it is there
}

type request struct {
	kind requestKind
	// For a download:
	after    device.Event
	dst, src dense.View
}

type requestKind uint8

const (
	downloadRequest requestKind = iota
	markRequest
	receiptRequest
)

func startDrainer(b bounce) *drainer {
	d := &drainer{
		bounce:   b,
		requests: make(chan request, drainQueue),
		// These have room for all answers that can be pending, so serve never waits for a reader.
		marks:    make(chan error, mostSlots+1),
		receipts: make(chan error, mostPendingRanges),
	}
	go d.serve()
	return d
}

func (d *drainer) stop() { close(d.requests) }

// download queues a copy of what a stream will have computed.
func (d *drainer) download(computedBy device.Stream, dst, src dense.View) error {
	event := firstDrainEvent + device.Event(d.downloads%drainEvents)
	err := d.bounce.device.Record(event, computedBy)
	d.requests <- request{kind: downloadRequest, after: event, dst: dst, src: src}
	d.downloads++
	d.isUnmarked = true
	return err
}

// askForReceipt follows a download. The caller must read the answer from d.receipts.
func (d *drainer) askForReceipt() { d.requests <- request{kind: receiptRequest} }

// mark marks the downloads so far.
func (d *drainer) mark() {
	d.requests <- request{kind: markRequest}
	d.pendingMarks++
	d.isUnmarked = false
}

// awaitMarks waits until all marks are reached, but for the given number of latest ones.
func (d *drainer) awaitMarks(except int) error {
	var failure device.FirstError
	for d.pendingMarks > except {
		failure.Note(<-d.marks)
		d.pendingMarks--
	}
	return failure.Err()
}

// wait waits for all downloads, and clears their error.
func (d *drainer) wait() error {
	if d.isUnmarked {
		d.mark()
	}
	err := d.awaitMarks(0)
	d.failure = device.FirstError{}
	return err
}

// serve is the drainer's goroutine. The methods from here on run on it.
func (d *drainer) serve() {
	for r := range d.requests {
		switch r.kind {
		case markRequest:
			d.emptyChunksBefore(d.bounce.turns)
			d.marks <- d.failure.Err()
			continue
		case downloadRequest:
			d.fetch(r)
		case receiptRequest:
			d.promiseReceipt()
		}
		// A chunk is emptied when it is needed again, and a receipt must not wait for that.
		for len(d.requests) == 0 && d.owesReceipt() {
			d.emptyChunksBefore(d.emptied + 1)
		}
	}
}

// fetch queues a download into chunks, and empties those that it needs.
func (d *drainer) fetch(r request) {
	b := &d.bounce
	var noChunks error
	if !b.suits(r.src.Bytes()) {
		d.emptyChunksBefore(b.turns)
		noChunks = b.grow(r.src.Bytes())
	}
	if b.turns == 0 { // the chunks are new
		d.emptied = 0
	}
	d.failure.Note(b.device.Await(b.stream, r.after))
	if noChunks != nil {
		d.failure.Note(b.copyDirectly(r.dst, r.src))
		return
	}
	for dst, src := range b.chunkfuls(r.dst, r.src) {
		d.emptyChunksBefore(b.turns + 1 - chunks)
		chunk, filled := b.chunk(b.turns, src)
		d.failure.Note(b.device.Copy(b.stream, chunk, src))
		d.failure.Note(b.device.Record(filled, b.stream))
		d.filling[b.turns%chunks] = filling{dst: dst}
		b.turns++
	}
}

// promiseReceipt attaches a receipt to the latest chunk, or sends it if all are empty.
func (d *drainer) promiseReceipt() {
	if d.emptied == d.bounce.turns {
		d.receipts <- d.failure.Err()
		return
	}
	d.filling[(d.bounce.turns-1)%chunks].receipts++
}

func (d *drainer) owesReceipt() bool {
	for _, f := range d.filling {
		if f.receipts > 0 {
			return true
		}
	}
	return false
}

// emptyChunksBefore copies the chunks of all turns before the given one to their places.
func (d *drainer) emptyChunksBefore(turn int) {
	for ; d.emptied < turn; d.emptied++ {
		f := &d.filling[d.emptied%chunks]
		chunk, filled := d.bounce.chunk(d.emptied, f.dst)
		d.failure.Note(d.bounce.device.SyncEvent(filled))
		if d.failure.Err() == nil {
			d.bounce.hostCopy(f.dst, chunk)
		}
		for range f.receipts {
			d.receipts <- d.failure.Err()
		}
		*f = filling{}
	}
}
