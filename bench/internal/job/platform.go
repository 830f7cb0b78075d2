package job

import (
	"cmp"
	"os"
)

// Platform is what the ranks of a case ran on. A field is zero if it is not known.
type Platform struct {
	Nodes        int `json:"nodes,omitempty"`
	RanksPerNode int `json:"ranks_per_node,omitempty"` // the most on any node
	// Cores counts those that the ranks may use, on all nodes, and not their hardware threads.
	Cores        int     `json:"cores,omitempty"`
	RanksPerCore float64 `json:"ranks_per_core,omitempty"` // on the most crowded node
	GPUs         int     `json:"gpus,omitempty"`           // on all nodes

	// Where the models differ, all are named, joined by " + ".
	CPUModel string `json:"cpu_model,omitempty"`
	GPUModel string `json:"gpu_model,omitempty"`

	Transport string `json:"transport,omitempty"`
	BLAS      string `json:"blas,omitempty"` // rank 0's, with its threads
}

// IsOversubscribed reports whether some node had more ranks than cores.
func (p Platform) IsOversubscribed() bool { return p.RanksPerCore > 1 }

// BatchID returns the id of the Slurm, PBS or LSF job that this process is in, or nothing.
func BatchID() string {
	return cmp.Or(os.Getenv("SLURM_JOB_ID"), os.Getenv("PBS_JOBID"), os.Getenv("LSB_JOBID"))
}
