package transport

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// A copyQueue is the copies of one direction, which run in order on a stream of their
// own. Each is followed by an event, so that nobody has to wait for it.
//
// The events are used in turn. One that is recorded again before it was seen then
// marks a later copy, which errs on the safe side.
type copyQueue struct {
	stream     device.Stream
	firstEvent device.Event
	// Copies are numbered from 0. So many have been queued, and are known to be done.
	queued, done int
}

// copyEvents is the events of each direction.
const copyEvents = int(device.PackingEvent-device.FirstCopyEvent) / 2

func newCopyQueues() [2]copyQueue {
	return [2]copyQueue{
		receiving: {stream: device.Arrivals, firstEvent: device.FirstCopyEvent},
		sending:   {stream: device.Departures, firstEvent: device.FirstCopyEvent + device.Event(copyEvents)},
	}
}

// event marks the end of the n-th copy.
func (q *copyQueue) event(n int) device.Event { return q.firstEvent + device.Event(n%copyEvents) }

// startCopy queues a transfer's copy. Both arrays are in use until it is no longer copying.
func (t *Transport) startCopy(x *transfer, dst, src dense.View) {
	q := &t.copies[x.direction]
	x.copy = q.queued
	q.queued++
	t.failure.Note(t.device.Copy(q.stream, dst, src))
	err := t.device.Record(q.event(x.copy), q.stream)
	if err != nil {
		t.drain(q, err)
	}
}

// drain waits for all copies of a queue, after an event has failed to tell when one
// ends. It is the only place where the transport blocks.
func (t *Transport) drain(q *copyQueue, cause error) {
	t.failure.Note(cause)
	t.failure.Note(t.device.Sync(q.stream))
}

// isCopying reports whether a transfer's copy was still running at the last pollCopies.
// So within one Progress, a copy is never seen to end before an earlier one.
func (t *Transport) isCopying(x *transfer) bool { return x.copy >= t.copies[x.direction].done }

// pollCopies counts the copies that have ended, well or not.
func (t *Transport) pollCopies() {
	for way := range t.copies {
		q := &t.copies[way]
		for q.done < q.queued {
			ended, err := t.device.IsDone(q.event(q.done))
			if err != nil {
				t.drain(q, err)
			} else if !ended {
				break
			}
			q.done++
		}
	}
}

// IsBusy implements wire.DevicePoster.
func (t *Transport) IsBusy() bool {
	in, out := &t.copies[receiving], &t.copies[sending]
	return in.done < in.queued || out.done < out.queued
}
