package pipeline

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// Copy queues a copy of the engine's, to or from device memory. Between host and
// device it can neither scale nor transpose.
func (b *Backend) Copy(c *dense.Copy) error {
	isPlain := c.Alpha == 1 && c.Beta == 0 && c.Op == dense.NoTrans
	b.copiesAreMarked = false
	var failure device.FirstError
	for _, cols := range c.Cols {
		for _, rows := range c.Rows {
			dst := c.Dst.Sub(rows.Dst, cols.Dst, rows.Len, cols.Len)
			src := c.Src.SubOp(c.Op, rows.Src, cols.Src, rows.Len, cols.Len)
			if isPlain {
				failure.Note(b.device.Copy(device.Copies, dst, src))
			} else {
				failure.Note(b.device.Add(device.Copies, c.Alpha, c.Op, src, c.Beta, dst))
			}
		}
	}
	return failure.Err()
}

// IsCopying reports whether any copy that Copy has queued is still under way.
func (b *Backend) IsCopying() (bool, error) {
	if !b.copiesAreMarked {
		if err := b.device.Record(device.PackingEvent, device.Copies); err != nil {
			return false, err
		}
		b.copiesAreMarked = true
	}
	isDone, err := b.device.IsDone(device.PackingEvent)
	return !isDone, err
}

// Sync waits for the copies that Copy has queued.
func (b *Backend) Sync() error { return b.device.Sync(device.Copies) }
