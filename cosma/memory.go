package cosma

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/wire"
)

// allocation is memory of the library's own, in one space.
type allocation struct {
	ptr      unsafe.Pointer
	size     int
	region   mem.Region // unless it is on the device
	onDevice bool
	pinTried bool
	pinned   bool
}

// errSharingStopped means that the context has just turned to messages, so that
// whatever was planned for shared memory must be planned again.
var errSharingStopped = errors.New("shared memory is not usable")

const allocateStep = "allocating memory"

// allocate is collective. In shared space, the ranks of a node give one size
// and get one region, whose pages lie near the ranks that read them.
func (c *Context) allocate(space engine.Space, size int, reads func() []mem.Span) (a allocation, err error) {
	switch {
	case space == engine.Shared:
		if a.region, err = c.share(size, reads); err != nil && c.conn.Broken() == nil {
			c.stopSharing(err)
			return a, errSharingStopped
		}
	case space == engine.Private:
		a.region, err = mem.Private(size)
		if err == nil {
			err = checkHeadroom(size)
		}
	case size > 0:
		if err = c.openDevice(); err == nil {
			if a.ptr, err = c.device.Alloc(size); err != nil {
				err = fmt.Errorf("cannot allocate %s on the GPU: %w", mem.Format(int64(size)), err)
			}
		}
		a.onDevice = err == nil
	}
	if a.size = size; !a.onDevice {
		a.ptr = a.region.Ptr()
	}
	if err = c.conn.Check(allocateStep, err); err != nil {
		return allocation{}, errors.Join(err, c.free(&a))
	}
	return a, nil
}

// share has the first rank of each node make a region, and the others attach it.
func (c *Context) share(size int, reads func() []mem.Span) (region mem.Region, err error) {
	var own sharer
	var file *os.File
	first, inProcess := c.neighbours[0], c.conn.Info().InProcess
	alone := len(c.neighbours) == 1 || size == 0
	switch {
	case alone:
		region, err = mem.Private(size)
	case c.Rank() == first && inProcess:
		region, own.Handle, err = mem.Lend(size)
	case c.Rank() == first:
		if file, own.Handle, err = mem.Share(size); err == nil {
			defer file.Close()
		}
	}
	if c.spansSockets() {
		own.Reads = reads()
	}
	sharers, broken := wire.Gather(c.conn, allocateStep, own)
	switch err = cmp.Or(err, broken); {
	case err != nil || alone || sharers[first].Handle.Size == 0:
	case !inProcess:
		region, err = mem.Attach(sharers[first].Handle, c.ownPages(size, sharers))
	case c.Rank() != first:
		region, err = mem.Borrow(sharers[first].Handle)
	}
	if err == nil {
		err = checkHeadroom(size)
	}
	if err = c.conn.Check(allocateStep, err); err != nil {
		return mem.Region{}, errors.Join(err, region.Free())
	}
	return region, nil
}

// sharer is what a rank says about a shared region.
type sharer struct {
	Handle mem.Handle `json:",omitzero"` // from the first rank of a node
	Reads  []mem.Span `json:",omitempty"`
}

// spansSockets reports whether it matters which rank of this node reserves a page.
func (c *Context) spansSockets() bool {
	own := c.seats[c.Rank()].Socket
	return own != "" && slices.ContainsFunc(c.neighbours, func(rank int) bool { return c.seats[rank].Socket != own })
}

// ownPages returns the part of a shared region that this rank reserves.
func (c *Context) ownPages(size int, sharers []sharer) []mem.Span {
	users := make([]mem.User, len(c.neighbours))
	for i, rank := range c.neighbours {
		users[i] = mem.User{Socket: c.seats[rank].Socket, Reads: sharers[rank].Reads}
	}
	return mem.PagesOf(size, users, slices.Index(c.neighbours, c.Rank()))
}

// pin makes host memory fast for this rank's GPU, once. Memory that cannot be
// pinned still works, through the back end's bounce buffers.
func (c *Context) pin(a *allocation) {
	if a.pinTried || a.region.Len() == 0 || !c.config.GPU.Pinning {
		return
	}
	a.pinTried = true
	device := c.device.Device()
	err := device.Pin(a.ptr, a.size)
	if a.pinned = err == nil; err != nil && !device.IsPinned(dense.View{Ptr: a.ptr, Rows: a.size, Cols: 1}) {
		c.log.Warn("cannot pin host memory, so transfers are slower", "bytes", a.size, "cause", err)
	}
}

func (c *Context) free(a *allocation) (err error) {
	if a.onDevice {
		err = c.device.Device().Free(a.ptr)
	} else if a.pinned {
		err = c.device.Device().Unpin(a.ptr)
	}
	err = errors.Join(err, a.region.Free())
	*a = allocation{}
	return err
}
