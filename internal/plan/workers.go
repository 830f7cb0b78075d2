package plan

import (
	"github.com/gocosma/gocosma/internal/backend/pipeline"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/plan/cost"
)

// workers is the ranks that may get a brick.
type workers struct {
	ranks  []int   // node by node
	onNode []int   // how many of them each node has
	speed  float64 // of one, relative to a core with a vendor BLAS
}

// workers returns all ranks or, with GPUs, those that multiply on one.
func (c Conditions) workers() (w workers) {
	m := c.Machine
	if c.OnGPU {
		w.ranks, w.onNode = m.Topology.ByNode(m.GPUs.Workers)
		w.speed = m.Rates.Flops / cost.VendorFlops
		if w.speed == 0 {
			w.speed = m.GPUOf(m.GPUs.Workers[0]).Double / cost.VendorFlops
		}
		return w
	}
	all := make([]int, m.Ranks())
	for rank := range all {
		all[rank] = rank
	}
	w.ranks, w.onNode = m.Topology.ByNode(all)
	w.speed = max(1, float64(m.Cores)/float64(m.Ranks()))
	return w
}

// GPUsAreFaster reports whether a machine has GPUs that would beat its CPUs at a
// product of matrices on the host.
func GPUsAreFaster(m *machine.Machine, size dense.MNK, kind dense.Kind) bool {
	gpus := len(m.GPUs.Workers)
	if gpus == 0 {
		return false
	}
	rate := cost.VendorFlops
	if m.OnGonum {
		rate = cost.GonumFlops
	}
	rate *= float64(m.Cores) * 8 / float64(kind.Real().Size()) // twice as fast in single precision
	onCPUs := kind.Flops() * float64(size.M) * float64(size.N) * float64(size.K) / rate

	// Give each GPU a slab across the longest side.
	slab := dense.MNK{M: dense.Ceil(max(size.M, size.N), gpus), N: min(size.M, size.N), K: size.K}
	if size.K > max(size.M, size.N) {
		slab = size.With(dense.DimK, dense.Ceil(size.K, gpus))
	}
	return pipeline.Estimate(slab, kind, m.GPUOf(m.GPUs.Workers[0])) < onCPUs
}
