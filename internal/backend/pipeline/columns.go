package pipeline

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// The work of this file is on arrays in device memory, and is complete when it returns.

// mostColumns is how many columns one kernel takes. It bounds the notepad.
const mostColumns = 1 << 14

// notepad is a little device memory, for totals and factors.
type notepad struct {
	ptr  unsafe.Pointer
	size int
}

// notepadFor returns device memory of the size of a host vector.
func (b *Backend) notepadFor(vector dense.View) (dense.View, error) {
	if b.notepad.size < vector.Bytes() {
		if err := b.freeNotepad(); err != nil {
			return dense.View{}, err
		}
		ptr, err := b.Alloc(vector.Bytes())
		if err != nil {
			return dense.View{}, err
		}
		b.notepad = notepad{ptr: ptr, size: vector.Bytes()}
	}
	vector.Ptr = b.notepad.ptr
	vector.OnDevice = true
	return vector, nil
}

func (b *Backend) freeNotepad() error {
	old := b.notepad
	b.notepad = notepad{}
	if old.size == 0 {
		return nil
	}
	return b.device.Free(old.ptr)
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
