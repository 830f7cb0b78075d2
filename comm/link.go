package comm

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/wire"
)

// link is a wire.Link between goroutines. It never buffers: a send completes
// only once it is received, which is the least that MPI promises.
//
// Of a send and its receive, the one that is posted first waits in the receiver's
// mail. The rank that posts the other finds it there, and copies the data.
type link struct {
	*group
	world    *world
	channel  digest.Hash
	done     <-chan struct{} // closed on a cancellation
	messages []*message      // by request
	unused   []wire.Request  // those whose message is complete, and can be used again
	timer    *time.Timer
	wake     chan struct{} // signalled when Test or Probe may have a new answer
	probed   int           // the tag of the last Probe, or noTag; guarded by world.mu
}

const noTag = -1

// envelope is what a send and its receive have in common. Its ranks are the world's.
type envelope struct {
	channel       digest.Hash
	from, to, tag int
}

type direction uint8

const (
	sending direction = iota
	receiving
)

// message is a send or a receive.
type message struct {
	envelope
	buffer    wire.Buffer
	owner     *link
	direction direction
	matched   bool // it has met its counterpart; guarded by world.mu
	done      atomic.Bool
}

// peer returns the rank at the other end from m's owner.
func (m *message) peer() int {
	if m.direction == sending {
		return m.to
	}
	return m.from
}

func newLink(g *group, channel digest.Hash, done <-chan struct{}) *link {
	return &link{
		group:   g,
		world:   g.rank.world,
		channel: channel,
		done:    done,
		timer:   time.NewTimer(0),
		wake:    make(chan struct{}, 1),
		probed:  noTag,
	}
}

// rouse ends l's current or next Idle.
func (l *link) rouse() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *link) Info() wire.Info {
	info := wire.Info{Name: "goroutine ranks", InProcess: true}
	if l.Size() < len(l.world.ranks) {
		info.HostRank = l.rank.id
		info.HostRanks = len(l.world.ranks)
	}
	return info
}

func (l *link) Send(peer, tag int, b wire.Buffer) (wire.Request, error) {
	return l.post(sending, envelope{channel: l.channel, from: l.rank.id, to: l.members[peer], tag: tag}, b)
}

func (l *link) Recv(peer, tag int, b wire.Buffer) (wire.Request, error) {
	return l.post(receiving, envelope{channel: l.channel, from: l.members[peer], to: l.rank.id, tag: tag}, b)
}

func (l *link) post(d direction, e envelope, b wire.Buffer) (wire.Request, error) {
	request := l.takeRequest()
	m := l.messages[request]
	m.envelope = e
	m.buffer = b
	m.direction = d
	m.done.Store(false)

	l.world.copying.RLock()
	defer l.world.copying.RUnlock()
	other := l.match(m)
	if other == nil {
		return request, nil
	}
	send, recv := m, other
	if d == receiving {
		send, recv = recv, send
	}
	if send.buffer.Count != recv.buffer.Count || send.buffer.Kind != recv.buffer.Kind {
		return 0, fmt.Errorf("rank %d sent %d of %v where rank %d expected %d of %v",
			e.from, send.buffer.Count, send.buffer.Kind, e.to, recv.buffer.Count, recv.buffer.Kind)
	}
	copy(bytesOf(recv.buffer), bytesOf(send.buffer))
	send.done.Store(true)
	recv.done.Store(true)
	other.owner.rouse()
	return request, nil
}

func bytesOf(b wire.Buffer) []byte { return unsafe.Slice((*byte)(b.Ptr), b.Bytes()) }

// takeRequest returns an unused request. It makes one only if there is none.
func (l *link) takeRequest() wire.Request {
	if len(l.unused) == 0 {
		l.unused = append(l.unused, wire.Request(len(l.messages)))
		l.messages = append(l.messages, &message{owner: l})
	}
	last := len(l.unused) - 1
	request := l.unused[last]
	l.unused = l.unused[:last]
	return request
}

// match takes m's counterpart from the receiver's mail. If there is none yet, it
// leaves m there and returns nil.
func (l *link) match(m *message) *message {
	l.world.mu.Lock()
	defer l.world.mu.Unlock()
	receiver := &l.world.ranks[m.to]
	i := slices.IndexFunc(receiver.mail, func(other *message) bool {
		return other.envelope == m.envelope && other.direction != m.direction
	})
	m.matched = i >= 0
	if !m.matched {
		receiver.mail = append(receiver.mail, m)
		// A receiver that is probing for this tag now has a new answer.
		theirs := receiver.links[m.channel]
		if m.direction == sending && theirs != nil && theirs.probed == m.tag {
			theirs.rouse()
		}
		return nil
	}
	other := receiver.mail[i]
	other.matched = true
	receiver.mail = slices.Delete(receiver.mail, i, i+1)
	return other
}

func (l *link) Test(r wire.Request) (bool, error) {
	w := l.world
	m := l.messages[r]
	if m.done.Load() {
		l.unused = append(l.unused, r)
		return true, nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	peer := m.peer()
	canComplete := !w.ranks[peer].left || m.matched
	if canComplete {
		return false, nil
	}
	peer = slices.Index(l.members, peer)
	if w.err != nil {
		return false, fmt.Errorf("rank %d has returned, after: %w", peer, w.err)
	}
	return false, fmt.Errorf("rank %d has returned without joining this call", peer)
}

func (l *link) Probe(tag int) (int, error) {
	w := l.world
	w.mu.Lock()
	defer w.mu.Unlock()
	l.probed = tag
	for _, m := range l.rank.mail {
		if m.direction == sending && m.channel == l.channel && m.tag == tag {
			return slices.Index(l.members, m.from), nil
		}
	}
	return -1, nil
}

// Idle never polls, since thousands of ranks that did would leave no time for work.
func (l *link) Idle(_, longest time.Duration) {
	l.timer.Reset(longest)
	select {
	case <-l.wake:
	case <-l.done:
	case <-l.timer.C:
	}
}

// Close withdraws the matrix data that no rank has taken, so that its memory can be freed.
// Control messages stay, since one may tell the others why this rank has gone.
func (l *link) Close() error {
	l.timer.Stop()
	w := l.world
	w.copying.Lock()
	defer w.copying.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(l.rank.links, l.channel)
	for _, m := range l.messages {
		if m.matched || m.buffer.Kind == dense.Byte {
			continue
		}
		receiver := &w.ranks[m.to]
		receiver.mail = slices.DeleteFunc(receiver.mail, func(other *message) bool { return other == m })
	}
	return nil
}
