package pipeline

import (
	"cmp"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// drainQueue is how many downloads may await their turn.
const drainQueue = 256

// drainer downloads to ordinary memory, on a goroutine of its own, so that
// waiting for a multiply does not hold up the uploads.
type drainer struct {
	orders chan order
	marks  chan error // one for each mark that has been reached

	// The caller's side.
	queued, marked int
	dirty          bool // downloads were queued since the last mark

	// The goroutine's side.
	bounce
	device.FirstError
	targets [bounceChunks]dense.View
	retired int
}

// An order is a download that follows an event or, if empty, a mark.
type order struct {
	after    device.Event
	dst, src dense.View
}

func (d *drainer) start(b bounce) {
	const mostSlots = 64
	d.bounce, d.orders, d.marks = b, make(chan order, drainQueue), make(chan error, mostSlots+1)
	go func() {
		for o := range d.orders {
			if o.src.Empty() {
				d.retireTo(d.used)
				d.marks <- d.Take()
			} else {
				d.fetch(o)
			}
		}
	}()
}

func (d *drainer) stop() { close(d.orders) }

// download queues a copy of what a stream will have computed.
func (d *drainer) download(computedBy device.Stream, dst, src dense.View) error {
	event := firstDrainEvent + device.Event(d.queued%(drainQueue+2))
	err := d.device.Record(event, computedBy)
	d.orders <- order{event, dst, src}
	d.queued, d.dirty = d.queued+1, true
	return err
}

// mark marks the downloads so far.
func (d *drainer) mark() {
	d.orders <- order{}
	d.marked, d.dirty = d.marked+1, false
}

// awaitMarks waits until at most the given number of marks are still to be reached.
func (d *drainer) awaitMarks(left int) (err error) {
	for ; d.marked > left; d.marked-- {
		err = cmp.Or(err, <-d.marks)
	}
	return err
}

// wait waits for all downloads.
func (d *drainer) wait() error {
	if d.dirty {
		d.mark()
	}
	return d.awaitMarks(0)
}

func (d *drainer) fetch(o order) {
	hasChunks := true
	if min(o.src.Bytes(), d.largest)*bounceChunks > d.memory.Len() {
		d.retireTo(d.used)
		hasChunks = d.fit(o.src.Bytes()) == nil
	}
	d.retired = min(d.retired, d.used) // new chunks start from none
	d.Note(d.device.Await(d.stream, o.after))
	if !hasChunks {
		d.Note(d.copyDirectly(o.dst, o.src))
		return
	}
	for dst, src := range d.pieces(o.dst, o.src) {
		d.retireTo(d.used + 1 - bounceChunks)
		chunk, event := d.chunk(d.used, src)
		d.Note(d.device.Copy(d.stream, chunk, src))
		d.Note(d.device.Record(event, d.stream))
		d.targets[d.used%bounceChunks] = dst
		d.used++
	}
}

// retireTo copies out the chunks before the n-th.
func (d *drainer) retireTo(n int) {
	for ; d.retired < n; d.retired++ {
		target := &d.targets[d.retired%bounceChunks]
		chunk, event := d.chunk(d.retired, *target)
		if d.Note(d.device.SyncEvent(event)); d.Err() == nil {
			d.hostCopy(*target, chunk)
		}
		*target = dense.View{}
	}
}
