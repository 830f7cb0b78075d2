package pipeline

import (
	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/device"
)

// mostPendingRanges is how far queueing may run ahead of the receiver.
const mostPendingRanges = 64

// handBack follows the columns of a tile on their way to a [backend.Receiver].
//
// Boxes and recipes both finish C from the top down and from left to right. So
// when a command finishes the bottom row up to some column, all columns up to
// there are final as soon as it and the commands before it are done. Such a range
// is pending from when its command is queued until it is handed back.
type handBack struct {
	isWanted bool
	receiver backend.Receiver
	rows     int // of the tile

	// The n-th range of the tile ends before column ends[n%mostPendingRanges].
	ends           [mostPendingRanges]int
	queued, handed int // ranges
	nextColumn     int // the first that has not been handed back
}

// begin comes before the commands of each term.
func (h *handBack) begin(p *backend.Term) {
	if p.HandsBack() {
		*h = handBack{isWanted: true, receiver: p.Receiver, rows: p.C.Rows}
	}
}

func (h *handBack) pending() int { return h.queued - h.handed }

// rangeDone marks the end of the work of the n-th range, unless C is pageable.
func rangeDone(n int) device.Event { return firstHandBackEvent + device.Event(n%mostPendingRanges) }

// watchColumns notes the range, if any, that the command just queued will finish.
// The stream is that of the latest multiply.
func (b *Backend) watchColumns(x *box, c command, stream device.Stream) {
	if b.tile.arrangement.onHost.c {
		if c.action != download {
			return
		}
	} else {
		if c.action != multiply || !x.closesC || !c.part.endsSum(x.place.size()) {
			return
		}
		// Nothing is downloaded, so that stream is free to collect the multiplies of all the others.
		b.after(stream, computed, device.Downloads)
	}

	h := &b.handBack
	if x.place.i+c.part.i+c.part.m < h.rows {
		return
	}
	if h.pending() == mostPendingRanges {
		b.handBackOldest()
	}
	if b.tile.pageable.c {
		b.drainer.askForReceipt()
	} else {
		b.failure.Note(b.device.Record(rangeDone(h.queued), device.Downloads))
	}
	h.ends[h.queued%mostPendingRanges] = x.place.j + c.part.j + c.part.n
	h.queued++
}

// handBackReady hands back the ranges that need no waiting for.
func (b *Backend) handBackReady() {
	for b.handBack.pending() > 0 && b.isOldestReady() {
		b.handBackOldest()
	}
}

// handBackRest hands back all pending ranges, and lets go of the receiver.
func (b *Backend) handBackRest() {
	for b.handBack.pending() > 0 {
		b.handBackOldest()
	}
	b.handBack.isWanted = false
	b.handBack.receiver = nil
}

func (b *Backend) isOldestReady() bool {
	if b.tile.pageable.c {
		return len(b.drainer.receipts) > 0
	}
	isDone, err := b.device.IsDone(rangeDone(b.handBack.handed))
	b.failure.Note(err)
	return isDone
}

// handBackOldest waits for the oldest pending range. After any failure it drops
// the range, whose columns may be wrong.
func (b *Backend) handBackOldest() {
	h := &b.handBack
	if b.tile.pageable.c {
		b.failure.Note(<-b.drainer.receipts)
	} else {
		b.failure.Note(b.device.SyncEvent(rangeDone(h.handed)))
	}
	end := h.ends[h.handed%mostPendingRanges]
	h.handed++
	if b.failure.Err() == nil {
		h.receiver.Finished(h.nextColumn, end)
		h.nextColumn = end
	}
}
