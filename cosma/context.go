package cosma

import (
	"cmp"
	"errors"
	"log/slog"
	"runtime"
	"runtime/debug"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/device/cuda"
	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/settings"
	"github.com/gocosma/gocosma/internal/wire"
)

// Context is one rank's share of the library's state: its channel to the other
// ranks, its back ends, its buffers and its cached plans.
type Context struct {
	config     config
	conn       *wire.Conn
	rank, size int
	log        *slog.Logger
	machine
	backends
	workspace

	runner     *engine.Runner
	cache      *simplelru.LRU[digest.Hash, *compiled]
	matrices   map[*storage]bool // those whose memory is the library's
	reserved   reservations
	lastMatrix int64 // the highest number that a matrixID may have
	// pairsFreely is set once ranks have paired a new wrapped array with a used one.
	pairsFreely bool
	call        call            // in progress
	describe    func() []string // call.describe, bound once so that a call allocates nothing
	last        Stats
	busy        atomic.Bool
	// keepsThread is set if a call stays on one OS thread, for MPI's sake. Goroutine
	// ranks would each take a thread of their own.
	keepsThread bool
	closed      bool
}

// cachedPlans bounds the cache. All ranks see the same calls, so their caches agree.
const cachedPlans = 64

// New returns a context on a group of ranks, set up by the COSMA_* variables
// and then the options. It is collective.
func New(ranks comm.Comm, options ...Option) (*Context, error) {
	if ranks == nil {
		return nil, errors.New("the communicator is nil")
	}
	link, err := wire.Open(ranks)
	if err != nil {
		return nil, err
	}
	keepsThread := !link.Info().InProcess
	if keepsThread {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
	}
	environment, malformed := settings.FromEnv()
	c := &Context{config: config{environment, cuda.Driver{}}, matrices: map[*storage]bool{}, keepsThread: keepsThread}
	for _, option := range options {
		if option != nil {
			option(&c.config)
		}
	}
	c.rank, c.size = link.Rank(), link.Size()
	c.log, c.describe = c.config.Logger(link.Rank()), c.call.describe
	if c.conn, err = wire.NewConn(link, c.log, c.config.Timeout); err != nil {
		return nil, err
	}
	c.cache, _ = simplelru.NewLRU[digest.Hash, *compiled](cachedPlans, nil) // fails only for a size below 1
	if err := c.start(cmp.Or(malformed, c.config.check())); err != nil {
		return nil, errors.Join(err, c.release())
	}
	return c, nil
}

func (c *Context) start(invalid error) error {
	common := append(c.config.Common(), "transport="+c.conn.Info().Name, "gocosma="+version())
	if err := c.agree("New", invalid, common...); err != nil {
		return err
	}
	for _, name := range c.config.Unknown {
		if c.Rank() == 0 {
			c.log.Warn(name + " is not a setting of gocosma, and is ignored")
		}
	}
	if err := c.survey(); err != nil {
		return err
	}
	c.runner = engine.NewRunner(c.conn, c.threads)
	return c.openBackends()
}

// version returns this module's version in the running program.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/gocosma/gocosma" {
				return module.Version
			}
		}
	}
	return "(devel)"
}

// agree opens a collective call whose arguments are given as name=value.
func (c *Context) agree(step string, err error, args ...string) error {
	return c.conn.AgreeOn(step, err, args...)
}

// Errors of these classes are found by [errors.Is], alike on all ranks.
var (
	// ErrMemory is a want of memory, on the host or on a GPU.
	ErrMemory = mem.ErrExhausted
	// ErrBroken is a time-out, a cancellation or a failure of the transport.
	// After it the context can only be closed.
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
	c.abortIfBroken()
	if c.keepsThread {
		runtime.UnlockOSThread()
	}
	c.busy.Store(false)
}

// abortIfBroken frees the GPU from transfers that will never complete.
func (c *Context) abortIfBroken() {
	if c.transport == nil || c.conn.Broken() == nil {
		return
	}
	if err := c.transport.Abort(); err != nil {
		c.log.Warn("cannot abort the transfers between GPUs", "cause", err)
	}
}

// Rank returns this rank's number, from 0.
func (c *Context) Rank() int { return c.rank }

// Size returns the number of ranks.
func (c *Context) Size() int { return c.size }

// Trim releases the cached plans, and the buffers on host and GPU. Matrices and
// plans stay valid. It is collective.
func (c *Context) Trim() error {
	if err := c.enter(); err != nil {
		return err
	}
	defer c.leave()
	if err := c.agree("Trim", nil); err != nil {
		return err
	}
	err := c.dropWorkspace()
	if c.device != nil {
		err = errors.Join(err, c.device.Trim())
	}
	return c.conn.Check("Trim", err)
}

// Close releases the context and all its matrices. It is collective, and comes
// before MPI is finalised. A second Close does nothing.
func (c *Context) Close() error {
	if err := c.enter(); errors.Is(err, errClosed) {
		return nil
	} else if err != nil {
		return err
	}
	defer c.leave()
	c.closed = true
	err := c.agree("Close", nil)
	if err != nil {
		// The others are in another call, and must not wait for this rank again.
		c.conn.Abandon(errors.New("it closed its context"))
	}
	return errors.Join(err, c.release())
}

// release frees all that is not in flight.
func (c *Context) release() (err error) {
	c.abortIfBroken()
	if c.runner != nil {
		c.runner.Close()
	}
	for s := range c.matrices {
		err = errors.Join(err, c.discard(s))
	}
	if c.conn.Broken() == nil {
		err = errors.Join(err, c.dropWorkspace())
	}
	withdraws := c.conn.Info().InProcess && c.transport == nil
	if err = errors.Join(err, c.conn.Close()); withdraws {
		err = errors.Join(err, c.dropWorkspace())
	}
	if c.device != nil && c.isEmpty() {
		err = errors.Join(err, c.device.Close())
	} else if c.device != nil && c.transport == nil { // freeing would wait for a stuck transfer
		err = errors.Join(err, c.device.Trim())
	}
	return err
}
