package worker

import (
	"os"
	"slices"
	"strings"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/host"
)

// seat is one rank's place on its node.
type seat struct {
	Node       string
	CPUModel   string
	Cores      []int // on which it may run
	QuotaCores int
}

// survey finds the nodes and CPUs of all ranks. It is collective.
func (w *worker) survey() error {
	node, _ := os.Hostname() // ranks without one count as one node
	own := seat{
		Node:       node,
		CPUModel:   host.CPUModel(),
		Cores:      host.Cores(host.CPUs()),
		QuotaCores: host.QuotaCores(),
	}
	seats, err := comm.AllGather(w.world, own)
	w.platform = platformOf(seats)
	return err
}

func platformOf(seats []seat) job.Platform {
	nodes := map[string][]seat{}
	var models []string
	for _, s := range seats {
		nodes[s.Node] = append(nodes[s.Node], s)
		models = append(models, s.CPUModel)
	}
	p := job.Platform{Nodes: len(nodes), CPUModel: joinModels(models)}
	for _, ranks := range nodes {
		cores := coresOf(ranks)
		p.Cores += cores
		p.RanksPerNode = max(p.RanksPerNode, len(ranks))
		p.RanksPerCore = max(p.RanksPerCore, float64(len(ranks))/float64(cores))
	}
	return p
}

// coresOf counts the cores that the ranks of one node have between them.
func coresOf(ranks []seat) int {
	cores := map[int]bool{}
	quota := 0
	for _, s := range ranks {
		quota = max(quota, s.QuotaCores)
		for _, core := range s.Cores {
			cores[core] = true
		}
	}
	return min(len(cores), quota)
}

// withLibrary adds to a platform what only a context knows: the GPUs, the MPI and the BLAS.
func withLibrary(p job.Platform, info cosma.Info) job.Platform {
	var models []string
	for _, line := range info.GPUs {
		model, _, _ := strings.Cut(line, " on ") // "NVIDIA H100 on node7, driven by rank 4"
		models = append(models, model)
	}
	p.GPUs = len(models)
	p.GPUModel = joinModels(models)
	p.Transport = info.Transport
	p.BLAS = info.BLAS
	return p
}

// joinModels names each known model once.
func joinModels(models []string) string {
	distinct := slices.Compact(slices.Sorted(slices.Values(models)))
	known := slices.DeleteFunc(distinct, func(model string) bool { return model == "" })
	return strings.Join(known, " + ")
}
