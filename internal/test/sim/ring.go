package sim

import (
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"

	"github.com/gocosma/gocosma/internal/device"
)

// A route is one direction between two members of a ring.
type route struct{ ring, from, to int }

// A letter is a message of a group that has started.
type letter struct {
	device.RingMessage
	done bool
}

// ring implements device.Ring. A group holds up its stream until all of its
// messages have met their counterparts, as NCCL's do.
type ring struct {
	*gpuDevice
	id, rank int
}

func (d *gpuDevice) NewRingID() (id device.RingID, err error) {
	err = d.locked(func() error {
		if d.NoNCCL {
			return errors.New("sim: there is no NCCL")
		}
		d.rings++
		binary.LittleEndian.PutUint64(id[:], uint64(d.rings))
		return nil
	})
	return id, err
}

func (d *gpuDevice) JoinRing(id device.RingID, _, rank int) (device.Ring, error) {
	return &ring{d, int(binary.LittleEndian.Uint64(id[:])), rank}, nil
}

func (r *ring) Exchange(s device.Stream, messages []device.RingMessage) error {
	letters := make([]*letter, len(messages))
	for i, m := range messages {
		letters[i] = &letter{RingMessage: m}
	}
	return r.locked(func() error {
		r.letters = append(r.letters, letters...)
		q := r.queue(s)
		q.items = append(q.items, func() bool {
			for _, l := range letters {
				q.err = errors.Join(q.err, r.post(l))
			}
			return true
		}, func() bool { return !slices.ContainsFunc(letters, func(l *letter) bool { return !l.done }) })
		return nil
	})
}

func (r *ring) post(l *letter) error {
	if l.done { // by Abort
		return nil
	}
	way := route{r.id, l.Peer, r.rank}
	if l.Send {
		way = route{r.id, r.rank, l.Peer}
	}
	waiting := slices.DeleteFunc(r.mail[way], func(other *letter) bool { return other.done })
	if len(waiting) == 0 || waiting[0].Send == l.Send {
		r.mail[way] = append(waiting, l)
		return nil
	}
	send, recv := l, waiting[0]
	if r.mail[way] = waiting[1:]; !l.Send {
		send, recv = recv, send
	}
	if send.done, recv.done = true, true; send.Bytes != recv.Bytes {
		return errors.New("sim: NCCL messages of different sizes met")
	}
	copy(unsafe.Slice((*byte)(recv.Ptr), recv.Bytes), unsafe.Slice((*byte)(send.Ptr), send.Bytes))
	return nil
}

// isHeldUp reports whether a message of the device has not met its counterpart.
func (d *gpuDevice) isHeldUp() bool {
	return slices.ContainsFunc(d.letters, func(l *letter) bool { return !l.done })
}

func (r *ring) Err() error   { return r.ask("Ring") }
func (r *ring) Close() error { return nil }

func (r *ring) Abort() error {
	return r.locked(func() error {
		for _, l := range r.letters {
			l.done = true
		}
		return nil
	})
}
