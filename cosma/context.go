package cosma

import (
	"cmp"
	"errors"
	"log/slog"
	"math"
	"os"
	"runtime"
	"sync/atomic"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/call"
	"github.com/gocosma/gocosma/internal/device/cuda"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/machine/resource"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/routine"
	"github.com/gocosma/gocosma/internal/settings"
	"github.com/gocosma/gocosma/internal/version"
	"github.com/gocosma/gocosma/internal/wire"
)

// Context is one rank's share of the library's state: its channel to the other
// ranks, its back ends, its buffers and its cached plans.
type Context struct {
	number, size int
	conn         *wire.Conn
	rank         *resource.Rank
	backends     *resource.Backends
	matrices     *matrix.Registry
	checker      *call.Checker
	engine       *engine.Engine
	composer     *routine.Composer

	last Stats
	busy atomic.Bool
	// keepsThread is set if a call stays on one OS thread, for MPI's sake. Goroutine
	// ranks would each take a thread of their own.
	keepsThread bool
	closed      bool
}

// New returns a context on a group of ranks, set up by the COSMA_* variables
// and then the options. It is collective.
func New(ranks comm.Comm, options ...Option) (*Context, error) {
	if ranks == nil {
		return nil, errors.New("the communicator is nil")
	}
	environment, malformed := settings.FromEnv()
	hostName, _ := os.Hostname() // without one, sharing memory is tried, and may fail
	chosen := config{Settings: environment, hostName: hostName, driver: cuda.Driver{}, largestLeaf: math.MaxInt}
	for _, option := range options {
		if option != nil {
			option(&chosen)
		}
	}
	log := chosen.loggerOf(ranks.Rank())
	conn, err := wire.Connect(ranks, log, chosen.Timeout)
	if err != nil {
		return nil, err
	}
	keepsThread := !conn.Info().InProcess
	if keepsThread {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
	}
	rank, err := join(conn, log, chosen, cmp.Or(malformed, chosen.check()))
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}

	backends := resource.NewBackends(rank)
	allocator := resource.NewAllocator(rank, backends)
	matrices := matrix.NewRegistry(rank, backends, allocator)
	c := &Context{
		number:      conn.Rank(),
		size:        conn.Size(),
		conn:        conn,
		rank:        rank,
		backends:    backends,
		matrices:    matrices,
		checker:     call.NewChecker(conn, backends, matrices),
		engine:      engine.New(rank, backends, allocator),
		keepsThread: keepsThread,
	}
	c.composer = routine.NewComposer(rank, backends, allocator, matrices, c.engine)
	c.composer.LargestLeaf = chosen.largestLeaf
	if err := backends.Open(); err != nil {
		return nil, errors.Join(err, c.release())
	}
	return c, nil
}

// join makes sure that all ranks can work together, and finds where they are.
func join(conn *wire.Conn, log *slog.Logger, chosen config, invalid error) (*resource.Rank, error) {
	common := append(chosen.Common(), "transport="+conn.Info().Name, "gocosma="+version.Module())
	if err := conn.AgreeOn("New", invalid, common...); err != nil {
		return nil, err
	}
	if conn.Rank() == 0 {
		for _, name := range chosen.Unknown {
			log.Warn(name + " is not a setting of gocosma, and is ignored")
		}
	}
	return resource.Survey(conn, log, chosen.Settings, chosen.hostName, chosen.driver)
}

// Errors of these classes are found by [errors.Is], alike on all ranks.
var (
	// ErrMemory is a want of memory, on the host or on a GPU.
	ErrMemory = mem.ErrExhausted
	// ErrBroken is a time-out, a cancellation (see [comm.WithContext]) or a failure of
	// the transport. After it the context can only be closed.
	ErrBroken = wire.ErrBroken
)

var (
	errNoContext = errors.New("there is no context: call cosma.New first")
	errClosed    = errors.New("the context was closed: call cosma.New again")
)

// enter begins a call that talks to other ranks, and leave ends it.
func (c *Context) enter() error {
	switch {
	case c == nil || c.conn == nil:
		return errNoContext
	case c.busy.Swap(true):
		return errors.New("the context is in use by another call")
	case c.closed:
		c.busy.Store(false)
		return errClosed
	}
	if c.keepsThread {
		runtime.LockOSThread()
	}
	return nil
}

func (c *Context) leave() {
	c.engine.AbortIfBroken()
	if c.keepsThread {
		runtime.UnlockOSThread()
	}
	c.busy.Store(false)
}

// Rank returns this rank's number, from 0.
func (c *Context) Rank() int { return c.number }

// Size returns the number of ranks.
func (c *Context) Size() int { return c.size }

// Trim releases the cached plans, and the buffers on host and GPU. Matrices and
// plans stay valid. It is collective.
func (c *Context) Trim() error {
	if err := c.enter(); err != nil {
		return err
	}
	defer c.leave()
	if err := c.conn.Check("Trim", nil); err != nil {
		return err
	}
	c.matrices.Trim()
	return c.conn.Check("Trim", errors.Join(c.composer.Trim(), c.engine.Trim()))
}

// Close releases the context and all its matrices. It is collective, and comes
// before MPI is finalised. A second Close does nothing.
func (c *Context) Close() error {
	err := c.enter()
	if errors.Is(err, errClosed) {
		return nil
	}
	if err != nil {
		return err
	}
	defer c.leave()
	c.closed = true
	err = c.conn.Check("Close", nil)
	if err != nil {
		// The others are in another call, and must not wait for this rank again.
		c.conn.Abandon(errors.New("it closed its context"))
	}
	return errors.Join(err, c.release())
}

// release frees all that is not in flight.
func (c *Context) release() error {
	c.engine.AbortIfBroken()
	err := c.matrices.Close()
	return errors.Join(err, c.composer.Trim(), c.engine.Close())
}
