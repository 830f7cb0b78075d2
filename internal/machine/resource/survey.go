package resource

import (
	"log/slog"
	"maps"
	"slices"

	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/settings"
	"github.com/gocosma/gocosma/internal/wire"
)

const surveyActivity = "New"

// Survey finds where all the ranks are. It is collective, and has three steps:
//
//  1. All ranks learn each other's node, and the connection follows the nodes from then on.
//  2. The ranks of each host tell its first rank their seats, and it describes the host.
//  3. The first ranks of all hosts add up their censuses.
//
// So of a rank on another host, a rank learns only its node and who multiplies for it.
func Survey(conn *wire.Conn, log *slog.Logger, s settings.Settings, hostName string, driver device.Driver) (*Rank, error) {
	r := &Rank{Number: conn.Rank(), Conn: conn, Log: log, Settings: s, driver: driver}
	r.lookAround()
	own := address{Host: digest.Hash(0).Text(hostName)}
	if s.Node != "" {
		own.Node = digest.Hash(0).Text(s.Node)
	}
	nodes, err := wire.Combine(conn, surveyActivity, directory{own: {r.Number}}, directory.merge, directory.number)
	if err != nil {
		return nil, err
	}
	conn.FollowNodes(nodes.NodeOf)
	r.Nodes = len(nodes.HostOf)
	r.Seat.Node = nodes.NodeOf[r.Number]
	r.neighbours = nodes.ranksOn(func(node int) bool { return node == r.Seat.Node })

	options := machine.Options{OneProcess: conn.Info().InProcess, AllRanksOnGPU: s.GPU.AllRanks}
	onHost := nodes.ranksOn(func(node int) bool { return nodes.HostOf[node] == nodes.HostOf[r.Seat.Node] })
	r.Host, err = wire.Summarize(conn, surveyActivity, onHost, r.Seat, func(seats []machine.Seat) machine.Host {
		return machine.NewHost(hostName, seats, options)
	})
	if err != nil {
		return nil, err
	}
	if len(r.neighbours) == len(r.Host.Ranks) {
		r.neighbours = r.Host.Ranks // of which goroutine ranks have one copy
	}
	r.Threads = r.Host.Crowd.Share(r.Seat.CPUs)
	if r.Seat.HasOutsiders(len(onHost)) {
		r.Threads = min(r.Threads, r.Seat.EvenShare)
	}

	r.Machine, err = r.describeMachine(machine.Topology{NodeOf: nodes.NodeOf, Sharing: s.SharedMemory})
	if err != nil {
		return nil, err
	}
	if !s.SharedMemory {
		r.NotSharing = "COSMA_SHARED_MEMORY is OFF"
	}
	return r, nil
}

// describeMachine adds up the hosts. It is collective.
func (r *Rank) describeMachine(topology machine.Topology) (machine.Machine, error) {
	own := machine.NoHosts()
	if r.Number == r.Host.Ranks[0] {
		own = r.Host.Census
	}
	asItIs := func(total machine.Census) machine.Census { return total }
	total, err := wire.Combine(r.Conn, surveyActivity, own, machine.Census.Merge, asItIs)
	if err != nil {
		return machine.Machine{}, err
	}
	rates := machine.Rates{Flops: r.Settings.FlopRate, Link: r.Settings.LinkRate}
	return wire.Once(r.Conn, surveyActivity, func() machine.Machine { return machine.New(topology, total, rates) })
}

// address names a node, by digests of its host's name and of COSMA_NODE.
type address struct{ Host, Node digest.Hash }

// directory lists some of the ranks, by their node.
type directory map[address][]int

func (d directory) merge(other directory) directory {
	for node, ranks := range other {
		d[node] = append(d[node], ranks...)
	}
	return d
}

// numbering numbers the nodes and the hosts from 0, in the order of their first ranks.
type numbering struct {
	NodeOf []int // by rank
	HostOf []int // by node
}

// number takes a directory of all ranks.
func (d directory) number() numbering {
	size := 0
	for _, ranks := range d {
		slices.Sort(ranks)
		size += len(ranks)
	}
	n := numbering{NodeOf: make([]int, size)}
	hosts := map[digest.Hash]int{}
	byFirstRank := func(a, b address) int { return d[a][0] - d[b][0] }
	for node, a := range slices.SortedFunc(maps.Keys(d), byFirstRank) {
		for _, rank := range d[a] {
			n.NodeOf[rank] = node
		}
		number, known := hosts[a.Host]
		if !known {
			number = len(hosts)
			hosts[a.Host] = number
		}
		n.HostOf = append(n.HostOf, number)
	}
	return n
}

// ranksOn returns the ranks of some nodes, in order.
func (n numbering) ranksOn(isWanted func(node int) bool) (ranks []int) {
	for rank, node := range n.NodeOf {
		if isWanted(node) {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// lookAround fills in this rank's seat, but for its node.
func (r *Rank) lookAround() {
	link := r.Conn.Info()
	r.Seat = machine.Seat{
		Rank:         r.Number,
		CPUs:         host.CPUs(),
		Memory:       host.AvailableMemory(),
		AddressSpace: host.AddressSpace(),
		JobRank:      link.HostRank,
		JobRanks:     link.HostRanks,
	}
	if !link.InProcess {
		r.Seat.Socket = host.Socket(r.Seat.CPUs)
	}
	if link.HostRanks > 1 {
		r.Seat.EvenShare = host.EvenShare(link.HostRanks)
	}
	r.noGPU = "the back end is " + r.Settings.Backend
	if r.Settings.Backend == autoBackend || r.Settings.Backend == gpuBackend {
		r.findGPUs()
	}
}

func (r *Rank) findGPUs() {
	devices, err := r.driver.Devices()
	if err != nil {
		r.noGPU = err.Error()
		return
	}
	r.noGPU = "CUDA sees no device"
	seat := &r.Seat
	seat.Devices = devices
	for ordinal, gpu := range devices {
		if host.IsNear(seat.CPUs, gpu.BusID) {
			seat.NearGPUs = append(seat.NearGPUs, ordinal)
		}
	}
	seat.CurrentGPU, seat.HasCurrentGPU = r.driver.Current()
}
