package cosma

import (
	"errors"
	"fmt"

	"github.com/gocosma/gocosma/internal/deal"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/layout"
)

// NewMatrix returns a matrix of zeros in the library's own memory, which a GPU
// reads faster than a Go slice. It is collective.
func NewMatrix[T layout.Scalar](ctx *Context, l layout.Layout) (*Matrix[T], error) {
	return typed[T](ctx.newMatrix(dense.KindOf[T](), l, false))
}

// NewDeviceMatrix returns a matrix of zeros in the memory of its owners' GPUs.
// It is collective.
func NewDeviceMatrix[T layout.Scalar](ctx *Context, l layout.Layout) (*Matrix[T], error) {
	return typed[T](ctx.newMatrix(dense.KindOf[T](), l, true))
}

func typed[T layout.Scalar](v view, err error) (*Matrix[T], error) {
	if err != nil {
		return nil, err
	}
	return &Matrix[T]{v}, nil
}

func (c *Context) distribution(l layout.Layout) (*engine.Distribution, error) {
	switch l := l.(type) {
	case layout.BlockCyclic:
		return deal.BlockCyclic(l).Distribution(c.Size())
	case layout.Grid:
		return deal.Grid(l).Distribution(c.Size())
	case *layout.BlockCyclic:
		if l != nil {
			return c.distribution(*l)
		}
	case *layout.Grid:
		if l != nil {
			return c.distribution(*l)
		}
	case nil:
	default:
		return nil, fmt.Errorf("the layout is a %T: want a layout.BlockCyclic or a layout.Grid", l)
	}
	return nil, errors.New("the layout is nil")
}

func (c *Context) newMatrix(kind dense.Kind, l layout.Layout, onDevice bool) (view, error) {
	if err := c.enter(); err != nil {
		return view{}, err
	}
	defer c.leave()
	d, err := c.distribution(l)
	args := []string{"type=" + kind.String(), fmt.Sprint("device=", onDevice)}
	if err == nil {
		args = append(args, describeOperand("matrix", newView(nil, d, onDevice).operand)...)
	}
	if err := c.agree("NewMatrix", err, args...); err != nil {
		return view{}, err
	}
	return c.store(kind, d, onDevice, []int{c.Rank()})
}

// store allocates a matrix, of which this rank will multiply what some owners
// hold. It is collective.
func (c *Context) store(kind dense.Kind, d *engine.Distribution, onDevice bool, owners []int) (view, error) {
	space, cells := engine.Private, d.Store(c.Rank(), c.cluster.Nodes)
	var err error
	if onDevice {
		space = engine.Device
	} else if err = c.checkRoom(kind, d); d.Arrays != nil {
		space = engine.Shared
	}
	if err := c.conn.Check(allocateStep, err); err != nil {
		return view{}, err
	}
	s := &storage{ctx: c, id: c.newMatrixID(), kind: kind, order: columnMajor, stored: d, own: d.OwnedBy(c.Rank()), onDevice: onDevice}
	s.memory, err = c.allocate(space, cells.Elements*kind.Size(), func() []mem.Span { return cells.ArraysOf(d, kind, owners) })
	if err != nil {
		return view{}, err
	}
	c.matrices[s] = true
	s.cells = cells.Views(d, dense.View{Ptr: s.memory.ptr, Kind: kind, OnDevice: onDevice})
	s.sortByAddress()
	if onDevice {
		if err := c.conn.Check(allocateStep, c.clearOnDevice(s)); err != nil {
			return view{}, errors.Join(err, c.discard(s))
		}
	}
	return newView(s, d, onDevice), nil
}

// bytesOnHost returns what the ranks of this host hold of a matrix.
func (c *Context) bytesOnHost(kind dense.Kind, d *engine.Distribution) (bytes int64) {
	for cell, owner := range d.All() {
		if rows, cols := d.Dims(cell); c.seats[owner].Host == c.seats[c.Rank()].Host {
			bytes += int64(rows * cols * kind.Size())
		}
	}
	return bytes
}

// checkRoom refuses a matrix that the host cannot hold. The system would grant
// the address space, and kill the job later. For the same reason, what it says is
// free takes no account of the matrices that have not been filled yet.
func (c *Context) checkRoom(kind dense.Kind, d *engine.Distribution) error {
	const worthAsking = 64 << 20
	need := c.bytesOnHost(kind, d)
	if need < worthAsking || c.seats[c.Rank()].Memory == 0 {
		return nil
	}
	unclaimed := c.seats[c.Rank()].Memory
	for s := range c.matrices {
		if !s.onDevice {
			unclaimed -= c.bytesOnHost(s.kind, s.stored)
		}
	}
	if free := max(0, min(unclaimed, host.AvailableMemory())); need > free {
		return fmt.Errorf("%w: a %d×%d matrix needs %s on this node, which has %s available: %s is missing",
			ErrMemory, d.Rows.Len, d.Cols.Len, mem.Format(need), mem.Format(free), mem.Format(need-free))
	}
	return nil
}

func (c *Context) clearOnDevice(s *storage) (err error) {
	for _, cell := range s.own {
		if v := s.cells[s.stored.Index(cell)]; !v.Empty() {
			err = errors.Join(err, c.copyOnDevice(v, v, 0))
		}
	}
	return err
}

// copyOnDevice sets dst = alpha·src and waits for it.
func (c *Context) copyOnDevice(dst, src dense.View, alpha complex128) error {
	whole := dense.Copy{Dst: dst, Src: src, Rows: []dense.Run{{Len: dst.Rows}}, Cols: []dense.Run{{Len: dst.Cols}}, Alpha: alpha}
	return errors.Join(c.device.Copy(&whole), c.device.Sync())
}
