package wire

import (
	"context"
	"errors"
)

// The groups of this file are made from another, collectively. They open the connection
// of their own collectives at once, since all later ones are opened through it.

// Subset returns the group of some ranks of g, as [Transport] says. It is called within
// [Use], with its connection.
func Subset(g Group, conn *Conn, ranks []int) (Group, error) {
	return derive(conn, "Split", func() (*Handle, error) {
		subset, err := g.handle().transport.Subset(ranks)
		if err != nil {
			return nil, err
		}
		return &Handle{transport: subset, alarm: g.handle().alarm.retain()}, nil
	})
}

// WithContext returns the ranks of g, which are all cancelled once ctx is done on any.
func WithContext(ctx context.Context, g Group) (derived Group, err error) {
	const activity = "WithContext"
	err = Use(g, func(conn *Conn) (err error) {
		if ctx == nil {
			err = errors.New("the context.Context is nil")
		}
		if err := conn.Check(activity, err); err != nil {
			return err
		}
		derived, err = derive(conn, activity, func() (*Handle, error) {
			h := g.handle()
			var b broadcast
			var err error
			if conn.Info().InProcess {
				own := newBell()
				b.shared, err = Broadcast(conn, activity, 0, &own)
			} else {
				b.notices, err = open(h.transport, usualWatch(h.Rank()), nil)
			}
			return &Handle{transport: borrowed{from: g}, alarm: newAlarm(ctx, h.Rank(), h.alarm, b)}, err
		})
		return err
	})
	return derived, err
}

// derive returns the handle that create makes, with its connection, on all ranks or on none.
func derive(conn *Conn, activity string, create func() (*Handle, error)) (Group, error) {
	var h *Handle
	err := conn.together(activity, func() (err error) {
		h, err = create()
		if err := conn.Check(activity, err); err != nil {
			return err
		}
		h.conn, err = open(h.transport, usualWatch(h.Rank()), h.alarm)
		return err
	})
	if err == nil {
		return h, nil
	}
	if h != nil {
		err = errors.Join(err, h.Free())
	}
	return nil, err
}
