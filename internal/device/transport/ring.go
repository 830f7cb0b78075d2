package transport

import (
	"cmp"
	"slices"

	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/wire"
)

// ringGroups exceeds the exchanges that the engine has in flight at once.
const ringGroups = int(device.FirstCopyEvent)

// ring moves device memory by NCCL, one group of messages for each exchange.
// NCCL has no tags: it relies on all ranks flushing in the order of the rounds.
type ring struct {
	isAborted bool

	nccl    device.Ring
	device  device.Device
	members []int                // their ranks, in order
	group   []device.RingMessage // that the next flush will queue
	flushed int                  // groups so far
}

// grouped is the stage after posted.
const grouped = posted + 1

func (*ring) limit() int { return wire.MaxMessage }

// numberOf returns NCCL's number of a rank.
func (r *ring) numberOf(rank int) int {
	number, _ := slices.BinarySearch(r.members, rank)
	return number
}

// groupDone marks the end of the n-th group.
func groupDone(n int) device.Event { return device.Event(n % ringGroups) }

func (r *ring) advance(x *transfer) (bool, error) {
	if x.stage == posted {
		x.stage = grouped
		x.ticket = r.flushed
		r.group = append(r.group, device.RingMessage{
			Send:  x.direction == sending,
			Peer:  r.numberOf(x.peer),
			Bytes: x.buffer.Bytes(),
			Ptr:   x.buffer.Ptr,
		})
	}
	if x.ticket == r.flushed { // its group is still being gathered
		return false, nil
	}
	done, err := r.device.IsDone(groupDone(x.ticket))
	return done, cmp.Or(err, r.nccl.Err())
}

func (r *ring) flush() error {
	if r.isAborted {
		return nil
	}
	if len(r.group) == 0 {
		return nil
	}
	var failure device.FirstError
	failure.Note(r.nccl.Exchange(device.RingStream, r.group))
	failure.Note(r.device.Record(groupDone(r.flushed), device.RingStream))
	r.group = r.group[:0]
	r.flushed++
	return failure.Err()
}

func (r *ring) abort() error {
	if r.isAborted {
		return nil
	}
	r.isAborted = true
	return r.nccl.Abort()
}

func (r *ring) close() error {
	if r.isAborted {
		return nil
	}
	return r.nccl.Close()
}
