package wire

import (
	"fmt"
	"time"
)

// Batch is a set of messages that are awaited together.
type Batch struct {
	pending []pending
	done    int // pending[:done] are complete
	bytes   int // that all pending messages have in host memory
}

// pending is a message that has been posted.
type pending struct {
	via     Poster
	request Request
	peer    int
}

// PostSend adds a send of any size to a batch. Wait reports its error.
func (c *Conn) PostSend(to *Batch, peer, tag int, b Buffer) { c.post(to, Poster.Send, peer, tag, b) }

// PostRecv adds a receive of any size to a batch. Wait reports its error.
func (c *Conn) PostRecv(to *Batch, peer, tag int, b Buffer) { c.post(to, Poster.Recv, peer, tag, b) }

// sendOrRecv is Poster.Send or Poster.Recv.
type sendOrRecv func(via Poster, peer, tag int, b Buffer) (Request, error)

// post starts b as messages of up to MaxMessage bytes. An empty b is one message too.
func (c *Conn) post(to *Batch, start sendOrRecv, peer, tag int, b Buffer) {
	var via Poster = c.Link
	if b.OnDevice {
		via = c.Device
	} else {
		to.bytes += b.Bytes()
	}
	most := MaxMessage / b.Kind.Size()
	for from := 0; c.broken == nil && (from == 0 || from < b.Count); from += most {
		count := min(most, b.Count-from)
		request, err := start(via, peer, tag, b.Slice(from, count))
		if c.breakOn(err) {
			return
		}
		to.pending = append(to.pending, pending{via: via, request: request, peer: peer})
	}
}

// Flush starts the device messages posted so far.
func (c *Conn) Flush() {
	if c.Device != nil && c.broken == nil {
		c.breakOn(c.Device.Flush())
	}
}

// Poll advances all messages, and reports whether nothing in b is left to wait for.
func (c *Conn) Poll(b *Batch) bool {
	c.heedAlarm()
	if c.Device != nil && c.broken == nil {
		c.breakOn(c.Device.Progress())
	}
	for b.done < len(b.pending) && c.broken == nil {
		next := b.pending[b.done]
		complete, err := next.via.Test(next.request)
		if err != nil {
			c.hearFailure() // a peer that has gone may have said why
			c.heedAlarm()
			c.breakOn(err)
			break
		}
		if !complete {
			return false
		}
		b.done++
	}
	b.pending = b.pending[:0]
	b.done = 0
	b.bytes = 0
	return true
}

// A wait spins at first, since most are short, and then sleeps for a small
// share of the time waited so far, which leaves the core to ranks that compute.
const (
	shortestSpin = 2 * time.Millisecond
	longestSpin  = 100 * time.Millisecond
	longestNap   = 250 * time.Microsecond
)

// SpinTime returns how long a batch is worth polling without a pause. That is ample
// if the ranks' own cores copy the data, which then moves only while both ends poll.
func (b *Batch) SpinTime() time.Duration {
	const perByte = 2 * time.Nanosecond
	return min(shortestSpin+perByte*time.Duration(b.bytes), longestSpin)
}

// Spin polls a batch for its SpinTime at most, and reports whether it is complete.
func (c *Conn) Spin(b *Batch) bool {
	end := time.Now().Add(b.SpinTime())
	for !c.Poll(b) {
		left := time.Until(end)
		if left <= 0 {
			return false
		}
		c.idle(0, left)
	}
	return true
}

// Wait completes a batch and empties it.
func (c *Conn) Wait(b *Batch, activity Activity) error { return c.wait(b, activity, 1) }

// wait is Wait with the time-out and the patience multiplied by a slack.
func (c *Conn) wait(b *Batch, activity Activity, slack float64) error {
	timeout := stretch(c.Timeout, slack)
	patience := stretch(c.Patience, slack)
	spinFor := b.SpinTime()

	// The clock starts again with each message of the batch.
	var since time.Time
	timedMessage := -1 // none yet
	for !c.Poll(b) {
		if timedMessage != b.done {
			timedMessage = b.done
			since = time.Now()
		}
		waited := time.Since(since)
		if waited < spinFor {
			c.idle(0, spinFor-waited)
			continue
		}

		c.hearFailure()
		peer := b.pending[b.done].peer
		switch {
		case timeout > 0 && waited > timeout:
			c.breakOn(fmt.Errorf("timed out after %v waiting for rank %d in %v (COSMA_TIMEOUT)", timeout, peer, activity))
		case waited > patience:
			c.log.Warn(fmt.Sprintf("still waiting for rank %d in %v", peer, activity), "waited", waited.Round(time.Second))
			patience *= 2
		}

		nextAlarm := patience
		if timeout > 0 {
			nextAlarm = min(nextAlarm, timeout)
		}
		nap := min(waited/128, longestNap)
		c.idle(nap, nextAlarm-waited)
	}
	return c.broken
}

// stretch multiplies a duration by a slack, unless it is too long ever to pass.
func stretch(d time.Duration, slack float64) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	if slack == 1 || d > century {
		return d
	}
	return time.Duration(float64(d) * slack).Round(time.Microsecond)
}

// idle is Idle, unless the connection is broken. With a Device it returns soon,
// since transfers between devices advance only when they are polled.
func (c *Conn) idle(nap, longest time.Duration) {
	if c.Device != nil {
		longest = min(longest, time.Millisecond)
		if c.Device.IsBusy() {
			nap = 0
			longest = 0
		}
	}
	if c.broken == nil {
		c.Idle(nap, longest)
	}
}
