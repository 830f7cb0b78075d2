package wire

import (
	"cmp"
	"errors"
	"runtime"
	"time"
)

// A cancellation can fail a call on some ranks only. The steps of this file, which make
// and free MPI's communicators, must happen on all ranks or on none.

// together calls step on all ranks or on none, and returns any rank's error on all.
// Nothing cancels c meanwhile.
func (c *Conn) together(activity string, step func() error) error {
	if err := c.Check(activity, nil); err != nil {
		return err
	}
	// A cancellation may have failed that on some ranks only. Then it fails this one on all.
	cancellable := c.alarm
	c.alarm = nil
	defer func() { c.alarm = cancellable }()
	if err := c.Check(activity, nil); err != nil {
		return err
	}
	return c.Check(activity, step())
}

// closeWait is how long a rank waits for the others to close a connection too. It cannot
// wait for good: it may be on its way out, in a deferred call, with an error of its own.
const closeWait = 5 * time.Second

// leave is the part of Close that is collective, for a connection that may get notices.
// If that breaks it, as a cancellation or a late rank does, there is no error, and the
// link is kept.
func (c *Conn) leave() error {
	runtime.LockOSThread() // for MPI's sake
	defer runtime.UnlockOSThread()
	const activity = "Free"
	c.Device = nil // which may be closed

	usual := c.Timeout
	c.Timeout = min(cmp.Or(usual, closeWait), closeWait)
	err := c.Check(activity, nil)
	c.Timeout = usual

	a := c.alarm
	var isNeeded bool // the alarm, on any rank
	if err == nil {
		err = c.together(activity, func() (err error) {
			_, isNeeded, err = c.FirstRank(activity, !a.endsWith(c))
			return err
		})
	}
	if c.broken != nil {
		return nil
	}
	if err != nil {
		// The others are in another call, and must not wait for this rank again.
		c.Abandon(errors.New("it freed the communicator"))
		return err
	}

	c.mayGetNotices = false
	c.alarm = nil
	if isNeeded {
		return a.release()
	}
	return a.retire()
}
