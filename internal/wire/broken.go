package wire

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/gocosma/gocosma/internal/mem"
)

// A rank that gives up sends every other rank a notice, of noticeSize bytes. A rank
// that is kept waiting looks for one.
const noticeSize = 512

// writeNotice stores an error: a byte for its classes, and then its text, cut off or
// padded with zeros.
func writeNotice(notice []byte, reason error) {
	// Too little memory is left out, since it tells a program that nothing is lost.
	notice[0] = byte(classesOf(reason) &^ classesOf(mem.ErrExhausted))
	copy(notice[1:], reason.Error())
}

func readNotice(notice []byte) error {
	set, text := classes(notice[0]), notice[1:]
	return set.withText(string(bytes.TrimRight(text, "\x00")))
}

// noticeWait is how long a rank waits for a notice that it knows to be on its way.
const noticeWait = 5 * time.Second

// ErrBroken is wrapped by every error that breaks a connection.
var ErrBroken = errors.New("the connection between the ranks is broken")

// Broken returns the error that broke c, or nil. The buffers of a broken
// connection may still be in flight, and must never be freed.
func (c *Conn) Broken() error { return c.broken }

// Abandon breaks the connection on all ranks, for the given reason.
func (c *Conn) Abandon(reason error) { c.breakOn(reason) }

// breakOn reports whether err is an error. The first one breaks the connection,
// and the other ranks are told why, so that they stop waiting too.
func (c *Conn) breakOn(err error) bool {
	if err == nil {
		return false
	}
	c.breakWith(fmt.Errorf("rank %d: %w", c.Rank(), err))
	return true
}

// breakWith is breakOn for a reason that names its rank.
func (c *Conn) breakWith(reason error) {
	if c.broken == nil {
		c.broken = ofClass(reason, ErrBroken)
		sendNotices(c.Link, c.scratch.Bytes()[ownNoticeAt:][:noticeSize], c.broken)
	}
}

// sendNotices tells the other ranks what broke the connection. It tells each one
// itself, since a rank that is late would pass nothing on. The link may be failing,
// so it neither waits for the notices nor reports their errors.
func sendNotices(link Link, notice []byte, reason error) {
	writeNotice(notice, reason)
	for peer := range link.Size() {
		if peer == link.Rank() {
			continue
		}
		request, err := link.Send(peer, tagFailure, bytesOf(notice))
		if err == nil {
			_, _ = link.Test(request) // which advances it
		}
	}
}

// lastingNotices keeps from Go's collector the buffers that a link may still read.
var lastingNotices sync.Map

// lastingNotice returns a buffer for a rank that could get no other memory.
func lastingNotice() []byte {
	notice := new([noticeSize]byte)
	lastingNotices.Store(notice, true)
	return notice[:]
}

// awaitFailure breaks the connection, once a peer's is known to be broken. That peer
// may only have got the notice sooner, so this rank waits for its own.
func (c *Conn) awaitFailure(peer int) {
	start := time.Now()
	c.hearFailure()
	for c.broken == nil && time.Since(start) < noticeWait {
		c.Idle(longestNap, longestNap)
		c.hearFailure()
	}
	c.breakOn(fmt.Errorf("rank %d gave up", peer))
}

// hearFailure breaks the connection if another rank has given up. The error is
// that rank's own, or only names the rank if its notice does not arrive in time.
func (c *Conn) hearFailure() {
	c.alarm.listen() // the next Poll acts on it
	peer, err := c.Probe(tagFailure)
	if c.breakOn(err) || peer < 0 {
		return
	}
	c.broken = ofClass(fmt.Errorf("rank %d gave up", peer), ErrBroken)

	notice := c.scratch.Bytes()[heardNoticeAt : heardNoticeAt+noticeSize]
	request, err := c.Recv(peer, tagFailure, bytesOf(notice))
	start := time.Now()
	for err == nil && time.Since(start) < noticeWait {
		var arrived bool
		arrived, err = c.Test(request)
		if arrived && err == nil {
			c.broken = ofClass(readNotice(notice), ErrBroken)
			return
		}
		c.Idle(longestNap, longestNap)
	}
}
