package job

import "github.com/gocosma/gocosma/internal/cli"

// The command writes each Request to rank 0's standard input as JSON, and rank
// 0 answers on its standard output with one line: ReplyMark and a Reply as
// JSON. The mark tells it from what launchers and libraries print.
const ReplyMark = "bench-reply:"

// Request asks for one half of a case's calls. The ranks sleep between the
// halves, while the command runs the peers that are programs of their own.
type Request struct {
	// Survey asks only where the ranks are. It is the first request of a launch.
	Survey bool
	// Start is the case to begin. A survey and a [FinishRequest] have none.
	Start *Case
	// Block is the block size of the block-cyclic layout.
	Block int
	// ScaLAPACK is the path of that library, or empty to search for it. It is
	// bytes, because JSON would alter a string that is not UTF-8.
	ScaLAPACK []byte
}

// FinishRequest asks for the second half of the case in progress.
func FinishRequest() Request { return Request{} }

// StartsCase reports whether r asks for the first half of a new case.
func (r Request) StartsCase() bool { return r.Start != nil }

// Reply holds all that is known so far of the case in progress.
type Reply struct {
	Series  []Series
	Threads int      // rank 0's share of its CPUs
	Machine []string // the MPI, BLAS and GPUs in use, for people

	Platform Platform
	// BatchID is rank 0's. A launcher such as srun may have made a job for the ranks alone.
	BatchID string
}

// Status says how far a series can be trusted.
type Status string

// The statuses.
const (
	Correct   Status = "correct"
	Unchecked Status = "unchecked" // a floor, or a program that does not show its result
	Wrong     Status = "wrong"
	Failed    Status = "failed"
	Absent    Status = "absent"
)

// Series is the measurement of one entry. Times are the slowest rank's, in ms.
type Series struct {
	Entry
	Block   int       `json:"block,omitempty"` // of the block-cyclic layout
	Status  Status    `json:"status"`
	Note    string    `json:"note,omitempty"`
	First   float64   `json:"first_ms,omitempty"`
	Times   []float64 `json:"times_ms,omitempty"` // of the warm calls
	Details `json:"details,omitzero"`
	// Emulation is the tally of all ranks in the last call. It is nil if emulation is off.
	Emulation *cli.Emulation `json:"emulation,omitempty"`
}

// Details is what is known only of the library's own multiply. A routine other than gemm
// has no one plan, so of these it has only PSS, MessageBytes and Phases.
type Details struct {
	Steps     string `json:"steps"`
	RanksUsed int    `json:"ranks_used"`
	// PlannedMemory and PSS are the largest of any rank.
	PlannedMemory int64 `json:"planned_memory_bytes"`
	PSS           int64 `json:"pss_bytes"`
	// Words and LowerBound are means over the ranks. Words includes what is read
	// in place from shared memory, and MessageBytes does not.
	Words        float64 `json:"words_per_rank"`
	LowerBound   float64 `json:"lower_bound"`
	MessageBytes int64   `json:"message_bytes_per_rank"`
	Phases       Phases  `json:"phases_ms"`
}

// Phases divides the mean warm call of the rank that computed longest, in ms.
type Phases struct {
	Agree   float64 `json:"agree"`
	Pack    float64 `json:"pack"`
	Wait    float64 `json:"wait"`
	Compute float64 `json:"compute"`
	Reduce  float64 `json:"reduce"`
}
