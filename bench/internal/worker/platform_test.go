package worker

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/cosma"
)

func TestThePlatformIsThatOfAllNodes(t *testing.T) {
	on := func(node, model string, cores ...int) seat {
		return seat{Node: node, CPUModel: model, Cores: cores, QuotaCores: 100}
	}
	bound := []seat{on("a", "Zen", 0), on("a", "Zen", 1), on("a", "Zen", 2), on("b", "Xeon", 0)}
	want := job.Platform{Nodes: 2, RanksPerNode: 3, Cores: 4, RanksPerCore: 1, CPUModel: "Xeon + Zen"}
	assert.Equal(t, want, platformOf(bound))
	assert.False(t, platformOf(bound).IsOversubscribed())

	oneCrowdedNode := []seat{on("a", "Zen", 0, 1, 2, 3), on("b", "", 5), on("b", "", 5)}
	want = job.Platform{Nodes: 2, RanksPerNode: 2, Cores: 5, RanksPerCore: 2, CPUModel: "Zen"}
	assert.Equal(t, want, platformOf(oneCrowdedNode))

	inContainer := seat{Cores: []int{0, 1, 2, 3}, QuotaCores: 1}
	assert.True(t, platformOf([]seat{inContainer, inContainer}).IsOversubscribed())
}

func TestEachGPUModelIsNamedOnce(t *testing.T) {
	p := withLibrary(job.Platform{}, cosma.Info{GPUs: []string{
		"H100 on a, driven by rank 0", "A100 on b, driven by rank 1 for 2 ranks", "H100 on c, driven by rank 3",
	}})
	assert.Equal(t, job.Platform{GPUs: 3, GPUModel: "A100 + H100"}, p)
}
