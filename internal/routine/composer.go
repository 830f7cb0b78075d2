// Package routine composes the level-3 routines from what the engine can do: products
// and redistributions.
//
// Each routine halves its symmetric or triangular matrix until the blocks on the
// diagonal are small enough. The blocks beside the diagonal are ordinary products, on
// the matrices where they lie. A block on it, a leaf, passes through a scratch matrix,
// since only one of its triangles may be touched.
//
// The outcome is a [Program]: a list of steps, which is the same on all ranks. All
// its steps are planned, and all their memory is obtained, before the first one runs.
package routine

import (
	"errors"

	"github.com/gocosma/gocosma/internal/call"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/machine/resource"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/wire"
)

// Composer prepares the composed routines of one context, and keeps their scratch memory.
type Composer struct {
	// LargestLeaf bounds the order of the leaves, so that tests can halve small matrices.
	LargestLeaf int

	rank     *resource.Rank
	backends *resource.Backends
	matrices *matrix.Registry
	engine   *engine.Engine
	layouts  layouts
	arena    arena
}

// NewComposer returns a composer that holds no memory yet.
func NewComposer(rank *resource.Rank, backends *resource.Backends, allocator *resource.Allocator, matrices *matrix.Registry, e *engine.Engine) *Composer {
	return &Composer{
		rank:     rank,
		backends: backends,
		matrices: matrices,
		engine:   e,
		layouts:  newLayouts(&rank.Machine),
		arena:    arena{rank: rank, allocator: allocator},
	}
}

// Trim releases the scratch memory. All ranks do so together.
func (c *Composer) Trim() error { return c.arena.free() }

// mostThrift is how many times smaller than they should be the leaves may become.
const mostThrift = 32

// Prepare returns a program that is ready to run. If memory is short, it tries ever
// smaller leaves. It is collective, and touches no element.
func (c *Composer) Prepare(asked call.Checked) (*Program, error) {
	for thrift := 1; ; {
		p, err := c.compose(&asked, thrift)
		if err == nil {
			err = c.ready(p)
		}
		switch {
		case err == nil:
			return p, nil
		case c.rank.Conn.Broken() != nil:
			return nil, err
		case errors.Is(err, resource.ErrSharingStopped): // try again, with private scratch matrices
		case errors.Is(err, mem.ErrExhausted) && thrift < mostThrift:
			thrift *= 2
		default:
			return nil, errors.Join(err, c.arena.free())
		}
	}
}

// ready plans a program's steps, and obtains their memory.
func (c *Composer) ready(p *Program) error {
	sharing := c.rank.Machine.Topology.Sharing
	if err := c.admit(p); err != nil {
		return err
	}
	// Under a cap, planning cuts the workspace back. Only then is there room for scratch.
	for _, s := range p.steps {
		if err := s.plan(p); err != nil {
			return err
		}
	}
	if sharing != c.rank.Machine.Topology.Sharing {
		return resource.ErrSharingStopped
	}
	if err := c.arena.lend(p.scratch); err != nil {
		return err
	}
	if p.onGPU {
		if err := c.readyGPUs(); err != nil {
			return err
		}
	}
	for _, s := range p.steps {
		if err := s.reserve(p); err != nil {
			return errors.Join(err, c.arena.free())
		}
	}
	return nil
}

// admit settles what a program takes of the memory limit, beside its steps' buffers.
// It refuses scratch matrices that would leave too little for those, unless they are
// as small as they can be.
func (c *Composer) admit(p *Program) (err error) {
	scratch := p.scratch.hostBytes(c.rank.Machine.Topology)
	limit := c.rank.Limit()
	p.held = scratch
	var allowed int64
	if limit.IsCap {
		operands := p.operandBytes()
		p.held += operands
		allowed = (limit.Room.Most - operands) / 2
	} else {
		allowed, err = c.arena.allowance(scratch)
	}
	if err == nil && scratch > allowed && p.thrift < mostThrift {
		return mem.ErrExhausted
	}
	return err
}

// readyGPUs pins the scratch memory, and notes if allocating has cost a GPU what had been reserved.
func (c *Composer) readyGPUs() error {
	if _, isOpen := c.backends.GPU(); isOpen {
		c.arena.pin()
	}
	hasShrunk := c.backends.HasShrunk()
	err := c.rank.Conn.Agree(wire.Ballot{Activity: resource.AllocateActivity}, wire.Any(&hasShrunk))
	if hasShrunk {
		c.backends.ForgetReserved()
	}
	return err
}
