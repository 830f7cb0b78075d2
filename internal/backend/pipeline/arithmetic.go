package pipeline

import (
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// An arithmetic is a way to multiply matrices that are on the device. A Backend
// has one for each kind. They are parts of cache keys, so they must be comparable.
type arithmetic interface {
	// What it needs.

	// demands returns what it asks of the pipeline, in a product of some depth.
	demands(wholeDepth int) demands
	// scratchBytes returns the device memory that it needs for the multiplies
	// within a box. It must not rise as a box shrinks.
	scratchBytes(box dense.MNK) int
	// prepare obtains all else that it needs to multiply on a stream.
	prepare(dev device.Device, s device.Stream) error

	// How long it takes.

	// time returns about how many seconds one multiply takes.
	time(size dense.MNK, gpu device.Info) float64
	// thinnestLayer returns the least depth of a layer that suits strips of a width.
	thinnestLayer(strip int) int

	// The work that it queues.

	// beginBox comes before the multiplies of each box. Nothing that the scratch
	// holds is of use any longer, since the new box may have the addresses of an old one.
	beginBox(room workroom)
	// queue queues the multiply of one part of the box.
	queue(dev device.Device, s device.Stream, box *dense.Gemm, p part) error
}

// demands is what an arithmetic asks of the pipeline. The zero value asks nothing.
type demands struct {
	// oneStream is set if all multiplies use the same scratch.
	oneStream bool
	// longestSide limits a box, and shallowest the depth of a multiply.
	longestSide, shallowest int
	// waits is set if queueing a multiply may wait for its operands and for the
	// multiplies before it. The uploads then go ahead on another goroutine.
	waits bool
}

// A workroom is what an arithmetic is given for a box.
type workroom struct {
	scratch    unsafe.Pointer // of scratchBytes(largest) bytes
	largest    dense.MNK
	wholeDepth int
}

// nativeArithmetic returns the floating-point arithmetic that the settings ask for.
func nativeArithmetic(kind dense.Kind, config Config) arithmetic {
	switch {
	case config.ThreeM && kind.IsComplex():
		return &threeM{kind: kind}
	default:
		return classical{kind: kind}
	}
}
