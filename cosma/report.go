package cosma

import (
	"fmt"
	"slices"
	"time"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/strategy"
)

// Report describes a plan. Its figures are read from the ranks' schedules, and
// are the same on all ranks. Memory is the most that any rank needs on the host.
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

// fillReport completes a report that has the figures of the schedules.
func (c *Context) fillReport(r *Report, g grid, words [3]float64) {
	s, a := g.strategy, g.assignment
	used := float64(a.Grid.Volume())
	r.Strategy = strategy.Strategy{
		M: s.M, N: s.N, K: s.K, Ranks: c.Size(), Grid: strategy.Split(a.Grid), Sequential: strategy.Split(a.Steps),
		Words:        (words[0]*float64(a.Steps.N) + words[1]*float64(a.Steps.M) + words[2]) / used,
		NetworkWords: r.NetworkWords / used, LowerBound: s.LowerBound, Memory: r.Memory, IdleReason: s.IdleReason,
	}
	if r.RanksUsed() == c.Size() {
		r.IdleReason = ""
	} else if r.RanksUsed() == len(g.workers) {
		r.IdleReason = "one rank drives each GPU for all that share it"
	}
	switch {
	case g.onGPU && c.device != nil:
		r.Backend, r.Device = GPU, c.device.Device().Info().Name
	case g.onGPU:
		r.Backend, r.Device = GPU, c.gpuOf(g.workers[0]).Name
	case c.cpu != nil:
		if r.Backend, r.Device = CPU, c.cpu.Info().String(); c.anyGonum {
			r.Backend = Gonum
		}
	}
}

func (r *Report) transpose() {
	r.M, r.N = r.N, r.M
	r.Grid.M, r.Grid.N = r.Grid.N, r.Grid.M
	r.Sequential.M, r.Sequential.N = r.Sequential.N, r.Sequential.M
}

// setReport takes a schedule's report. One that multiplies nothing has only its memory.
func (p *plan) setReport(schedule *compiled) {
	if p.report = schedule.report; p.report.Ranks > 0 {
		return
	}
	g := grid{
		strategy:   strategy.Strategy{M: p.size.M, N: p.size.N, K: p.size.K, IdleReason: "the product is empty"},
		assignment: engine.Assignment{Grid: dense.Unsplit, Steps: dense.Unsplit},
	}
	if p.ctx.cpu == nil {
		g.onGPU, g.workers = true, p.ctx.drivers
	}
	p.ctx.fillReport(&p.report, g, [3]float64{})
}

// Stats describes a rank's last multiply or redistribution.
type Stats struct {
	// Total is the whole call. Agree is its opening, with any planning; Pack is
	// copying panels; Wait is waiting for other ranks; Compute is the local
	// products; and Reduce is adding up the parts of C.
	Total, Agree, Pack, Wait, Compute, Reduce time.Duration
	// BytesSent and BytesReceived count the matrix data in messages.
	BytesSent, BytesReceived int64
	// Started is false if the call failed before the work began, and so has
	// left its result as it was.
	Started bool
}

// Last describes this rank's last multiply or redistribution.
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
	info := Info{
		Transport: c.conn.Info().Name, Threads: c.threads, Nodes: c.nodeCount, SharedMemory: "on",
		Notes: slices.Clone(c.notes), Settings: c.config.Effective(),
	}
	if c.cpu != nil {
		info.BLAS = c.cpu.Info().String()
	}
	if !c.cluster.Sharing {
		info.SharedMemory = "off: " + c.notSharing
	}
	for _, driver := range c.drivers {
		line := fmt.Sprintf("%s on %s, driven by rank %d", c.gpuOf(driver).Name, c.seats[driver].Host, driver)
		if sharers := len(c.crews[driver]); sharers > 1 {
			line += fmt.Sprintf(" for %d ranks", sharers)
		}
		info.GPUs = append(info.GPUs, line)
	}
	return info
}
