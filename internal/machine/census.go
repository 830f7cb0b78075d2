package machine

import (
	"maps"
	"math"
	"slices"

	"github.com/gocosma/gocosma/internal/device"
)

// Census is what some hosts add up to. It is all that ranks learn of other hosts,
// and without GPUs its size is fixed.
type Census struct {
	Cores int  // of all ranks
	Room  Room // of the poorest rank
	// Sites lists the GPUs in use, by their model.
	Sites map[Model][]Site
	// FarGPU tells of a GPU that is driven from another socket, and IdleGPU of one
	// that the program's own choice leaves unused.
	FarGPU, IdleGPU Note
}

// Model is the part of a [device.Info] that GPUs of one make have in common.
type Model struct {
	Name                              string
	Single, Double, PlainDouble, Int8 float64
	Memory, Bus                       float64
	Cores                             int
}

func modelOf(gpu device.Info) Model {
	return Model{
		Name:        gpu.Name,
		Single:      gpu.Single,
		Double:      gpu.Double,
		PlainDouble: gpu.PlainDouble,
		Int8:        gpu.Int8,
		Memory:      gpu.Memory,
		Bus:         gpu.Bus,
		Cores:       gpu.Cores,
	}
}

func (m Model) info() device.Info {
	return device.Info{
		Name:        m.Name,
		Single:      m.Single,
		Double:      m.Double,
		PlainDouble: m.PlainDouble,
		Int8:        m.Int8,
		Memory:      m.Memory,
		Bus:         m.Bus,
		Cores:       m.Cores,
	}
}

// Site is one host's GPUs of one model.
type Site struct {
	Host string
	// Served lists, for each of their workers, the ranks that it multiplies for.
	Served map[int][]int
}

// Note is advice that concerns a rank. The zero Note is none.
type Note struct {
	Rank int
	Text string
}

// first returns the note of the lower rank.
func (n Note) first(other Note) Note {
	if n.Text == "" || other.Text != "" && other.Rank < n.Rank {
		return other
	}
	return n
}

// NoHosts returns the census that adds nothing to another.
func NoHosts() Census { return Census{Room: Room{Fair: math.MaxInt64, Most: math.MaxInt64}} }

// Merge returns the census of the hosts of both, and changes neither.
func (c Census) Merge(other Census) Census {
	sites := map[Model][]Site{}
	maps.Copy(sites, c.Sites)
	for model, theirs := range other.Sites {
		sites[model] = slices.Concat(sites[model], theirs)
	}
	return Census{
		Cores:   c.Cores + other.Cores,
		Room:    c.Room.Min(other.Room),
		Sites:   sites,
		FarGPU:  c.FarGPU.first(other.FarGPU),
		IdleGPU: c.IdleGPU.first(other.IdleGPU),
	}
}
