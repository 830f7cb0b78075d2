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
	toSlots   turnstile
}

// slotLane returns the transfers that get their slots in order: all receives, or the
// sends to one peer with one tag.
func slotLane(x *transfer) lane {
	if x.direction == receiving {
		return lane{direction: receiving}
	}
	return x.lane()
}

const stagingSlots = 8 // in each direction

// newStager returns a stager whose slots are the same size on all ranks.
func newStager(t *Transport, bytes int) (*stager, error) {
	const largestElement = 16
	s := &stager{transport: t, toSlots: newTurnstile()}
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
	queued   = posted + 1 + iota // for a slot; a send also for the receiver's request
	filling                      // a sender copies into its slot
	moving                       // the slot is on the link
	emptying                     // a receiver copies out of its slot
)

func (s *stager) advance(x *transfer) (bool, error) {
	t := s.transport
	if x.stage == posted {
		x.stage = queued
		x.ticket = s.toSlots.drawTicket(slotLane(x))
		if x.direction == sending {
			return false, t.startReply(x)
		}
	}
	waiting, err := s.isWaiting(x)
	switch {
	case waiting:
		return false, err
	case x.stage == queued:
		return false, s.takeSlot(x)
	case x.stage == filling:
		x.stage = moving
		return false, t.start(x, s.staged(x))
	case x.stage == moving && x.direction == receiving:
		x.stage = emptying
		t.startCopy(x, x.onDevice(x.buffer.Ptr), x.onHost(s.staged(x).Ptr))
		return false, nil
	}
	s.freeSlots[x.direction] = append(s.freeSlots[x.direction], x.slot)
	return true, nil
}

// isWaiting reports whether a transfer has to stay in its stage.
func (s *stager) isWaiting(x *transfer) (bool, error) {
	switch x.stage {
	case filling, emptying:
		return s.transport.isCopying(x), nil
	case queued:
		if !s.toSlots.isServing(slotLane(x), x.ticket) || len(s.freeSlots[x.direction]) == 0 {
			return true, nil
		}
	}
	return s.transport.isWaiting(x)
}

// staged returns a transfer's slot.
func (s *stager) staged(x *transfer) wire.Buffer {
	return wire.Buffer{Ptr: unsafe.Add(s.memory.Ptr(), x.slot*s.slotBytes), Count: x.buffer.Count, Kind: x.buffer.Kind}
}

// takeSlot gives a transfer its slot. A receiver then asks for the data. A sender
// starts to fill it, and since copies end in order, a lane reaches the link in order.
func (s *stager) takeSlot(x *transfer) error {
	t := s.transport
	s.toSlots.pass(slotLane(x))
	x.slot = pop(&s.freeSlots[x.direction])
	slot := s.staged(x)
	if x.direction == sending {
		x.stage = filling
		t.startCopy(x, x.onHost(slot.Ptr), x.onDevice(x.buffer.Ptr))
		return nil
	}
	x.stage = moving
	return cmp.Or(t.start(x, slot), t.startReply(x))
}

func (*stager) flush() error   { return nil }
func (*stager) abort() error   { return nil }
func (s *stager) close() error { return s.memory.Release(s.transport.device) }
