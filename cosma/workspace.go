package cosma

import (
	"errors"
	"slices"

	"github.com/gocosma/gocosma/internal/device/transport"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/wire"
)

// workspace holds the buffers. All cached schedules use the same ones, in turn.
type workspace struct {
	buffers   [engine.Spaces]allocation
	transport *transport.Transport // nil unless some rank has a device buffer
}

// hostBytes returns a rank's share of a workspace of the given sizes.
func (c *Context) hostBytes(sizes [engine.Spaces]int) int64 {
	return int64(sizes[engine.Private] + sizes[engine.Shared]/len(c.neighbours))
}

func (w *workspace) isEmpty() bool {
	return !slices.ContainsFunc(w.buffers[:], func(a allocation) bool { return a.size > 0 })
}

func (w *workspace) sizes() (sizes [engine.Spaces]int) {
	for space, a := range w.buffers {
		sizes[space] = a.size
	}
	return sizes
}

// grown returns the sizes that serve a schedule and all that are cached.
func (w *workspace) grown(need [engine.Spaces]int) (sizes [engine.Spaces]int, grows bool) {
	for space, a := range w.buffers {
		sizes[space], grows = max(a.size, need[space]), grows || need[space] > a.size
	}
	return sizes, grows
}

// resize gives the workspace new sizes, for a schedule above all. It is collective.
func (c *Context) resize(sizes [engine.Spaces]int, s *engine.Schedule) error {
	var changes [engine.Spaces]bool
	for space, a := range c.buffers {
		changes[space] = sizes[space] != a.size
	}
	largest := int64(sizes[engine.Device])
	err := c.conn.Agree(wire.Ballot{Step: allocateStep}, wire.Any(&changes[0]), wire.Any(&changes[1]), wire.Any(&changes[2]), wire.Max(&largest))
	for space := range engine.Spaces {
		if err == nil && changes[space] {
			err = c.replace(space, sizes[space], s)
		}
	}
	if err == nil && largest > 0 && c.transport == nil {
		err = c.connect(int(largest))
	}
	if err != nil && c.conn.Broken() == nil {
		return errors.Join(err, c.dropWorkspace())
	}
	return err
}

func count(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

func (c *Context) replace(space engine.Space, size int, s *engine.Schedule) (err error) {
	if space == engine.Device {
		err = c.disconnect()
	}
	if err = c.conn.Check(allocateStep, errors.Join(err, c.free(&c.buffers[space]))); err == nil {
		c.buffers[space], err = c.allocate(space, size, s.SharedReads)
	}
	return err
}

func (c *Context) connect(largest int) (err error) {
	own := transport.Endpoint{Workspace: c.buffers[engine.Device].ptr, Largest: largest}
	if own.Workspace != nil {
		own.Device = c.device.Device()
	}
	if c.transport, err = transport.Connect(c.conn, c.cluster.Nodes, c.config.GPU, own); err == nil {
		c.conn.Device = c.transport
	}
	return err
}

// disconnect returns once no rank maps another's device buffer.
func (c *Context) disconnect() error {
	if c.transport == nil {
		return nil
	}
	err := c.transport.Close()
	c.transport, c.conn.Device = nil, nil
	return c.conn.Check("disconnecting the GPUs", err)
}

// dropWorkspace frees the buffers, and so forgets the schedules. It is collective.
func (c *Context) dropWorkspace() error {
	c.cache.Purge()
	err := c.disconnect()
	for space := range c.buffers {
		err = errors.Join(err, c.free(&c.buffers[space]))
	}
	return err
}
