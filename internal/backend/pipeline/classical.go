package pipeline

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// classical is the arithmetic of one call of cuBLAS.
type classical struct{ kind dense.Kind }

func (classical) scratchBytes(dense.MNK) int { return 0 }

func (classical) demands(int) demands { return demands{} }

func (classical) prepare(dev device.Device, s device.Stream) error { return dev.Prepare(s) }

func (c classical) time(size dense.MNK, gpu device.Info) float64 {
	return effortOfGemm(size, c.kind, gpu).time(c.kind, gpu)
}

func (classical) thinnestLayer(strip int) int { return strip }

// beginBox has nothing to do, as there is no scratch.
func (classical) beginBox(workroom) {}

func (classical) queue(dev device.Device, s device.Stream, box *dense.Gemm, p part) error {
	return dev.Gemm(s, p.of(box))
}
