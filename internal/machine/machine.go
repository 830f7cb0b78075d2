// Package machine describes where the ranks are: their nodes, CPUs, memory and
// GPUs. It is plain data, the same on all ranks, and plans depend on nothing else.
// Package resource surveys a real machine, and hands out what it has.
package machine

import (
	"cmp"
	"math"
	"slices"

	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/host"
)

// Machine is what all ranks know of each other.
type Machine struct {
	Topology Topology
	Seats    []Seat  // by rank
	Nodes    [][]int // the ranks of each node
	// Hosts holds the ranks' CPUs, by host name. COSMA_NODE can divide a host into
	// nodes, but its CPUs and memory still go to all its ranks.
	Hosts map[string]*host.Crowd
	Cores int  // of all ranks
	Room  Room // of the poorest rank
	GPUs  GPUs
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

// Seat is what one rank tells the others about itself.
type Seat struct {
	Host, Node string
	CPUs       []int
	Socket     string // empty if the CPUs are on several
	// Memory and AddressSpace are the bytes that were free, or 0 if there is no known limit.
	Memory, AddressSpace int64

	// JobRanks counts the whole job's ranks on the host, if the launcher says, and
	// JobRank is this one's number among them. EvenShare is the threads of each.
	JobRank, JobRanks, EvenShare int

	Devices  []device.Info
	NoGPU    string // why there are none
	NearGPUs []int  // the ordinals of those on this rank's sockets
	// CurrentGPU is the ordinal that the program has made current, if HasCurrentGPU.
	CurrentGPU    int
	HasCurrentGPU bool
}

// HasOutsiders reports whether the job has more ranks on the host than the context has.
func (s Seat) HasOutsiders(ranksOnHost int) bool { return s.JobRanks > ranksOnHost }

// Options is what the description depends on, besides the seats.
type Options struct {
	// OneProcess is set if the ranks are goroutines, with one address space.
	OneProcess bool
	Sharing    bool
	// AllRanksOnGPU makes every rank a worker on its GPU, even on a shared one.
	AllRanksOnGPU bool
	Rates         Rates
}

// New describes the machine whose ranks have the given seats.
func New(seats []Seat, options Options) Machine {
	m := Machine{Seats: seats, Hosts: map[string]*host.Crowd{}, Topology: Topology{Sharing: options.Sharing}, Rates: options.Rates}
	m.findNodes()
	m.Room = Room{Fair: math.MaxInt64, Most: math.MaxInt64}
	counted := map[string]bool{}
	for _, s := range seats {
		crowd := m.Hosts[s.Host]
		m.Room = m.Room.Min(s.Room(crowd.Ranks(), options.OneProcess))
		if counted[s.Host] {
			continue
		}
		counted[s.Host] = true
		cores := crowd.CPUs()
		if s.HasOutsiders(crowd.Ranks()) {
			cores = min(cores, s.EvenShare*crowd.Ranks())
		}
		m.Cores += cores
	}
	m.GPUs = m.shareGPUs(options.AllRanksOnGPU)
	return m
}

// findNodes groups the ranks by node and by host.
func (m *Machine) findNodes() {
	type name struct{ host, node string }
	numbers := map[name]int{}
	for rank, s := range m.Seats {
		key := name{host: s.Host, node: s.Node}
		node, known := numbers[key]
		if !known {
			node = len(numbers)
			numbers[key] = node
			m.Nodes = append(m.Nodes, nil)
		}
		m.Topology.NodeOf = append(m.Topology.NodeOf, node)
		m.Nodes[node] = append(m.Nodes[node], rank)
		if m.Hosts[s.Host] == nil {
			m.Hosts[s.Host] = new(host.Crowd)
		}
		m.Hosts[s.Host].Add(s.CPUs)
	}
}

// Ranks returns the number of ranks.
func (m *Machine) Ranks() int { return len(m.Topology.NodeOf) }

// RanksOnHost returns how many ranks share a rank's host, itself included.
func (m *Machine) RanksOnHost(rank int) int { return m.Hosts[m.Seats[rank].Host].Ranks() }

// Neighbours returns the ranks of a rank's node, itself included.
func (m *Machine) Neighbours(rank int) []int { return m.Nodes[m.Topology.NodeOf[rank]] }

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
