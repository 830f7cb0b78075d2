package main

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/gocosma/gocosma/internal/wire"
)

var errInjected = errors.New("injected transport fault")

// unruly makes a rank's links take every liberty that wire.Poster allows.
// They start messages late and out of order, and report them complete late.
type unruly struct {
	random *rand.Rand
	// A step is posting a message or learning that it is complete, so that a
	// rank takes the same number in every run.
	steps  int
	failAt int // the step that fails, from 1, or noFault
}

const noFault = 0

func (u *unruly) tap(link wire.Link) wire.Link { return &unrulyLink{Link: link, owner: u} }

func (u *unruly) step() error {
	u.steps++
	if u.steps == u.failAt {
		return errInjected
	}
	return nil
}

// failed reports whether the fault has struck.
func (u *unruly) failed() bool { return u.failAt != noFault && u.steps >= u.failAt }

type unrulyLink struct {
	wire.Link
	owner       *unruly
	messages    []*message // by request
	held        []*message // posted here but not yet on the real link, oldest first
	withholding bool       // the last Test denied that a message was complete
}

// lane is a sequence of messages whose order must be kept.
type lane struct {
	peer, tag int
	isSend    bool
}

type message struct {
	lane          lane
	buffer        wire.Buffer
	request       wire.Request
	started, done bool
}

func (l *unrulyLink) Send(peer, tag int, b wire.Buffer) (wire.Request, error) {
	return l.post(&message{lane: lane{peer: peer, tag: tag, isSend: true}, buffer: b})
}

func (l *unrulyLink) Recv(peer, tag int, b wire.Buffer) (wire.Request, error) {
	return l.post(&message{lane: lane{peer: peer, tag: tag, isSend: false}, buffer: b})
}

func (l *unrulyLink) post(m *message) (wire.Request, error) {
	if err := l.owner.step(); err != nil {
		return 0, err
	}
	request := wire.Request(len(l.messages))
	l.messages = append(l.messages, m)
	l.held = append(l.held, m)
	return request, l.dawdle()
}

// dawdle may start a held message, and may let other ranks get ahead. A rank
// that has failed will not call again, so then all of its messages start.
func (l *unrulyLink) dawdle() (err error) {
	luck := l.owner.random.IntN(512)
	switch {
	case l.owner.failed():
		for len(l.held) > 0 && err == nil {
			err = l.startOne()
		}
	case luck == 0:
		time.Sleep(time.Duration(l.owner.random.IntN(500)) * time.Microsecond)
	case luck < 4:
		runtime.Gosched()
	case luck < 200 && len(l.held) > 0:
		err = l.startOne()
	}
	return err
}

// startOne starts the oldest held message of a random lane.
func (l *unrulyLink) startOne() (err error) {
	chosen := l.held[l.owner.random.IntN(len(l.held))].lane
	i := slices.IndexFunc(l.held, func(m *message) bool { return m.lane == chosen })
	m := l.held[i]
	l.held = slices.Delete(l.held, i, i+1)
	start := l.Link.Recv
	if chosen.isSend {
		start = l.Link.Send
	}
	m.request, err = start(chosen.peer, chosen.tag, m.buffer)
	m.started = err == nil
	return err
}

func (l *unrulyLink) Test(r wire.Request) (done bool, err error) {
	m := l.messages[r]
	err = l.dawdle()
	if err == nil && m.started && !m.done {
		m.done, err = l.Link.Test(m.request)
	}
	l.withholding = m.done && l.owner.random.IntN(3) == 0
	if err != nil || !m.done || l.withholding {
		return false, err
	}
	l.messages[r] = nil // so that testing it again, which Poster forbids, is a crash
	return true, l.owner.step()
}

// Idle sleeps only if the rank is waiting for others, and not for this link.
func (l *unrulyLink) Idle(nap, longest time.Duration) {
	if len(l.held) == 0 && !l.withholding {
		l.Link.Idle(nap, longest)
	}
}
