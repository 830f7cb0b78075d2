package machine

import (
	"maps"
	"slices"

	"github.com/gocosma/gocosma/internal/device"
)

// GPUs says which rank uses which GPU. Of the ranks that share one, a single
// worker multiplies for all.
type GPUs struct {
	Workers []int // in order
	// Served lists, for each worker, the ranks that it multiplies for, itself included.
	Served map[int][]int
	// Notes says where the GPUs could be used better.
	Notes []string

	places []*place // of each of Workers
}

// place is what the GPUs of a [Site] have in common.
type place struct {
	host  string
	model Model
}

func newGPUs(census Census) GPUs {
	gpus := GPUs{Served: map[int][]int{}}
	placeOf := map[int]*place{} // by worker
	for model, sites := range census.Sites {
		for _, site := range sites {
			shared := &place{host: site.Host, model: model}
			for worker, served := range site.Served {
				gpus.Served[worker] = served
				placeOf[worker] = shared
			}
		}
	}
	gpus.Workers = slices.Sorted(maps.Keys(placeOf))
	for _, worker := range gpus.Workers {
		gpus.places = append(gpus.places, placeOf[worker])
	}
	for _, note := range []Note{census.FarGPU, census.IdleGPU} {
		if note.Text != "" {
			gpus.Notes = append(gpus.Notes, note.Text)
		}
	}
	return gpus
}

func (g *GPUs) placeOf(worker int) *place {
	position, _ := slices.BinarySearch(g.Workers, worker)
	return g.places[position]
}

// GPUOf describes the model of a worker's GPU.
func (m *Machine) GPUOf(worker int) device.Info { return m.GPUs.placeOf(worker).model.info() }

// HostOf returns the name of the host of a GPU's worker.
func (m *Machine) HostOf(worker int) string { return m.GPUs.placeOf(worker).host }
