package transport

import (
	"cmp"

	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/wire"
)

// ringGroups exceeds the exchanges that the engine has in flight at once.
const ringGroups = int(device.FirstPipelineEvent)

// ring moves device memory by NCCL, one group of messages for each exchange.
// NCCL has no tags: it relies on all ranks flushing in the order of the rounds.
type ring struct {
	device.Ring
	device  device.Device
	member  map[int]int // by rank
	group   []device.RingMessage
	flushed int // groups so far
}

func (*ring) limit() int { return wire.MaxMessage }

func groupEvent(n int) device.Event { return device.Event(n % ringGroups) }

func (r *ring) advance(x *transfer) (bool, error) {
	if x.stage == 0 {
		x.stage, x.slot = 1, r.flushed
		r.group = append(r.group, device.RingMessage{Send: x.send, Peer: r.member[x.peer], Bytes: x.Bytes(), Ptr: x.Ptr})
	}
	if x.slot == r.flushed {
		return false, nil
	}
	done, err := r.device.IsDone(groupEvent(x.slot))
	return done, cmp.Or(err, r.Err())
}

func (r *ring) flush() error {
	if len(r.group) == 0 {
		return nil
	}
	err := cmp.Or(r.Exchange(device.RingStream, r.group), r.device.Record(groupEvent(r.flushed), device.RingStream))
	r.group, r.flushed = r.group[:0], r.flushed+1
	return err
}
