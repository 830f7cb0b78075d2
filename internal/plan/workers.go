package plan

import (
	"slices"

	"github.com/gocosma/gocosma/internal/backend/pipeline"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/plan/cost"
)

// workers is the ranks that may get a brick.
type workers struct {
	ranks  []int // node by node
	onNode []int // how many of them each node has
}

// workers returns all ranks or, with GPUs, those that multiply on one.
func (c Conditions) workers() (w workers) {
	m := c.Machine
	if c.OnGPU {
		w.ranks, w.onNode = m.Topology.ByNode(m.GPUs.Workers)
		return w
	}
	all := make([]int, m.Ranks())
	for rank := range all {
		all[rank] = rank
	}
	w.ranks, w.onNode = m.Topology.ByNode(all)
	return w
}

// Workers returns the ranks that may multiply, node by node.
func (c Conditions) Workers() []int { return c.workers().ranks }

// model returns the costs of a product whose matrices all lie on the GPUs, or do not.
func (c Conditions) model(size dense.MNK, kind dense.Kind, onDevice bool) cost.Model {
	m := c.Machine
	rates := cost.Machine{Flops: m.Rates.Flops, Link: m.Rates.Link, Overlap: c.Overlap}
	if c.OnGPU {
		rates.GPUsOnNode = slices.Max(c.workers().onNode)
	}
	switch {
	case c.OnGPU && onDevice:
		rates.Worker = cost.GPU
	case c.OnGPU:
		rates.Worker = cost.GPUFromHost
	}
	switch {
	case rates.Flops > 0:
	case c.OnGPU:
		rates.Flops = m.GPUOf(m.GPUs.Workers[0]).Flops(kind)
	default:
		rates.Flops = coreFlops(m, kind) * max(1, float64(m.Cores)/float64(m.Ranks()))
	}
	if c.OnGPU && c.Emulates {
		rates.Emulation = Emulation(size, kind, m.GPUOf(m.GPUs.Workers[0]), len(m.GPUs.Workers), rates.Worker)
	}
	return cost.New(rates, kind)
}

// coreFlops returns the rate of one of a machine's cores.
func coreFlops(m *machine.Machine, kind dense.Kind) float64 {
	if m.OnGonum {
		return cost.CoreFlops(cost.GonumFlops, kind)
	}
	return cost.CoreFlops(cost.VendorFlops, kind)
}

// GPUsAreFaster reports whether a machine has GPUs that would beat its CPUs at a
// product of matrices on the host.
func GPUsAreFaster(m *machine.Machine, size dense.MNK, kind dense.Kind, emulates bool) bool {
	gpus := len(m.GPUs.Workers)
	if gpus == 0 {
		return false
	}
	rate := coreFlops(m, kind) * float64(m.Cores)
	onCPUs := kind.Flops() * float64(size.M) * float64(size.N) * float64(size.K) / rate

	// Give each GPU a slab across the longest side.
	slab := dense.MNK{M: dense.Ceil(max(size.M, size.N), gpus), N: min(size.M, size.N), K: size.K}
	if size.K > max(size.M, size.N) {
		slab = size.With(dense.DimK, dense.Ceil(size.K, gpus))
	}
	return pipeline.Estimate(slab, kind, m.GPUOf(m.GPUs.Workers[0]), emulates) < onCPUs
}
