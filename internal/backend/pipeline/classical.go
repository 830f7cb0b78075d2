package pipeline

import (
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// classical is the arithmetic of one call of cuBLAS.
type classical struct{ kind dense.Kind }

func (classical) scratchBytes(dense.MNK) int { return 0 }

func (classical) streams(offered int) int { return offered }

func (classical) prepare(dev device.Device, s device.Stream) error { return dev.Prepare(s) }

func (c classical) time(size dense.MNK, gpu device.Info) float64 {
	return effortOfGemm(size, c.kind, gpu).time(c.kind, gpu)
}

func (classical) thinnestLayer(strip int) int { return strip }

// beginBox has nothing to do, as there is no scratch.
func (classical) beginBox(unsafe.Pointer, dense.MNK) {}

func (classical) queue(dev device.Device, s device.Stream, g dense.Gemm) error {
	return dev.Gemm(s, g)
}
