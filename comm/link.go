package comm

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/wire"
)

// link is a wire.Link between goroutines. It never buffers: a send completes
// only once it is received, which is the least that MPI promises.
type link struct {
	*rank
	channel  int
	messages []*message // by request
	unused   []wire.Request
	timer    *time.Timer
	wake     chan struct{} // signalled when Test or Probe may have a new answer
	probed   int           // the tag of the last Probe; guarded by world.mu
}

// envelope is what a send and its receive have in common.
type envelope struct{ channel, from, to, tag int }

type message struct {
	envelope
	wire.Buffer
	owner   *link
	isSend  bool
	matched bool // guarded by world.mu
	done    atomic.Bool
}

func newLink(r *rank, channel int) *link {
	return &link{rank: r, channel: channel, timer: time.NewTimer(0), wake: make(chan struct{}, 1), probed: -1}
}

func (l *link) rouse() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *link) Info() wire.Info { return wire.Info{Name: "goroutine ranks", InProcess: true} }

func (l *link) Send(peer, tag int, b wire.Buffer) (wire.Request, error) {
	return l.post(envelope{l.channel, l.id, peer, tag}, b, true)
}

func (l *link) Recv(peer, tag int, b wire.Buffer) (wire.Request, error) {
	return l.post(envelope{l.channel, peer, l.id, tag}, b, false)
}

func (l *link) post(e envelope, b wire.Buffer, isSend bool) (wire.Request, error) {
	if len(l.unused) == 0 {
		l.unused = append(l.unused, wire.Request(len(l.messages)))
		l.messages = append(l.messages, &message{owner: l})
	}
	request := l.unused[len(l.unused)-1]
	l.unused = l.unused[:len(l.unused)-1]
	m := l.messages[request]
	m.envelope, m.Buffer, m.isSend = e, b, isSend
	m.done.Store(false)

	l.copying.RLock()
	defer l.copying.RUnlock()
	other := l.match(m)
	if other == nil {
		return request, nil
	}
	send, recv := m, other
	if !isSend {
		send, recv = recv, send
	}
	if send.Count != recv.Count || send.Kind != recv.Kind {
		return 0, fmt.Errorf("rank %d sent %d of %v where rank %d expected %d of %v",
			e.from, send.Count, send.Kind, e.to, recv.Count, recv.Kind)
	}
	copy(unsafe.Slice((*byte)(recv.Ptr), recv.Bytes()), unsafe.Slice((*byte)(send.Ptr), send.Bytes()))
	send.done.Store(true)
	recv.done.Store(true)
	other.owner.rouse()
	return request, nil
}

// match takes m's counterpart from the receiver's mail, or else leaves m there.
func (l *link) match(m *message) *message {
	l.mu.Lock()
	defer l.mu.Unlock()
	mail := &l.ranks[m.to].mail
	i := slices.IndexFunc(*mail, func(o *message) bool { return o.envelope == m.envelope && o.isSend != m.isSend })
	if m.matched = i >= 0; !m.matched {
		*mail = append(*mail, m)
		receiver := l.ranks[m.to].links[m.channel]
		if m.isSend && receiver != nil && receiver.probed == m.tag {
			receiver.rouse()
		}
		return nil
	}
	other := (*mail)[i]
	other.matched, *mail = true, slices.Delete(*mail, i, i+1)
	return other
}

func (l *link) Test(r wire.Request) (bool, error) {
	if l.ctx.Err() != nil {
		return false, context.Cause(l.ctx)
	}
	m := l.messages[r]
	if m.done.Load() {
		l.unused = append(l.unused, r)
		return true, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if peer := m.from + m.to - l.id; l.ranks[peer].left && !m.matched {
		if l.err != nil {
			return false, fmt.Errorf("rank %d has returned, after: %w", peer, l.err)
		}
		return false, fmt.Errorf("rank %d has returned without joining this call", peer)
	}
	return false, nil
}

func (l *link) Probe(tag int) (int, error) {
	if l.ctx.Err() != nil {
		return -1, context.Cause(l.ctx)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.probed = tag
	for _, m := range l.mail {
		if m.isSend && m.channel == l.channel && m.tag == tag {
			return m.from, nil
		}
	}
	return -1, nil
}

// Idle never polls, since thousands of ranks that did would leave no time for work.
func (l *link) Idle(_, longest time.Duration) {
	l.timer.Reset(longest)
	select {
	case <-l.wake:
	case <-l.ctx.Done():
	case <-l.timer.C:
	}
}

// Close withdraws the matrix data that no rank has taken, so that its memory can be freed.
func (l *link) Close() error {
	l.timer.Stop()
	l.copying.Lock()
	defer l.copying.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.links, l.channel)
	for _, m := range l.messages {
		if mail := &l.ranks[m.to].mail; !m.matched && m.Kind != dense.Byte {
			*mail = slices.DeleteFunc(*mail, func(o *message) bool { return o == m })
		}
	}
	return nil
}
