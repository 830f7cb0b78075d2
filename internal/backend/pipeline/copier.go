package pipeline

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// Copy queues a copy of the engine's, to or from device memory. Between host and
// device it can keep to a mask, but not scale, transpose or conjugate.
func (b *Backend) Copy(c *dense.Copy) error {
	b.copiesAreMarked = false
	var failure device.FirstError
	for _, cols := range c.Cols {
		for _, rows := range c.Rows {
			sum := device.Sum{
				Dst:   c.Dst.Sub(rows.Dst, cols.Dst, rows.Len, cols.Len),
				Op:    c.Op,
				Alpha: c.Alpha,
				Beta:  c.Beta,
				Mask:  c.Mask.From(rows.Dst, cols.Dst),
			}
			if c.Alpha != 0 {
				sum.Src = c.Src.SubOp(c.Op, rows.Src, cols.Src, rows.Len, cols.Len)
			}
			failure.Note(b.copyBlock(sum))
		}
	}
	return failure.Err()
}

func (b *Backend) copyBlock(sum device.Sum) error {
	if sum.Dst.Empty() || sum.Mask.SelectsNone(sum.Dst.Rows, sum.Dst.Cols) {
		return nil
	}
	if sum.Mask.SelectsAll(sum.Dst.Rows, sum.Dst.Cols) {
		sum.Mask = dense.Mask{}
	}
	isPlain := sum.Alpha == 1 && sum.Beta == 0 && sum.Op == dense.NoTrans
	crossesBus := sum.Dst.OnDevice != sum.Src.OnDevice
	switch {
	case isPlain && sum.Mask.Triangle == dense.Full:
		return b.device.Copy(device.Copies, sum.Dst, sum.Src)
	case isPlain && crossesBus:
		return b.copyByColumns(sum.Dst, sum.Src, sum.Mask)
	}
	return b.device.Add(device.Copies, sum)
}

// copyByColumns copies what a mask selects, in rectangles, as the bus needs it. So
// each column that the diagonal cuts is a copy of its own.
func (b *Backend) copyByColumns(dst, src dense.View, mask dense.Mask) error {
	var failure device.FirstError
	for j := 0; j < dst.Cols; {
		first, end := mask.Rows(j, 0, dst.Rows)
		cols := 1
		for j+cols < dst.Cols && mask.From(0, j).SelectsAll(dst.Rows, cols+1) {
			cols++
		}
		if first < end {
			failure.Note(b.device.Copy(device.Copies, dst.Sub(first, j, end-first, cols), src.Sub(first, j, end-first, cols)))
		}
		j += cols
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
