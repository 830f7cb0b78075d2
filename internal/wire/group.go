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
	Context context.Context
	// Timeout, if not zero, is the longest wait.
	Timeout time.Duration
	Log     *slog.Logger
}

// Cancellation returns why a context is done, or nil. The error is of the class of
// ctx.Err, whatever cause the program has given.
func Cancellation(ctx context.Context) error {
	if ctx.Err() == nil {
		return nil
	}
	return ofClass(context.Cause(ctx), ctx.Err())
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
	context   context.Context

	conn    *Conn // of the program's own collectives; nil before the first
	noConn  error // why that could not open it
	busy    atomic.Bool
	isFreed bool
}

// NewGroup returns the ranks of a transport, whose waits end once ctx is done.
func NewGroup(ctx context.Context, t Transport) *Handle { return &Handle{transport: t, context: ctx} }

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
func (h *Handle) Free() (err error) {
	if h.busy.Swap(true) {
		return errBusy
	}
	defer h.busy.Store(false)
	if h.isFreed {
		return nil
	}
	h.isFreed = true
	if h.conn != nil {
		err = h.conn.Close()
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

// watch returns how the group waits, unless it is told otherwise.
func (h *Handle) watch() Watch {
	environment, _ := settings.FromEnv() // cosma.New reports what is malformed
	return Watch{Context: h.context, Timeout: environment.Timeout, Log: environment.Logger(h.Rank())}
}

// Open returns a private link among the ranks of g. It is collective.
func Open(g Group) (Link, error) {
	h, err := usable(g)
	if err != nil {
		return nil, err
	}
	return h.transport.Open(h.watch())
}

// Connect returns a private connection among the ranks of g. It is collective.
func Connect(g Group, log *slog.Logger, timeout time.Duration) (*Conn, error) {
	h, err := usable(g)
	if err != nil {
		return nil, err
	}
	return h.connect(Watch{Context: h.context, Timeout: timeout, Log: log})
}

func (h *Handle) connect(w Watch) (*Conn, error) {
	link, err := h.transport.Open(w)
	if err != nil {
		return nil, ofClass(err, ErrBroken)
	}
	conn, err := NewConn(link, w.Log, w.Timeout)
	if err != nil {
		return nil, err
	}
	conn.Context = w.Context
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
		h.conn, h.noConn = h.connect(h.watch())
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

// Subset returns the group of some ranks of g, as [Transport] says.
func Subset(g Group, ranks []int) (Group, error) {
	h := g.handle()
	subset, err := h.transport.Subset(ranks)
	if err != nil {
		return nil, err
	}
	return NewGroup(h.context, subset), nil
}

// WithContext returns the ranks of g, whose waits end once ctx is done. A mistake is
// kept for the first call that needs the ranks.
func WithContext(ctx context.Context, g Group) Group {
	if ctx == nil {
		return NewGroup(context.Background(), borrowed{from: g, mistake: errors.New("the context.Context is nil")})
	}
	return NewGroup(ctx, borrowed{from: g})
}

// Tap returns the ranks of g, with every link passed through wrap.
func Tap(g Group, wrap func(Link) Link) Group {
	return NewGroup(g.handle().context, borrowed{from: g, wrap: wrap})
}
