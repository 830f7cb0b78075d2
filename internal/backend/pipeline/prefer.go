package pipeline

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/ozaki"
)

// worthEmulating is the share of the native time that emulation must be predicted to beat.
const worthEmulating = 0.95

// arrangeFastest is arrange, for a shape in native arithmetic. If the settings ask for
// emulation it takes that instead, unless it would be slower.
func (b *Backend) arrangeFastest(s shape, budget int) (a arrangement, fits bool) {
	native, fits := arrange(s, b.config, budget)
	if !b.config.Emulation || !fits {
		return native, fits
	}
	if b.device.Info().Int8 == 0 {
		native.refusal = noTensorCores
		return native, true
	}
	if emulated, gains := b.emulationWithin(s, budget); gains {
		return emulated, true
	}
	native.refusal = tooSmall
	if _, wouldGain := b.emulationWithin(s, unlimited); wouldGain {
		native.refusal = noMemory
	}
	return native, true
}

// fallBack returns the native arrangement of a shape for which an emulated one has been
// given room. That has room for a native box too.
func (b *Backend) fallBack(s shape, why refusal) arrangement {
	native, _ := arrange(s, b.config, min(b.arena.size, b.config.memoryLimit()))
	native.refusal = why
	return native
}

// neverIdle returns a device whose cores a native product fills at any size. That is nearer
// the truth for a small C, where cuBLAS divides k.
func neverIdle(gpu device.Info) device.Info {
	gpu.Cores = 0
	return gpu
}

// emulationWithin returns the emulated arrangement of a shape in some bytes, and whether
// that beats the native one.
func (b *Backend) emulationWithin(s shape, budget int) (a arrangement, gains bool) {
	gpu := b.device.Info()
	native, _ := arrange(s, b.config, budget)
	e := b.emulations[s.kind]
	s.arithmetic = e
	a, fits := arrange(s, b.config, budget)
	if !fits || a.box.K < ozaki.Shallowest(s.wholeDepth) {
		return a, false
	}
	setUp := e.setUpTime(a.box, gpu)
	gainsOnDevice := setUp+e.time(a.box, gpu) < worthEmulating*native.arithmetic.time(a.box, neverIdle(gpu))
	return a, gainsOnDevice && b.termTime(&a, setUp) < worthEmulating*b.termTime(&native, 0)
}

// setUpTime returns what time leaves out of a box: the conversion of its more numerous lines.
func (e *emulated) setUpTime(box dense.MNK, gpu device.Info) float64 {
	return e.conversionTime(max(box.M, box.N), box.K, gpu)
}

// termTime predicts the seconds of a term, with its copies, given what a box takes
// besides its multiplies.
func (b *Backend) termTime(a *arrangement, setUp float64) float64 {
	gpu := b.device.Info()
	boxes := a.size.Over(a.box)
	spec := boxSpec{size: a.box, kind: a.kind, arithmetic: a.arithmetic, shallowest: a.demands().shallowest}
	spec.uploads = operands{a: a.onHost.a, b: a.onHost.b}
	if a.singleTerm && boxes == dense.Unsplit {
		spec.downloadsC = a.onHost.c
		return setUp + b.courseOf(spec).seconds
	}

	// One box's copies go on beside another's multiplies.
	var bus float64
	if a.onHost.a {
		bus += spec.copyTime(a.box.M, a.box.K, gpu)
	}
	if a.onHost.b {
		bus += spec.copyTime(a.box.K, a.box.N, gpu)
	}
	if a.onHost.c && (a.singleTerm || !a.keepsC()) {
		bus += spec.copyTime(a.box.M, a.box.N, gpu) / float64(boxes.K)
	}
	return float64(boxes.Volume()) * max(bus, setUp+a.arithmetic.time(a.box, gpu))
}

// IsBoundByUploads reports whether A and B take about as long to go up as cuBLAS takes to
// multiply them. Faster arithmetic then gains nothing, in panels of any depth.
func IsBoundByUploads(size dense.MNK, kind dense.Kind, gpu device.Info) bool {
	spec := boxSpec{size: size, kind: kind}
	uploads := spec.copyTime(size.M+size.N, size.K, gpu)
	return uploads >= worthEmulating*classical{kind: kind}.time(size, neverIdle(gpu))
}

// Speedup returns how many times as fast emulation makes a product on the device, or 1
// if it would not be emulated.
func Speedup(size dense.MNK, kind dense.Kind, gpu device.Info) float64 {
	if gpu.Int8 == 0 || size.K < ozaki.Shallowest(size.K) {
		return 1
	}
	e := emulated{kind: kind}
	size = size.Over(size.Over(dense.MNK{M: ozaki.Deepest, N: ozaki.Deepest, K: ozaki.Deepest})) // a box
	share := (e.setUpTime(size, gpu) + e.time(size, gpu)) / classical{kind: kind}.time(size, neverIdle(gpu))
	if share >= worthEmulating {
		return 1
	}
	return 1 / share
}
