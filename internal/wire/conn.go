package wire

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/gocosma/gocosma/internal/mem"
)

// Tags below FirstTag belong to this package.
const (
	tagUp = iota
	tagDown
	tagFailure
	FirstTag
)

// Step says what a rank is doing, for the message about a long wait.
type Step struct {
	Name  string
	Round int // from 1; 0 if the step has no rounds
}

func (s Step) String() string {
	if s.Round == 0 {
		return s.Name
	}
	return fmt.Sprintf("%s (round %d)", s.Name, s.Round)
}

// Conn is a Link on which no rank waits in silence. The first transport error
// or time-out breaks it for good, on all ranks.
type Conn struct {
	Link
	// Device carries the buffers that are on a device.
	Device DevicePoster
	// Timeout, if not zero, is the longest wait for one message.
	Timeout time.Duration
	// Patience is the wait after which a warning is logged. It doubles each time.
	Patience time.Duration

	log     *slog.Logger
	broken  error
	scratch mem.Region // the buffers of votes and failure notices
	batch   Batch      // of the collective in progress
}

// NewConn takes over a link.
func NewConn(link Link, log *slog.Logger, timeout time.Duration) (*Conn, error) {
	scratch, err := mem.Private(2*noticeSize + (fanIn+1)*voteSize)
	if err != nil {
		return nil, errors.Join(err, link.Close())
	}
	return &Conn{Link: link, Timeout: timeout, Patience: 30 * time.Second, log: log, scratch: scratch}, nil
}

// ErrBroken is wrapped by every error that breaks a connection.
var ErrBroken = errors.New("the connection between the ranks is broken")

// ofClass returns an error that reads as err, and wraps a class too.
func ofClass(err, class error) error { return fmt.Errorf("%w%.0w", err, class) }

// Broken returns the error that broke c, or nil. The buffers of a broken
// connection may still be in flight, and must never be freed.
func (c *Conn) Broken() error { return c.broken }

// Abandon breaks the connection on all ranks, for the given reason.
func (c *Conn) Abandon(reason error) { c.check(reason) }

// Close releases the connection.
func (c *Conn) Close() error {
	if c.broken != nil {
		return c.Link.Close()
	}
	return errors.Join(c.Link.Close(), c.scratch.Free())
}

// Batch is a set of messages that are awaited together.
type Batch struct {
	pending []pending
	done    int
}

type pending struct {
	via     Poster
	request Request
	peer    int
}

// PostSend adds a send of any size to a batch. Wait reports its error.
func (c *Conn) PostSend(to *Batch, peer, tag int, b Buffer) { c.post(to, Poster.Send, peer, tag, b) }

// PostRecv adds a receive of any size to a batch. Wait reports its error.
func (c *Conn) PostRecv(to *Batch, peer, tag int, b Buffer) { c.post(to, Poster.Recv, peer, tag, b) }

func (c *Conn) post(to *Batch, start func(Poster, int, int, Buffer) (Request, error), peer, tag int, b Buffer) {
	var via Poster = c.Link
	if b.OnDevice {
		via = c.Device
	}
	most := MaxMessage / b.Kind.Size()
	for from := 0; c.broken == nil && (from == 0 || from < b.Count); from += most {
		request, err := start(via, peer, tag, b.Slice(from, min(most, b.Count-from)))
		if c.check(err) {
			to.pending = append(to.pending, pending{via, request, peer})
		}
	}
}

// Flush starts the device messages posted so far.
func (c *Conn) Flush() {
	if c.Device != nil && c.broken == nil {
		c.check(c.Device.Flush())
	}
}

// Poll advances all messages, and reports whether nothing in b is left to wait for.
func (c *Conn) Poll(b *Batch) bool {
	if c.Device != nil && c.broken == nil {
		c.check(c.Device.Progress())
	}
	for ; b.done < len(b.pending) && c.broken == nil; b.done++ {
		p := b.pending[b.done]
		done, err := p.via.Test(p.request)
		if err != nil {
			c.hearFailure() // a peer that has gone may have said why
		}
		if c.check(err) && !done {
			return false
		}
	}
	b.pending, b.done = b.pending[:0], 0
	return true
}

// A wait spins at first, since most are short, and then sleeps for a small
// share of the time waited so far, which leaves the core to ranks that compute.
const (
	spinFor    = 2 * time.Millisecond
	longestNap = 250 * time.Microsecond
)

// Wait completes a batch and empties it.
func (c *Conn) Wait(b *Batch, step Step) error { return c.wait(b, step, c.Timeout, c.Patience) }

// waitForRelay is Wait for a rank that may itself be waiting for another. It is
// more patient, so that the rank which knows who is late speaks first.
func (c *Conn) waitForRelay(b *Batch, step Step) error {
	return c.wait(b, step, c.Timeout*3/2, c.Patience*3/2)
}

func (c *Conn) wait(b *Batch, step Step, timeout, patience time.Duration) error {
	var since time.Time
	done := -1
	for !c.Poll(b) {
		if done != b.done {
			done, since = b.done, time.Now()
		}
		waited, peer := time.Since(since), b.pending[b.done].peer
		if waited < spinFor {
			c.idle(0, spinFor-waited)
			continue
		}
		switch c.hearFailure(); {
		case timeout > 0 && waited > timeout:
			c.check(fmt.Errorf("timed out after %v waiting for rank %d in %v (COSMA_TIMEOUT)", timeout, peer, step))
		case waited > patience:
			c.log.Warn(fmt.Sprintf("still waiting for rank %d in %v", peer, step), "waited", waited.Round(time.Second))
			patience *= 2
		}
		nextAlarm := patience
		if timeout > 0 {
			nextAlarm = min(nextAlarm, timeout)
		}
		c.idle(min(waited/128, longestNap), nextAlarm-waited)
	}
	return c.broken
}

// idle is Idle, unless there is nothing left to wait for. Transfers between devices
// advance only when they are polled.
func (c *Conn) idle(nap, longest time.Duration) {
	if c.Device != nil {
		longest = min(longest, time.Millisecond)
	}
	if c.broken == nil {
		c.Idle(nap, longest)
	}
}

const noticeSize = 512

// check reports whether err is nil. Otherwise it breaks the connection and
// tells the other ranks why, so that they stop waiting too.
func (c *Conn) check(err error) bool {
	if err == nil || c.broken != nil {
		return err == nil
	}
	c.broken = ofClass(fmt.Errorf("rank %d: %w", c.Rank(), err), ErrBroken)
	notice := c.scratch.Bytes()[:noticeSize]
	copy(notice, c.broken.Error())
	for peer := range c.Size() {
		if peer != c.Rank() {
			// The link is failing, so the notice is sent without a guarantee.
			if request, err := c.Send(peer, tagFailure, bytesOf(notice)); err == nil {
				_, _ = c.Test(request)
			}
		}
	}
	return false
}

// hearFailure breaks the connection if another rank has given up.
func (c *Conn) hearFailure() {
	peer, err := c.Probe(tagFailure)
	if !c.check(err) || peer < 0 {
		return
	}
	c.broken = ofClass(fmt.Errorf("rank %d gave up", peer), ErrBroken)
	notice := c.scratch.Bytes()[noticeSize : 2*noticeSize]
	request, err := c.Recv(peer, tagFailure, bytesOf(notice))
	for start, done := time.Now(), false; err == nil && time.Since(start) < 5*time.Second; c.Idle(longestNap, longestNap) {
		if done, err = c.Test(request); done && err == nil {
			c.broken = ofClass(errors.New(string(bytes.TrimRight(notice, "\x00"))), ErrBroken)
			return
		}
	}
}
