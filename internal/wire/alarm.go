package wire

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// An alarm turns the cancellation of one rank into that of all. Each [WithContext] makes
// one, and all connections that descend from that group share it. So a rank is stopped
// on whichever of them it waits. The nil alarm is never raised.
type alarm struct {
	own   context.Context // the program's, on this rank
	rank  int
	outer *alarm // of the group that this one's was made from
	bell         // this rank's

	// A rank tells the others only from within a call, a Close or a Free. So a cancel
	// that comes after those does not fail a last call that the others are still in.
	mu sync.Mutex // guards the rest, since goroutines may use several connections at once
	broadcast
	users int           // groups, connections and inner alarms
	stops []func() bool // end the watch on what rings the bell
}

// broadcast is how ranks tell each other. It is empty if they all have the same context.
type broadcast struct {
	notices *Conn // between processes; it carries nothing else
	shared  *bell // among goroutines
}

// A bell is done once its alarm is known to be raised, with the error for its cause.
type bell struct {
	rung context.Context
	ring context.CancelCauseFunc
}

func newBell() (b bell) {
	b.rung, b.ring = context.WithCancelCause(context.Background())
	return b
}

// newAlarm returns an alarm with one user.
func newAlarm(own context.Context, rank int, outer *alarm, b broadcast) *alarm {
	a := &alarm{own: own, rank: rank, outer: outer.retain(), bell: newBell(), broadcast: b, users: 1}
	a.stops = append(a.stops, context.AfterFunc(own, a.ringForOwn))
	if b.notices != nil {
		b.notices.mayGetNotices = true
	}
	if outer != nil {
		a.echo(&outer.bell)
	}
	if b.shared != nil {
		a.echo(b.shared)
	}
	return a
}

// echo has another bell ring a's.
func (a *alarm) echo(other *bell) {
	a.stops = append(a.stops, context.AfterFunc(other.rung, func() { a.ring(context.Cause(other.rung)) }))
}

// ringForOwn gives an error of the class of own.Err, whatever cause the program has named.
func (a *alarm) ringForOwn() {
	a.ring(ofClass(fmt.Errorf("rank %d: %w", a.rank, context.Cause(a.own)), a.own.Err()))
}

// isPerRank reports whether ranks may have different contexts.
func (a *alarm) isPerRank() bool { return a != nil && a.broadcast != broadcast{} }

// done is closed once the alarm is known to be raised.
func (a *alarm) done() <-chan struct{} {
	if a == nil {
		return nil
	}
	return a.rung.Done()
}

// raised returns the cancellation that this rank knows of, if any. It also tells the others.
func (a *alarm) raised() error {
	if a == nil {
		return nil
	}
	if err := a.outer.raised(); err != nil {
		return err
	}
	if a.own.Err() != nil {
		a.ringForOwn()
	}
	if a.shared != nil && a.shared.rung.Err() != nil {
		a.ring(context.Cause(a.shared.rung)) // which the echo may not have done yet
	}
	if a.rung.Err() == nil {
		return nil
	}
	reason := context.Cause(a.rung)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.notices != nil {
		a.notices.breakWith(reason)
	}
	if a.shared != nil {
		a.shared.ring(reason)
	}
	return reason
}

// listen looks for the notice of another process.
func (a *alarm) listen() {
	if a == nil {
		return
	}
	a.outer.listen()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.notices == nil || a.notices.broken != nil {
		return
	}
	a.notices.hearFailure()
	if a.notices.broken != nil {
		a.ring(a.notices.broken)
	}
}

// retain counts one more user.
func (a *alarm) retain() *alarm {
	if a != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.users++
	}
	return a
}

// release undoes retain. A rank that was cancelled says so first, since it may not be back.
func (a *alarm) release() (err error) {
	if a == nil {
		return nil
	}
	a.listen()
	_ = a.raised()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.users--
	if a.users > 0 {
		return nil
	}
	for _, stop := range a.stops {
		stop()
	}
	if a.notices != nil {
		err = a.notices.Close()
		a.notices = nil
	}
	return errors.Join(err, a.outer.release())
}

// endsWith reports whether c is the last user, has all of a's ranks, and has sent no notice.
func (a *alarm) endsWith(c *Conn) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.users == 1 && a.notices.Size() == c.Size() && a.notices.broken == nil
}

// retire is the last release, once [alarm.endsWith] has held on all ranks. It tells
// nobody of a cancellation, and so can free the link of the notices.
func (a *alarm) retire() error {
	notices := a.notices
	a.notices = nil
	notices.mayGetNotices = false
	return errors.Join(notices.Close(), a.release())
}

// heedAlarm breaks the connection if a cancellation is known.
func (c *Conn) heedAlarm() {
	if err := c.alarm.raised(); err != nil {
		c.breakWith(err)
	}
}

// Cancelled returns the cancellation that this rank knows of, if any.
func (c *Conn) Cancelled() error { return c.alarm.raised() }

// AfterCancel is [context.AfterFunc] for the cancellation of c.
func (c *Conn) AfterCancel(f func()) (stop func() bool) {
	if c.alarm == nil {
		return func() bool { return true }
	}
	return context.AfterFunc(c.alarm.rung, f)
}
