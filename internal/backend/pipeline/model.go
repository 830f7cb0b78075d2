package pipeline

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// The constants of the model, as measured on an H100.
const (
	copyLatency  = 5e-6   // seconds
	gemmLatency  = 10e-6  // seconds
	pieceLatency = 100e-9 // seconds, for each column of which a copy takes only a piece
	memoryPerBus = 40     // the rate of device memory, relative to the bus

	// A bus that other guests of the machine use too has this share of its rate.
	crowdedRate = 0.76
	// So has pageable memory, which goes as fast as the CPUs copy it.
	pageableRate = 0.8

	// While both directions are busy, each has this share of its rate.
	freeDuplex     = 0.8
	crowdedDuplex  = 0.6
	pageableDuplex = 0.6
)

// crowded returns a device whose bus other traffic has slowed.
func crowded(gpu device.Info) device.Info {
	gpu.Bus *= crowdedRate
	return gpu
}

// copyTime returns the seconds in which some whole columns cross the bus.
func (spec *boxSpec) copyTime(rows, cols int, gpu device.Info) float64 {
	return copyLatency + spec.busTime(rows, cols, gpu)
}

// blockTime returns the seconds in which a block of op(X) crosses the bus.
func (spec *boxSpec) blockTime(op dense.Op, block, whole extent, gpu device.Info) float64 {
	rows, cols := dense.Orient(op, block.rows, block.cols)
	wholeRows, _ := dense.Orient(op, whole.rows, whole.cols)
	time := spec.busTime(rows, cols, gpu)
	if rows < wholeRows && !spec.pageable { // a chunk has no gaps
		time += pieceLatency * float64(cols)
	}
	return copyLatency + time
}

// An extent is the size of a matrix.
type extent struct{ rows, cols int }

func extentOfA(size dense.MNK) extent { return extent{rows: size.M, cols: size.K} }
func extentOfB(size dense.MNK) extent { return extent{rows: size.K, cols: size.N} }
func extentOfC(size dense.MNK) extent { return extent{rows: size.M, cols: size.N} }

// busTime is the part of a copy's time that goes with its bytes.
func (spec *boxSpec) busTime(rows, cols int, gpu device.Info) float64 {
	time := float64(rows) * float64(cols) * float64(spec.kind.Size()) / gpu.Bus
	if spec.pageable {
		time /= pageableRate
	}
	return time
}

// effort is what a multiply asks of the device's cores and of its memory.
type effort struct{ flops, words float64 }

// effortOfGemm counts the cores that idle in the last wave of thread blocks as if they worked.
func effortOfGemm(size dense.MNK, kind dense.Kind, gpu device.Info) effort {
	m, n, k := float64(size.M), float64(size.N), float64(size.K)
	idleElements := 0.03 * float64(gpu.Cores) * 128 * 128 * 8 / float64(kind.Size())
	return effort{
		flops: kind.Flops() * (m*n + idleElements) * k,
		words: 0.5*(m*k+k*n) + m*n,
	}
}

func (e effort) time(kind dense.Kind, gpu device.Info) float64 {
	return gemmLatency + e.flops/gpu.Flops(kind) + e.words*float64(kind.Size())/(memoryPerBus*gpu.Bus)
}

// Estimate returns about how many seconds a device takes for a product in host
// memory, in classical arithmetic or, if that is allowed and faster, emulated.
func Estimate(size dense.MNK, kind dense.Kind, gpu device.Info, mayEmulate bool) float64 {
	spec := boxSpec{size: size, kind: kind}
	bus := spec.copyTime(size.M+size.N, size.K, gpu) + spec.copyTime(size.M, size.N, gpu)
	arithmetic := classical{kind: kind}.time(size, gpu)
	if mayEmulate {
		arithmetic /= Speedup(size, kind, gpu)
	}
	return 5*gemmLatency + max(bus, arithmetic)
}
