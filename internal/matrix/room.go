package matrix

import (
	"fmt"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/machine/resource"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/layout"
)

// bytesOnHost returns what the ranks of this host hold of a matrix.
func (r *Registry) bytesOnHost(kind dense.Kind, d *dist.Distribution) (bytes int64) {
	for cell, owner := range d.All() {
		if r.rank.Host.Has(owner) {
			rows, cols := d.Dims(cell)
			bytes += int64(rows * cols * kind.Size())
		}
	}
	return bytes
}

// checkRoom refuses a matrix that the host cannot hold. The system would grant
// the address space, and kill the job later. For the same reason, what it says is
// free takes no account of the matrices that have not been filled yet.
func (r *Registry) checkRoom(kind dense.Kind, d *dist.Distribution) error {
	const worthAsking = 64 << 20
	need := r.bytesOnHost(kind, d)
	atSurvey := r.rank.Seat.Memory
	if need < worthAsking || atSurvey == 0 {
		return nil
	}
	unclaimed := atSurvey
	for s := range r.allocated {
		if !s.OnDevice {
			unclaimed -= r.bytesOnHost(s.Kind, s.stored)
		}
	}
	free := max(0, min(unclaimed, host.AvailableMemory()))
	if need <= free {
		return nil
	}
	return fmt.Errorf("%w: a %d×%d matrix needs %s on this node, which has %s available: %s is missing",
		mem.ErrExhausted, d.Rows.Len, d.Cols.Len, mem.Format(need), mem.Format(free), mem.Format(need-free))
}

// CheckGather returns this rank's objection to copying a view into a Go slice on
// one rank. Go's allocator cannot fail gracefully, so the room must be there.
func (r *Registry) CheckGather(v View, root int) error {
	if err := v.Fault(); err != nil {
		return err
	}
	rows, cols := v.Operand.Dims()
	d, err := Distribution(layout.Single(rows, cols, root), r.rank.Machine.Ranks())
	if err != nil {
		return err
	}
	err = r.checkRoom(v.Storage.Kind, d)
	if err != nil || r.rank.Number != root {
		return err
	}
	need := int64(rows * cols * v.Storage.Kind.Size())
	limit := r.rank.Limit()
	if limit.IsCap && need > limit.Room.Most {
		return limit.Refuse(need)
	}
	addresses := host.AddressSpace()
	if addresses > 0 && need > max(addresses-resource.RuntimeHeadroom, addresses/4) {
		return fmt.Errorf("%w: the gathered matrix needs %s, and ulimit -v leaves %s", mem.ErrExhausted, mem.Format(need), mem.Format(addresses))
	}
	return nil
}
