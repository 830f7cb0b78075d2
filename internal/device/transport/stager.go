package transport

import (
	"cmp"
	"unsafe"

	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/wire"
)

// stager moves device memory through a bounded pinned buffer and the link.
//
// A receiver takes a slot and then asks for the data, and only then does the
// sender take one. So a sender's slots always drain, and since receivers take
// theirs in the order of the rounds, ranks cannot deadlock over slots.
type stager struct {
	transport *Transport
	memory    device.Pinned
	slotBytes int
	freeSlots [2][]int // by direction
	// A transfer draws a ticket in its lane, and gets a slot when that is the one
	// being served. So none overtakes another.
	nextTicket, serving map[lane]int
}

// A lane is the transfers that must keep their order: all receives, or the sends
// to one peer with one tag.
type lane struct {
	direction direction
	peer, tag int
}

func laneOf(x *transfer) lane {
	if x.direction == receiving {
		return lane{direction: receiving}
	}
	return lane{direction: sending, peer: x.peer, tag: x.tag}
}

const stagingSlots = 8 // in each direction

// newStager returns a stager whose slots are the same size on all ranks.
func newStager(t *Transport, bytes int) (*stager, error) {
	const largestElement = 16
	s := &stager{transport: t, nextTicket: map[lane]int{}, serving: map[lane]int{}}
	s.slotBytes = max(1, bytes/(2*stagingSlots)/largestElement) * largestElement
	for i := range stagingSlots {
		s.freeSlots[receiving] = append(s.freeSlots[receiving], 2*i)
		s.freeSlots[sending] = append(s.freeSlots[sending], 2*i+1)
	}
	var err error
	s.memory, err = device.NewPinned(t.device, 2*stagingSlots*s.slotBytes)
	return s, err
}

func (s *stager) limit() int { return min(s.slotBytes, wire.MaxMessage) }

// The stages after posted.
const (
	queued = posted + 1 + iota // for a slot; a send also for the receiver's request
	moving
)

func (s *stager) advance(x *transfer) (bool, error) {
	t := s.transport
	l := laneOf(x)
	freeSlots := &s.freeSlots[x.direction]
	if x.stage == posted {
		x.stage = queued
		x.ticket = s.nextTicket[l]
		s.nextTicket[l]++
		if x.direction == sending {
			return false, t.startReply(x)
		}
	}
	if x.stage == queued && (x.ticket != s.serving[l] || len(*freeSlots) == 0) {
		return false, nil
	}
	waiting, err := t.isWaiting(x)
	if waiting {
		return false, err
	}
	if x.stage == queued {
		s.serving[l]++
		x.stage = moving
		x.slot = pop(freeSlots)
		return false, s.move(x)
	}
	if x.direction == receiving {
		t.copyNow(x.onDevice(x.buffer.Ptr), x.onHost(s.staged(x).Ptr))
	}
	*freeSlots = append(*freeSlots, x.slot)
	return true, nil
}

// staged returns a transfer's slot.
func (s *stager) staged(x *transfer) wire.Buffer {
	return wire.Buffer{Ptr: unsafe.Add(s.memory.Ptr(), x.slot*s.slotBytes), Count: x.buffer.Count, Kind: x.buffer.Kind}
}

// move posts a transfer's slot on the link. A sender fills it first, and a
// receiver then asks for the data.
func (s *stager) move(x *transfer) error {
	t := s.transport
	slot := s.staged(x)
	if x.direction == sending {
		t.copyNow(x.onHost(slot.Ptr), x.onDevice(x.buffer.Ptr))
		return t.start(x, slot)
	}
	return cmp.Or(t.start(x, slot), t.startReply(x))
}

func (*stager) flush() error   { return nil }
func (*stager) abort() error   { return nil }
func (s *stager) close() error { return s.memory.Release(s.transport.device) }
