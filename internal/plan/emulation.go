package plan

import (
	"math"

	"github.com/gocosma/gocosma/internal/backend/pipeline"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/ozaki"
	"github.com/gocosma/gocosma/internal/plan/cost"
)

// Emulation returns what emulation does for a product on some GPUs: nothing, if their
// bricks are too small. The grid is not known yet, so it takes bricks that are near cubes.
func Emulation(size dense.MNK, kind dense.Kind, gpu device.Info, gpus int, worker cost.Worker) cost.Emulation {
	gpu.Bus = cost.HostToGPU // a machine is surveyed before its GPUs are opened and their buses timed
	brick := roughBrick(size, gpus)
	if worker == cost.GPUFromHost && pipeline.IsBoundByUploads(brick, kind, gpu) {
		return cost.Emulation{}
	}
	speedupAt := func(depth int) float64 { return pipeline.Speedup(brick.With(dense.DimK, depth), kind, gpu) }
	e := cost.Emulation{Speedup: speedupAt(brick.K), Shallowest: brick.K}
	if e.Speedup == 1 || brick.K < ozaki.Shallowest(size.K) {
		return cost.Emulation{}
	}
	for e.Shallowest/2 >= ozaki.Shallowest(size.K) && speedupAt(e.Shallowest/2) > 1 {
		e.Shallowest /= 2
	}

	// Two terms take longer than one that is twice as deep, by what a term costs.
	depth := min(brick.K, ozaki.Deepest/2)
	e.TermDepth = max(0, 2*float64(depth)*(1-speedupAt(depth)/speedupAt(2*depth)))
	return e
}

// roughBrick halves the longest side of a product until there are enough parts.
func roughBrick(size dense.MNK, parts int) dense.MNK {
	for range int(math.Round(math.Log2(float64(parts)))) {
		longest := dense.DimM
		for d := range dense.Dims {
			if size.Of(d) > size.Of(longest) {
				longest = d
			}
		}
		size = size.With(longest, dense.Ceil(size.Of(longest), 2))
	}
	return size
}
