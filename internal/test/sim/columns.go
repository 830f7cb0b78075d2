package sim

import (
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/dist"
)

func (d *gpuDevice) TotalColumns(s device.Stream, totals unsafe.Pointer, t dense.Totalling, shares int) error {
	rows, cols := t.A.Dims()
	written := unsafe.Slice((*dense.Total)(totals), cols*shares)
	work := func() {
		for share := range shares {
			from := dist.EvenSplit(rows, shares, share)
			to := dist.EvenSplit(rows, shares, share+1)
			ofShare := make([]dense.Total, cols)
			t.Sub(from, 0, to-from, cols).AddTo(ofShare)
			for j, total := range ofShare {
				written[j*shares+share] = total
			}
		}
	}
	result := dense.ViewOfTotals(written)
	result.OnDevice = true
	return d.submit(s, "TotalColumns", work, t.A.Array, t.B.Array, result)
}

func (d *gpuDevice) ScaleColumns(s device.Stream, c dense.Columns, factors dense.View) error {
	return d.submit(s, "ScaleColumns", func() { c.ScaleBy(factors) }, c.Array, factors)
}
