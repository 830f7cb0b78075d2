// Package machine describes where the ranks are: their nodes, CPUs, memory and
// GPUs. It is plain data, the same on all ranks, and plans depend on nothing else.
// Package resource surveys a real machine, and hands out what it has.
package machine

import (
	"cmp"
	"slices"
)

// Machine is what all ranks know of each other. The details of a [Host] are known only there.
type Machine struct {
	Topology Topology
	Cores    int  // of all ranks
	Room     Room // of the poorest rank
	GPUs     GPUs
	// OnGonum is set if some rank's CPU has no vendor BLAS.
	OnGonum bool
	Rates   Rates
}

// Rates is what the user has said of the machine's speed. A zero rate is left to
// the back end, or to a default.
type Rates struct {
	// Flops is a worker's arithmetic, in flop/s of the product's own precision.
	Flops float64
	// Link is what a node can send, and receive at the same time, in bytes/s.
	Link float64
}

// Topology says which ranks are near each other.
type Topology struct {
	NodeOf []int // by rank
	// Sharing is set if the ranks of a node read each other's memory.
	Sharing bool
}

// New describes a machine, given the census of all its hosts.
func New(topology Topology, census Census, rates Rates) Machine {
	return Machine{Topology: topology, Cores: census.Cores, Room: census.Room, GPUs: newGPUs(census), Rates: rates}
}

// Ranks returns the number of ranks.
func (m *Machine) Ranks() int { return len(m.Topology.NodeOf) }

// ByNode sorts ranks node by node, and counts those on each.
func (t Topology) ByNode(ranks []int) (sorted, counts []int) {
	sorted = slices.SortedStableFunc(slices.Values(ranks), func(a, b int) int { return cmp.Compare(t.NodeOf[a], t.NodeOf[b]) })
	for i, rank := range sorted {
		if i == 0 || !t.SameNode(rank, sorted[i-1]) {
			counts = append(counts, 0)
		}
		counts[len(counts)-1]++
	}
	return sorted, counts
}

// SameNode reports whether two ranks are on one node.
func (t Topology) SameNode(a, b int) bool { return t.NodeOf[a] == t.NodeOf[b] }
