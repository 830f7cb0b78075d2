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
	*Transport
	memory device.Pinned
	chunk  int
	unused [2][]int // slots for receiving, and for sending
	// next and turn number the transfers of each direction, as they ask for a
	// slot and as they get one, so that none overtakes another.
	next, turn map[lane]int
}

// A lane is the transfers that must keep their order.
type lane struct {
	send      bool
	peer, tag int
}

const stagingSlots = 8 // in each direction

// newStager returns a stager whose chunks are the same size on all ranks.
func newStager(t *Transport, bytes int) (*stager, error) {
	s := &stager{Transport: t, chunk: max(16, bytes/(2*stagingSlots)/16*16), next: map[lane]int{}, turn: map[lane]int{}}
	for i := range 2 * stagingSlots {
		s.unused[i%2] = append(s.unused[i%2], i)
	}
	var err error
	s.memory, err = device.NewPinned(t.device, 2*stagingSlots*s.chunk)
	return s, err
}

func (s *stager) limit() int { return min(s.chunk, wire.MaxMessage) }

// The stages of a transfer.
const (
	posted = iota
	queued // for a slot; a send also for the receiver's request
	moving
)

func (s *stager) advance(x *transfer) (bool, error) {
	l, unused := lane{}, &s.unused[0]
	if x.send {
		l, unused = lane{true, x.peer, x.tag}, &s.unused[1]
	}
	if x.stage == posted {
		x.stage, x.slot = queued, s.next[l]
		if s.next[l]++; x.send {
			return false, s.start(x, false, x.tag+replyTag, wire.Buffer{})
		}
	}
	if x.stage == queued && (x.slot != s.turn[l] || len(*unused) == 0) {
		return false, nil
	}
	if waiting, err := s.isWaiting(x); waiting {
		return false, err
	}
	if x.stage == queued {
		s.turn[l]++
		x.stage, x.slot = moving, pop(unused)
		return false, s.move(x)
	}
	if !x.send {
		s.copyNow(x, x.Ptr, true, s.staged(x).Ptr, false)
	}
	*unused = append(*unused, x.slot)
	return true, nil
}

func (s *stager) staged(x *transfer) wire.Buffer {
	return wire.Buffer{Ptr: unsafe.Add(s.memory.Ptr(), x.slot*s.chunk), Count: x.Count, Kind: x.Kind}
}

func (s *stager) move(x *transfer) error {
	if x.send {
		s.copyNow(x, s.staged(x).Ptr, false, x.Ptr, true)
		return s.start(x, true, x.tag, s.staged(x))
	}
	return cmp.Or(s.start(x, false, x.tag, s.staged(x)), s.start(x, true, x.tag+replyTag, wire.Buffer{}))
}
