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

	// scratchBytes returns the device memory that it needs for the multiplies
	// within a box. It must not rise as a box shrinks.
	scratchBytes(box dense.MNK) int
	// streams returns how many of the offered streams may multiply at once.
	streams(offered int) int
	// prepare obtains all else that it needs to multiply on a stream.
	prepare(dev device.Device, s device.Stream) error

	// How long it takes.

	// time returns about how many seconds one multiply takes.
	time(size dense.MNK, gpu device.Info) float64
	// thinnestLayer returns the least depth of a layer that suits strips of a width.
	thinnestLayer(strip int) int

	// The work that it queues.

	// beginBox comes before the multiplies of each box. The scratch has
	// scratchBytes(largest) bytes. Nothing that it holds is of use any longer,
	// since the new box may have the addresses of an old one.
	beginBox(scratch unsafe.Pointer, largest dense.MNK)
	// queue queues one multiply of the box.
	queue(dev device.Device, s device.Stream, g dense.Gemm) error
}

// arithmeticFor returns the arithmetic that the settings ask for.
func arithmeticFor(kind dense.Kind, config Config) arithmetic {
	switch {
	case config.ThreeM && kind.IsComplex():
		return &threeM{kind: kind}
	default:
		return classical{kind: kind}
	}
}
