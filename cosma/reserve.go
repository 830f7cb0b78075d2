package cosma

import (
	"fmt"

	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/wire"
)

// reservations records what the back ends have set aside. It is the same on all ranks.
type reservations struct {
	onCPU bool
	// epoch rises whenever a GPU gives up memory that a schedule had reserved.
	epoch int
}

// reserve has the back ends obtain what a product needs, so that a want of memory
// shows before C is touched. It is collective, unless it has been done before.
func (c *Context) reserve(p *compiled) error {
	switch {
	case p.product == nil:
		return nil
	case p.onGPU && p.isReserved && p.reservedIn == c.reserved.epoch:
		return nil
	case !p.onGPU && c.reserved.onCPU:
		return nil
	}
	if err := c.conn.Check("reserving memory", p.reserve()); err != nil {
		return err
	}
	p.isReserved = true
	p.reservedIn = c.reserved.epoch
	c.reserved.onCPU = c.reserved.onCPU || !p.onGPU
	return nil
}

func (p *compiled) reserve() error {
	if !p.onGPU {
		return p.backend.Reserve(nil) // the same for every product, so idle ranks do it too
	}
	for panel := range p.FirstPanels(p.product) {
		if err := p.backend.Reserve(panel); err != nil {
			return err
		}
	}
	return nil
}

// forgetReserved makes the GPU's schedules reserve again. All ranks do so together.
func (c *Context) forgetReserved() {
	c.reserved.epoch++
	if c.device != nil {
		c.device.ForgetReserved()
	}
}

// worthMeasuring is the size from which buffers are checked against what is free now.
const worthMeasuring = 16 << 20

// measureRoom returns what the poorest rank's buffers can take now, which is less
// than at first if the program has grown since. It is collective.
func (c *Context) measureRoom() (room, error) {
	now := c.seats[c.Rank()]
	now.Memory = host.AvailableMemory()
	now.AddressSpace = host.AddressSpace()
	own := now.room(c.ranksOnHost, c.conn.Info().InProcess)
	held := c.hostBytes(c.sizes())
	least := room{most: min(c.room.most, own.most+held), fair: min(c.room.fair, own.fair+held)}
	err := c.conn.Agree(wire.Ballot{Step: "planning"}, wire.Min(&least.most), wire.Min(&least.fair))
	return least, err
}

// runtimeHeadroom is the address space that Go may need at any time, since its
// heap grows in large steps. Without it, it ends the process.
const runtimeHeadroom = 128 << 20

// checkHeadroom refuses an allocation that has just taken that.
func checkHeadroom(size int) error {
	const negligible = 1 << 20
	if size < negligible {
		return nil
	}
	left := host.AddressSpace()
	if left == 0 || left >= runtimeHeadroom {
		return nil
	}
	return fmt.Errorf("%w: allocating %s would leave only %s under ulimit -v or -d: raise the limit",
		ErrMemory, mem.Format(int64(size)), mem.Format(left))
}
