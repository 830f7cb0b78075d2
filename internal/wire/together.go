package wire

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

// Leave is the barrier before Close. Once it has succeeded no rank will send a notice of
// a cancellation on c, so Close can free the link.
func (c *Conn) Leave(activity string) error {
	if !c.mayGetNotices {
		return c.Check(activity, nil)
	}
	a := c.alarm
	var isNeeded bool // the alarm, on any rank
	err := c.together(activity, func() (err error) {
		_, isNeeded, err = c.FirstRank(activity, !a.endsWith(c))
		return err
	})
	if err != nil {
		return err
	}
	c.mayGetNotices = false
	c.alarm = nil
	if isNeeded {
		return a.release()
	}
	return a.retire()
}
