package pipeline

import (
	"fmt"
	"unsafe"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/ozaki"
)

// emulated is the arithmetic of package ozaki. It cuts a multiply's C into patches, and
// computes each from INT8 products if the guard allows, and otherwise classically. This
// file has what it needs and how long it takes; patches.go has the work that it queues.
//
// Its scratch has room for all lines of a box, so that each is converted only once:
//
//	| rows of A: norms, magnitudes, residues | columns of B: the same | a patch's products |
type emulated struct {
	kind  dense.Kind
	patch extent // the largest
	// These are the back end's.
	reports *reports
	tally   *backend.Tally

	wholeDepth int
	rows, cols converter
	products   unsafe.Pointer
	// basis only grows while the lines stay the same, since a change converts them again.
	basis   *ozaki.Basis
	refused []part // the patches of the multiply in progress that are left to cuBLAS
}

// largestPatch bounds the scratch for products. Larger INT8 products are no faster, and
// on an H100 those of 16384² take nearly twice as long for each element. A patch with
// fewer rows may have more columns.
var largestPatch = extent{rows: 16384, cols: 2048}

// sums returns the size of a plane's product.
func (patch extent) sums() int { return roundUp(patch.rows, device.SpareLines) * patch.cols }

func (*emulated) demands(wholeDepth int) demands {
	return demands{oneStream: true, longestSide: ozaki.Deepest, shallowest: ozaki.Shallowest(wholeDepth), waits: true}
}

func (e *emulated) scratchBytes(box dense.MNK) int {
	const sumBytes = 4
	sums := min(e.patch.sums(), extentOfC(box).sums())
	products := ozaki.Largest(e.kind).Planes() * sums * sumBytes
	return converterBytes(e.kind, box.M, box.K) + converterBytes(e.kind, box.N, box.K) + products
}

func (e *emulated) prepare(dev device.Device, s device.Stream) error {
	if err := dev.Prepare(s); err != nil {
		return err
	}
	if err := dev.PrepareResidues(e.kind); err != nil {
		return err
	}
	return e.reports.obtain(dev)
}

// time assumes the usual moduli. It counts the conversion of the fewer lines, since a
// strip finds the others converted.
func (e *emulated) time(size dense.MNK, gpu device.Info) float64 {
	return e.productsTime(size, ozaki.Usual(e.kind), gpu) + e.conversionTime(min(size.M, size.N), size.K, gpu)
}

// productsTime returns the seconds of the INT8 products, and of rebuilding C from them.
func (e *emulated) productsTime(size dense.MNK, basis *ozaki.Basis, gpu device.Info) float64 {
	// These are for each plane, as measured on an H100. The tensor cores hide most of their loads and stores.
	const (
		bytesPerSum     = 5
		bytesPerResidue = 0.25
		flopsPerSum     = 10
	)
	m, n, k := float64(size.M), float64(size.N), float64(size.K)
	fillsDevice := float64(gpu.Cores) * 128 * 128 // elements; fewer take as long
	planes := float64(basis.Planes())
	bytes := planes*(bytesPerSum*m*n+bytesPerResidue*(m+n)*k) + m*n*float64(e.kind.Size())
	return planes*(gemmLatency/2+2*max(m*n, fillsDevice)*k/gpu.Int8+flopsPerSum*m*n/gpu.PlainDouble) + bytes/gpu.Memory
}

// conversionTime returns the seconds in which some lines are measured, judged and converted.
func (e *emulated) conversionTime(lines, depth int, gpu device.Info) float64 {
	const (
		guardLatency    = 200e-6
		flopsPerElement = 40
	)
	bytesPerElement := float64(2*e.kind.Size() + ozaki.Usual(e.kind).Planes())
	return guardLatency + float64(lines)*float64(depth)*(bytesPerElement/gpu.Memory+flopsPerElement/gpu.PlainDouble)
}

// thinnestLayer is more than a strip, because every layer rebuilds its part of C.
func (*emulated) thinnestLayer(strip int) int { return 2 * strip }

func (e *emulated) beginBox(room workroom) {
	box := room.largest
	forRows := room.scratch
	forCols := unsafe.Add(forRows, converterBytes(e.kind, box.M, box.K))
	e.products = unsafe.Add(forCols, converterBytes(e.kind, box.N, box.K))
	e.rows = converter{scratch: forRows, capacity: box.M, report: e.reports.rows()}
	e.cols = converter{scratch: forCols, capacity: box.N, report: e.reports.cols()}
	e.wholeDepth = room.wholeDepth
}

// reports is the pinned memory in which kernels tell the guard what they have found.
type reports struct{ memory device.Pinned }

// reportsLayout has room for the lines of any box.
type reportsLayout struct {
	rows, cols [ozaki.Deepest]ozaki.Norms
	cosines    [ozaki.Deepest]float64
}

func (r *reports) obtain(dev device.Device) (err error) {
	if r.memory.Len() > 0 {
		return nil
	}
	r.memory, err = device.NewPinned(dev, int(unsafe.Sizeof(reportsLayout{})))
	if err != nil {
		return fmt.Errorf("%w: none can be pinned: %w", mem.ErrExhausted, err)
	}
	return nil
}

func (r *reports) layout() *reportsLayout { return (*reportsLayout)(r.memory.Ptr()) }
func (r *reports) rows() []ozaki.Norms    { return r.layout().rows[:] }
func (r *reports) cols() []ozaki.Norms    { return r.layout().cols[:] }
func (r *reports) cosines() []float64     { return r.layout().cosines[:] }
