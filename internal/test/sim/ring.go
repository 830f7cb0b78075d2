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
	device   *gpuDevice
	id, rank int
}

func (d *gpuDevice) NewRingID() (id device.RingID, err error) {
	m := d.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.NoNCCL {
		return id, errors.New("sim: there is no NCCL")
	}
	m.rings++
	binary.LittleEndian.PutUint64(id[:], uint64(m.rings))
	return id, nil
}

func (d *gpuDevice) JoinRing(id device.RingID, _, rank int) (device.Ring, error) {
	return &ring{device: d, id: int(binary.LittleEndian.Uint64(id[:])), rank: rank}, nil
}

func (r *ring) Exchange(s device.Stream, messages []device.RingMessage) error {
	letters := make([]*letter, len(messages))
	for i, m := range messages {
		letters[i] = &letter{RingMessage: m}
	}
	d := r.device
	d.machine.mu.Lock()
	defer d.machine.mu.Unlock()
	d.letters = append(d.letters, letters...)
	q := d.queue(s)
	postAll := func() bool {
		for _, l := range letters {
			q.err = errors.Join(q.err, r.post(l))
		}
		return true
	}
	awaitAll := func() bool { return !anyIsWaiting(letters) }
	q.items = append(q.items, postAll, awaitAll)
	return nil
}

// post delivers a letter if its counterpart is waiting, and otherwise lets it wait.
func (r *ring) post(l *letter) error {
	if l.done { // by Abort
		return nil
	}
	way := route{ring: r.id, from: l.Peer, to: r.rank}
	if l.Send {
		way = route{ring: r.id, from: r.rank, to: l.Peer}
	}
	mail := r.device.machine.mail
	waiting := slices.DeleteFunc(mail[way], func(other *letter) bool { return other.done })
	if len(waiting) == 0 || waiting[0].Send == l.Send {
		mail[way] = append(waiting, l)
		return nil
	}
	mail[way] = waiting[1:]
	if l.Send {
		return deliver(l, waiting[0])
	}
	return deliver(waiting[0], l)
}

func deliver(send, recv *letter) error {
	send.done = true
	recv.done = true
	if send.Bytes != recv.Bytes {
		return errors.New("sim: NCCL messages of different sizes met")
	}
	copy(unsafe.Slice((*byte)(recv.Ptr), recv.Bytes), unsafe.Slice((*byte)(send.Ptr), send.Bytes))
	return nil
}

// anyIsWaiting reports whether some letter has not met its counterpart.
func anyIsWaiting(letters []*letter) bool {
	return slices.ContainsFunc(letters, func(l *letter) bool { return !l.done })
}

func (r *ring) Err() error   { return r.device.injectedFailure("Ring") }
func (r *ring) Close() error { return nil }

func (r *ring) Abort() error {
	r.device.machine.mu.Lock()
	defer r.device.machine.mu.Unlock()
	for _, l := range r.device.letters {
		l.done = true
	}
	return nil
}
