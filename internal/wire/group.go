package wire

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/gocosma/gocosma/internal/settings"
)

// Transport is one rank's way to some ranks.
type Transport interface {
	Rank() int
	Size() int
	// Open returns a new link. All ranks call it together, and messages on one link
	// never match those on another.
	Open(Watch) (Link, error)
	// Subset returns the transport of some of the ranks, numbered in the given order.
	// All ranks call it together, each with the subset that it is in.
	Subset(ranks []int) (Transport, error)
	// Free releases the transport. Its links stay usable.
	Free() error
}

// Watch is what ends a wait for other ranks, and who is told of a long one.
type Watch struct {
	// Timeout, if not zero, is the longest wait.
	Timeout time.Duration
	Log     *slog.Logger
	// Cancelled, if not nil, wakes a link that is idle when it is closed.
	Cancelled <-chan struct{}
}

// usualWatch is the one that the COSMA_* variables ask for.
func usualWatch(rank int) Watch {
	environment, _ := settings.FromEnv() // cosma.New reports what is malformed
	return Watch{Timeout: environment.Timeout, Log: environment.Logger(rank)}
}

// Group is one rank's handle on a group of ranks. Programs hold these and must not
// reach the links, so only a [Handle], or a type that embeds one, is a Group.
type Group interface {
	Rank() int
	Size() int
	Free() error
	handle() *Handle
}

// Handle is a Group. All of its exported methods are public API.
type Handle struct {
	transport Transport
	alarm     *alarm

	conn    *Conn // of the program's own collectives; nil before the first
	noConn  error // why that could not open it
	busy    atomic.Bool
	isFreed bool
}

// NewGroup returns the ranks of a transport.
func NewGroup(t Transport) *Handle { return &Handle{transport: t} }

// NewCancellableGroup is [NewGroup] for goroutine ranks, which all give the same ctx.
func NewCancellableGroup(ctx context.Context, t Transport) *Handle {
	return &Handle{transport: t, alarm: newAlarm(ctx, t.Rank(), nil, broadcast{})}
}

func (h *Handle) handle() *Handle { return h }

// Rank returns this rank's number, from 0.
func (h *Handle) Rank() int { return h.transport.Rank() }

// Size returns the number of ranks.
func (h *Handle) Size() int { return h.transport.Size() }

var (
	errBusy  = errors.New("the communicator is in use by another call")
	errFreed = errors.New("the communicator is used after Free")
)

// Free releases the group. A second Free does nothing.
func (h *Handle) Free() error {
	if h.busy.Swap(true) {
		return errBusy
	}
	defer h.busy.Store(false)
	if h.isFreed {
		return nil
	}
	h.isFreed = true
	err := h.alarm.release() // first, so that the connection can be its last user
	if h.conn != nil {
		err = errors.Join(err, h.conn.Close())
	}
	return errors.Join(err, h.transport.Free())
}

// usable returns the handle of a group, or what is wrong with it.
func usable(g Group) (*Handle, error) {
	switch {
	case g == nil:
		return nil, errors.New("the communicator is nil")
	case g.Size() == 0:
		return nil, errors.New("the communicator is not set up: get one from mpi.Init, mpi.FromFortran or mpi.FromEmpi")
	case g.handle().isFreed:
		return nil, errFreed
	}
	return g.handle(), nil
}

// Open returns a private link among the ranks of g. It is collective.
func Open(g Group) (Link, error) {
	h, err := usable(g)
	if err != nil {
		return nil, err
	}
	return h.transport.Open(usualWatch(h.Rank()))
}

// Connect returns a private connection among the ranks of g. It is collective.
func Connect(g Group, log *slog.Logger, timeout time.Duration) (conn *Conn, err error) {
	h, err := usable(g)
	if err != nil {
		return nil, err
	}
	watch := Watch{Timeout: timeout, Log: log}
	someMayStayAway := h.alarm.isPerRank() && h.conn != nil
	if !someMayStayAway {
		return open(h.transport, watch, h.alarm)
	}
	err = Use(g, func(own *Conn) error {
		usual := Watch{Timeout: own.Timeout, Log: own.log}
		own.watch(watch)
		defer own.watch(usual)
		return own.together("New", func() (err error) {
			conn, err = open(h.transport, watch, h.alarm)
			return err
		})
	})
	if err != nil && conn != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, err
}

func (c *Conn) watch(w Watch) {
	c.Timeout = w.Timeout
	c.log = w.Log
}

// open returns a new connection, which an alarm cancels.
func open(t Transport, w Watch, a *alarm) (*Conn, error) {
	w.Cancelled = a.done()
	link, err := t.Open(w)
	if err != nil {
		return nil, ofClass(err, ErrBroken)
	}
	conn, err := NewConn(link, w.Log, w.Timeout)
	if err != nil {
		return nil, err
	}
	conn.alarm = a.retain()
	conn.mayGetNotices = a != nil && a.notices != nil
	return conn, nil
}

// Use calls f with the connection that g keeps for the program's own collectives.
// The first call opens it, and so is collective.
func Use(g Group, f func(*Conn) error) error {
	h, err := usable(g)
	if err != nil {
		return err
	}
	if h.busy.Swap(true) {
		return errBusy
	}
	defer h.busy.Store(false)
	if h.conn == nil && h.noConn == nil {
		h.conn, h.noConn = open(h.transport, usualWatch(h.Rank()), h.alarm)
	}
	if h.noConn != nil {
		return h.noConn
	}
	if !h.conn.Info().InProcess {
		runtime.LockOSThread() // for MPI's sake
		defer runtime.UnlockOSThread()
	}
	return f(h.conn)
}

// Tap returns the ranks of g, with every link passed through wrap.
func Tap(g Group, wrap func(Link) Link) Group {
	return &Handle{transport: borrowed{from: g, wrap: wrap}, alarm: g.handle().alarm.retain()}
}
