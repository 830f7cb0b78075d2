package machine

import (
	"fmt"
	"slices"

	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/host"
)

// Seat is what one rank tells its host about itself.
type Seat struct {
	Rank, Node int
	CPUs       []int
	Socket     string // empty if the CPUs are on several
	// Memory and AddressSpace are the bytes that were free, or 0 if there is no known limit.
	Memory, AddressSpace int64

	// JobRanks counts the whole job's ranks on the host, if the launcher says, and
	// JobRank is this one's number among them. EvenShare is the threads of each.
	JobRank, JobRanks, EvenShare int

	Devices  []device.Info
	NearGPUs []int // the ordinals of those on this rank's sockets
	// CurrentGPU is the ordinal that the program has made current, if HasCurrentGPU.
	CurrentGPU    int
	HasCurrentGPU bool
}

// HasOutsiders reports whether the job has more ranks on the host than the context has.
func (s Seat) HasOutsiders(ranksOnHost int) bool { return s.JobRanks > ranksOnHost }

// Host is what the ranks of one host know of each other. COSMA_NODE can divide a
// host into nodes, but its CPUs and memory still go to all its ranks.
type Host struct {
	Crowd host.Crowd
	// These three have an entry for each rank, in order.
	Ranks   []int
	Sockets []string
	Roles   []Role
	// Census is the host's part in the description of the machine.
	Census Census
}

// Role is a rank's part in the work on GPUs. The zero Role has no GPU.
type Role struct {
	HasGPU bool
	// Ordinal is the rank's GPU, among those that it sees.
	Ordinal int
	// Worker is the rank that multiplies on that GPU: the first that has it and is
	// near it, or else the first that has it.
	Worker int
	// Sharers counts the workers that divide the GPU's memory between them.
	Sharers int
}

// Options is what the description of a host depends on, besides the seats.
type Options struct {
	// OneProcess is set if the ranks are goroutines, with one address space.
	OneProcess bool
	// AllRanksOnGPU makes every rank a worker on its GPU, even on a shared one.
	AllRanksOnGPU bool
}

// NewHost describes the host whose ranks have the given seats, which are in order.
func NewHost(name string, seats []Seat, options Options) Host {
	h := Host{Census: NoHosts()}
	for _, s := range seats {
		h.Crowd.Add(s.CPUs)
		h.Ranks = append(h.Ranks, s.Rank)
		h.Sockets = append(h.Sockets, s.Socket)
		h.Census.Room = h.Census.Room.Min(s.Room(len(seats), options.OneProcess))
	}
	h.Census.Cores = h.Crowd.CPUs()
	if seats[0].HasOutsiders(len(seats)) {
		h.Census.Cores = min(h.Census.Cores, seats[0].EvenShare*len(seats))
	}
	h.Roles = shareGPUs(seats, options.AllRanksOnGPU)
	h.countGPUs(name, seats)
	h.noteGPUs(seats)
	return h
}

// Has reports whether a rank is on the host.
func (h *Host) Has(rank int) bool {
	_, found := slices.BinarySearch(h.Ranks, rank)
	return found
}

// Socket returns the socket of one of the host's ranks. It is empty if it has several.
func (h *Host) Socket(rank int) string { return h.Sockets[h.position(rank)] }

// Role returns the role of one of the host's ranks.
func (h *Host) Role(rank int) Role { return h.Roles[h.position(rank)] }

func (h *Host) position(rank int) int {
	position, _ := slices.BinarySearch(h.Ranks, rank)
	return position
}

// shareGPUs returns the role of each seat.
func shareGPUs(seats []Seat, allRanksWork bool) []Role {
	requests := make([]request, len(seats))
	for i, s := range seats {
		r := request{node: s.Node, devices: s.Devices, near: s.NearGPUs}
		switch {
		case s.HasCurrentGPU:
			r.first = s.CurrentGPU
			r.chosen = true
		case s.HasOutsiders(len(seats)):
			r.first = s.JobRank // so that the job's other groups start elsewhere
			r.crowded = true
		}
		requests[i] = r
	}
	roles := assign(requests) // which numbers the ranks by their position
	for i := range roles {
		role := &roles[i]
		switch {
		case !role.HasGPU:
		case allRanksWork:
			role.Worker = seats[i].Rank
		default:
			role.Worker = seats[role.Worker].Rank
			role.Sharers = 1
		}
	}
	return roles
}

// countGPUs enters the host's workers in its census.
func (h *Host) countGPUs(name string, seats []Seat) {
	h.Census.Sites = map[Model][]Site{}
	for i, role := range h.Roles {
		if !role.HasGPU {
			continue
		}
		worker := h.position(role.Worker)
		model := modelOf(seats[worker].Devices[h.Roles[worker].Ordinal])
		if h.Census.Sites[model] == nil {
			h.Census.Sites[model] = []Site{{Host: name, Served: map[int][]int{}}}
		}
		served := h.Census.Sites[model][0].Served
		served[role.Worker] = append(served[role.Worker], seats[i].Rank)
	}
}

// noteGPUs enters in the census where the host's GPUs could be used better.
func (h *Host) noteGPUs(seats []Seat) {
	inUse := map[string]bool{}
	for i, s := range seats {
		role := h.Roles[i]
		if !role.HasGPU || role.Worker != s.Rank {
			continue
		}
		inUse[s.Devices[role.Ordinal].UUID] = true
		if !slices.Contains(s.NearGPUs, role.Ordinal) {
			text := fmt.Sprintf("rank %d drives a GPU from another socket, which slows its transfers: bind a rank to each GPU's socket", s.Rank)
			h.Census.FarGPU = h.Census.FarGPU.first(Note{Rank: s.Rank, Text: text})
		}
	}
	isIdle := func(gpu device.Info) bool { return !inUse[gpu.UUID] }
	for i, s := range seats {
		worker := h.Roles[i].Worker
		if s.HasCurrentGPU && worker != s.Rank && slices.ContainsFunc(s.Devices, isIdle) {
			text := fmt.Sprintf("ranks %d and %d have made the same GPU current, and leave another unused: give each its own, or make none current",
				worker, s.Rank)
			h.Census.IdleGPU = h.Census.IdleGPU.first(Note{Rank: s.Rank, Text: text})
		}
	}
}
