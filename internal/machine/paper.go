package machine

import "cmp"

// Paper is a machine to plan for and not to run on. Each rank has one core or one
// GPU, and all the memory that it may want.
type Paper struct {
	Ranks int
	// RanksPerNode fills the nodes in order, so the last may have fewer. Zero means 1.
	RanksPerNode int
	Rates        Rates
	HasGPUs      bool
	// OnGonum is set if the CPUs have no vendor BLAS.
	OnGonum bool
	// Sharing is set if the ranks of a node read each other's memory.
	Sharing bool
}

// paperGPU is an H100.
var paperGPU = Model{Name: "H100", Single: 55e12, Double: 55e12, PlainDouble: 27e12, Int8: 1390e12, Memory: 2.5e12, Bus: 54e9, Cores: 132}

// OnPaper describes a machine that need not exist.
func OnPaper(paper Paper) Machine {
	m := Machine{
		Topology: Topology{NodeOf: make([]int, paper.Ranks), Sharing: paper.Sharing},
		Cores:    paper.Ranks,
		Room:     Room{Fair: unlimited, Most: unlimited},
		OnGonum:  paper.OnGonum,
		Rates:    paper.Rates,
	}
	for rank := range paper.Ranks {
		m.Topology.NodeOf[rank] = rank / max(1, paper.RanksPerNode)
	}
	if !paper.HasGPUs {
		return m
	}
	m.Rates.Flops = cmp.Or(m.Rates.Flops, paperGPU.Double)
	place := &place{model: paperGPU}
	m.GPUs.Served = map[int][]int{}
	for rank := range paper.Ranks {
		m.GPUs.Workers = append(m.GPUs.Workers, rank)
		m.GPUs.places = append(m.GPUs.places, place)
		m.GPUs.Served[rank] = []int{rank}
	}
	return m
}
