package pipeline

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// The work of this file is on arrays in device memory, and is complete when it returns.

// mostColumns is how many columns one kernel takes.
const mostColumns = 1 << 14

// notepadBytes holds a total, or else a factor, for each of them. The notepad never
// grows, because freeing device memory waits for all work on the GPU.
const notepadBytes = mostColumns * int(unsafe.Sizeof(dense.Total{}))

// notepadFor returns the notepad in the shape of a host vector.
func (b *Backend) notepadFor(vector dense.View) (dense.View, error) {
	if b.notepad == nil {
		ptr, err := b.Alloc(notepadBytes)
		if err != nil {
			return dense.View{}, err
		}
		b.notepad = ptr
	}
	vector.Ptr = b.notepad
	vector.OnDevice = true
	return vector, nil
}

func (b *Backend) freeNotepad() error {
	old := b.notepad
	b.notepad = nil
	if old == nil {
		return nil
	}
	return b.device.Free(old)
}

// AddTotals is [dense.Totalling.AddTo].
func (b *Backend) AddTotals(t dense.Totalling, totals []dense.Total) error {
	rows, cols := t.A.Dims()
	for j := 0; j < cols; j += mostColumns {
		err := b.addFewTotals(t.Sub(0, j, rows, min(mostColumns, cols-j)), totals[j:])
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *Backend) addFewTotals(t dense.Totalling, totals []dense.Total) error {
	// Few columns keep a GPU busy only if they are cut into shares.
	const shortestShare = 4096
	rows, cols := t.A.Dims()
	shares := min(mostColumns/cols, dense.Ceil(rows, shortestShare))

	b.ofShares = slices.Grow(b.ofShares[:0], cols*shares)
	ofShares := b.ofShares[:cols*shares]
	onHost := dense.ViewOfTotals(ofShares)
	onDevice, err := b.notepadFor(onHost)
	if err != nil {
		return err
	}
	err = b.device.TotalColumns(device.Copies, onDevice.Ptr, t, shares)
	if err != nil {
		return err
	}
	err = cmp.Or(b.device.Copy(device.Copies, onHost, onDevice), b.Sync())
	for j := range cols {
		for share := range shares {
			totals[j].Merge(&ofShares[j*shares+share])
		}
	}
	return err
}

// ScaleColumns is [dense.Columns.ScaleBy].
func (b *Backend) ScaleColumns(c dense.Columns, factors dense.View) error {
	rows, cols := c.Dims()
	for j := 0; j < cols; j += mostColumns {
		width := min(mostColumns, cols-j)
		err := b.scaleFewColumns(c.Sub(0, j, rows, width), factors.Sub(j, 0, width, 1))
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *Backend) scaleFewColumns(c dense.Columns, factors dense.View) error {
	onDevice, err := b.notepadFor(factors)
	if err != nil {
		return err
	}
	err = b.device.Copy(device.Copies, onDevice, factors)
	if err == nil {
		err = b.device.ScaleColumns(device.Copies, c, onDevice)
	}
	return cmp.Or(err, b.Sync())
}
