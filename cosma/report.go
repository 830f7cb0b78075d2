package cosma

import (
	"fmt"
	"slices"
	"time"

	"github.com/gocosma/gocosma/gpu"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/engine/run"
	"github.com/gocosma/gocosma/internal/plan"
	"github.com/gocosma/gocosma/strategy"
)

// Report describes a plan. Its figures are the same on all ranks.
//
// Memory, NetworkWords and MessageBytes are read from the ranks' schedules. Memory
// is the most that any rank needs on the host: for its operands, its buffers and,
// beyond the first MiB, its schedule. Words is the planner's count of the elements
// that a working rank uses and does not own, whether they reach it by message or it
// reads them in shared memory.
type Report struct {
	strategy.Strategy
	// Backend is never Auto.
	Backend Backend
	// Device names this rank's BLAS or the GPU, for people.
	Device string
	// DeviceTransport says how matrices in GPU memory move between ranks, if they do.
	DeviceTransport string
	// MessageBytes is what all ranks send in one multiply. What they read from
	// shared memory is not in it.
	MessageBytes int64
}

// newReport describes a prepared product of the given sizes.
func (c *Context) newReport(size dense.MNK, prepared *engine.Prepared) Report {
	var summary plan.Summary
	onGPU := prepared.Plan.OnGPU
	if prepared.Plan.Task.Operation == plan.Multiply {
		summary = prepared.Plan.Summary()
	} else {
		onGPU = c.backends.OnlyGPUs()
		summary = plan.EmptySummary(size, c.engine.Conditions(onGPU))
	}
	networkWords := float64(prepared.Totals.SentBetweenNodes) / float64(prepared.Plan.Task.Kind.Size())
	backend, device := c.backends.Describe(onGPU)
	return Report{
		Strategy: strategy.Strategy{
			M: size.M, N: size.N, K: size.K,
			Ranks:        c.size,
			Grid:         strategy.Split(summary.Grid),
			Sequential:   strategy.Split(summary.Steps),
			Movement:     summary.Movement,
			Words:        summary.Words,
			NetworkWords: networkWords / float64(summary.Grid.Volume()),
			LowerBound:   summary.LowerBound,
			Memory:       prepared.Totals.Memory,
			Seconds:      summary.Seconds,
			IdleReason:   summary.IdleReason,
		},
		Backend:         Backend(backend),
		Device:          device,
		DeviceTransport: prepared.DeviceTransport,
		MessageBytes:    prepared.Totals.Sent,
	}
}

// Stats describes a rank's last routine.
type Stats struct {
	// Total is the whole call. Agree is its opening, with any planning; Pack is
	// copying panels; Wait is waiting for other ranks; Compute is the local
	// products; and Reduce is adding up the parts of C.
	Total, Agree, Pack, Wait, Compute, Reduce time.Duration
	// BytesSent and BytesReceived count the matrix data in messages.
	BytesSent, BytesReceived int64
	// Emulation says how much of this rank's work on its GPU was emulated. See [WithEmulation].
	Emulation gpu.Emulation
	// Started is false if the call failed before the work began, and so has
	// left its result as it was.
	Started bool
}

// record notes what a run has measured.
func (s *Stats) record(measured run.Stats) {
	s.Started = true
	s.Pack = measured.Pack
	s.Wait = measured.Wait
	s.Compute = measured.Compute
	s.Reduce = measured.Reduce
	s.BytesSent = measured.Sent
	s.BytesReceived = measured.Received
}

// Last describes this rank's last routine.
func (c *Context) Last() Stats { return c.last }

// Info describes a context, for people.
type Info struct {
	// Transport names the MPI, and BLAS this rank's library, if it has one.
	Transport, BLAS string
	// Threads is this rank's share of its CPUs.
	Threads int
	// GPUs has a line for each GPU, with the rank that drives it.
	GPUs  []string
	Nodes int
	// SharedMemory is "on", or "off: " and the reason.
	SharedMemory string
	// Notes says what is slower than it could be, and the cure.
	Notes []string
	// Settings lists the effective settings as NAME=value.
	Settings []string
}

// Info describes the context. It is local.
func (c *Context) Info() Info {
	m := &c.rank.Machine
	info := Info{
		Transport:    c.conn.Info().Name,
		BLAS:         c.backends.BLAS(),
		Threads:      c.rank.Threads,
		Nodes:        c.rank.Nodes,
		SharedMemory: "on",
		Notes:        slices.Clone(c.backends.Notes),
		Settings:     c.rank.Settings.Effective(),
	}
	if !m.Topology.Sharing {
		info.SharedMemory = "off: " + c.rank.NotSharing
	}
	for _, worker := range m.GPUs.Workers {
		line := fmt.Sprintf("%s on %s, driven by rank %d", m.GPUOf(worker).Name, m.HostOf(worker), worker)
		served := len(m.GPUs.Served[worker])
		if served > 1 {
			line += fmt.Sprintf(" for %d ranks", served)
		}
		info.GPUs = append(info.GPUs, line)
	}
	return info
}
