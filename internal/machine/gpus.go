package machine

import (
	"fmt"
	"slices"

	"github.com/gocosma/gocosma/internal/device"
)

// GPUs says which rank uses which GPU. Of the ranks that share one, a single
// worker multiplies for all.
type GPUs struct {
	Roles   []Role // by rank
	Workers []int
	// Served lists, for each worker, the ranks that it multiplies for, itself included.
	Served map[int][]int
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

func (m *Machine) shareGPUs(allRanksWork bool) GPUs {
	requests := make([]request, len(m.Seats))
	for rank, s := range m.Seats {
		r := request{node: m.Topology.NodeOf[rank], devices: s.Devices, near: s.NearGPUs}
		switch {
		case s.HasCurrentGPU:
			r.first = s.CurrentGPU
			r.chosen = true
		case s.HasOutsiders(m.RanksOnHost(rank)):
			r.first = s.JobRank // so that the job's other groups start elsewhere
			r.crowded = true
		}
		requests[rank] = r
	}
	gpus := GPUs{Roles: assign(requests), Served: map[int][]int{}}
	for rank := range gpus.Roles {
		role := &gpus.Roles[rank]
		if !role.HasGPU {
			continue
		}
		if allRanksWork {
			role.Worker = rank
		} else {
			role.Sharers = 1
		}
		gpus.Served[role.Worker] = append(gpus.Served[role.Worker], rank)
		if role.Worker == rank {
			gpus.Workers = append(gpus.Workers, rank)
		}
	}
	return gpus
}

// GPUOf describes the GPU of a rank that has one.
func (m *Machine) GPUOf(rank int) device.Info {
	return m.Seats[rank].Devices[m.GPUs.Roles[rank].Ordinal]
}

// GPUNotes says where the GPUs could be used better.
func (m *Machine) GPUNotes() (notes []string) {
	for _, worker := range m.GPUs.Workers {
		if !slices.Contains(m.Seats[worker].NearGPUs, m.GPUs.Roles[worker].Ordinal) {
			notes = append(notes, fmt.Sprintf("rank %d drives a GPU from another socket, which slows its transfers: bind a rank to each GPU's socket", worker))
			break
		}
	}
	inUse := map[string]bool{}
	for _, worker := range m.GPUs.Workers {
		inUse[m.GPUOf(worker).UUID] = true
	}
	isIdle := func(gpu device.Info) bool { return !inUse[gpu.UUID] }
	for rank, s := range m.Seats {
		worker := m.GPUs.Roles[rank].Worker
		if s.HasCurrentGPU && worker != rank && slices.ContainsFunc(s.Devices, isIdle) {
			notes = append(notes, fmt.Sprintf("ranks %d and %d have made the same GPU current, and leave another unused: give each its own, or make none current",
				worker, rank))
			break
		}
	}
	return notes
}
