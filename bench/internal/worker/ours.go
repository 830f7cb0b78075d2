package worker

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/cli"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/host"
)

// usage is one rank's account of an entry of ours.
type usage struct {
	PSS       int64
	Received  int64         // bytes of messages in the last call
	Phases    job.Phases    // summed over the warm calls
	Emulation backend.Tally // of the last call
}

// addOurs sets up the library in a context of its own and makes its first
// call. It returns the operands if they are in host memory.
func addOurs[T dense.Scalar](t *trial, e job.Entry) *operands[T] {
	c := t.enter(e)
	before := host.PSS()
	variant, err := job.ParseVariant(e.Variant)
	if !c.ok(err) {
		return nil
	}
	ctx, err := t.newContext(variant)
	if !c.ok(err) {
		return nil
	}
	t.atEnd(ctx.Close)
	o, err := newOperands[T](t, ctx, e.Layout, variant)
	if !c.ok(err) {
		return nil
	}
	c.result = o.result
	c.run = o.run
	if !t.call(c) {
		return nil
	}
	report := o.report()
	pss := t.idlePSS + host.PSS() - before // as if this entry were alone in the process
	info := ctx.Info()
	if t.resources.backend == "" {
		t.resources = resourcesOf(info, report)
	}
	c.series.Note = t.caveat(variant, info, report)
	t.account(c, ctx, report, pss)
	if variant.Resident {
		return nil
	}
	return o
}

func (t *trial) newContext(v job.Variant) (*cosma.Context, error) {
	options := []cosma.Option{cosma.WithBackend(cosma.Backend(t.Case.Backend))}
	if v.NoSharedMemory {
		options = append(options, cosma.WithSharedMemory(false))
	}
	if v.NoOverlap {
		options = append(options, cosma.WithOverlap(false))
	}
	if v.ThreeM {
		options = append(options, cosma.With3M(true))
	}
	if v.Emulated {
		options = append(options, cosma.WithEmulation(true))
	}
	if v.Cap > 0 {
		options = append(options, cosma.WithMemory(v.MemoryPerRank(t.Case.Product)))
	}
	if v.LinkRate > 0 {
		ownNode := fmt.Sprint("node of rank ", t.world.Rank())
		options = append(options, cosma.WithNode(ownNode), cosma.WithLinkRate(v.LinkRate))
	}
	if v.DeviceCap > 0 {
		// This limit has no option, so its variable is set while the context is made.
		// Goroutine ranks share the variable: all must read it before any sets it.
		const name = "COSMA_GPU_MAX_MEMORY"
		previous := os.Getenv(name)
		defer os.Setenv(name, previous)
		err := comm.Barrier(t.world)
		limit := fmt.Sprintf("%dB", job.WholeBytes(v.DeviceCap*t.Case.Bytes()))
		err = errors.Join(err, os.Setenv(name, limit))
		if err := comm.Agree(t.world, err); err != nil {
			return nil, err
		}
	}
	return cosma.New(t.world, options...)
}

func resourcesOf(info cosma.Info, report cosma.Report) resources {
	backend := string(report.Backend)
	machine := []string{"transport: " + info.Transport, backend + ": " + report.Device}
	return resources{
		backend: backend,
		threads: info.Threads,
		gpus:    len(info.GPUs),
		grid:    report.Grid,
		machine: append(machine, info.Notes...),
		info:    info,
	}
}

// caveat says how the library ran an entry otherwise than was asked, if it did.
func (t *trial) caveat(v job.Variant, info cosma.Info, report cosma.Report) string {
	wantsSharedMemory := !v.NoSharedMemory && v.LinkRate == 0 && t.Case.Ranks > 1
	switch {
	case wantsSharedMemory && info.SharedMemory != "on":
		return "shared memory is " + info.SharedMemory
	case string(report.Backend) != t.Case.Backend:
		return "on the " + string(report.Backend) + " back end"
	}
	return ""
}

// account makes c keep the details of its calls.
func (t *trial) account(c *contender, ctx *cosma.Context, report cosma.Report, pss int64) {
	own := usage{PSS: pss}
	c.warm = func() { own.add(ctx.Last()) }
	c.conclude = func() error {
		all, err := comm.AllGather(t.world, own)
		if err != nil {
			return err
		}
		c.series.Details = details(all, float64(len(c.series.Times)))
		c.series.Emulation = emulationOf(c.series.Entry, all)
		if !t.Case.IsRoutine() {
			addPlan(&c.series.Details, report)
		}
		return nil
	}
}

func (u *usage) add(s cosma.Stats) {
	u.Received = s.BytesReceived
	u.Emulation = backend.Tally(s.Emulation)
	u.Phases.Agree += milliseconds(s.Agree)
	u.Phases.Pack += milliseconds(s.Pack)
	u.Phases.Wait += milliseconds(s.Wait)
	u.Phases.Compute += milliseconds(s.Compute)
	u.Phases.Reduce += milliseconds(s.Reduce)
}

// emulationOf sums the ranks' tallies, if the entry or COSMA_EMULATION has turned emulation on.
func emulationOf(e job.Entry, ranks []usage) *cli.Emulation {
	var tallies []backend.Tally
	for _, u := range ranks {
		tallies = append(tallies, u.Emulation)
	}
	sum := cli.SumEmulation(tallies)
	if !e.IsEmulated() && sum.Tally().Total() == 0 {
		return nil
	}
	return sum
}

func addPlan(d *job.Details, r cosma.Report) {
	d.Steps = r.Steps()
	d.RanksUsed = r.RanksUsed()
	d.PlannedMemory = r.Memory
	d.Words = r.Words
	d.LowerBound = r.LowerBound
}

// details sums up the accounts of all ranks, after so many warm calls.
func details(ranks []usage, calls float64) job.Details {
	var largestPSS, received int64
	for _, u := range ranks {
		largestPSS = max(largestPSS, u.PSS)
		received += u.Received
	}
	byCompute := func(a, b usage) int { return cmp.Compare(a.Phases.Compute, b.Phases.Compute) }
	busiest := slices.MaxFunc(ranks, byCompute).Phases
	return job.Details{
		PSS:          largestPSS,
		MessageBytes: received / int64(len(ranks)),
		Phases: job.Phases{
			Agree:   busiest.Agree / calls,
			Pack:    busiest.Pack / calls,
			Wait:    busiest.Wait / calls,
			Compute: busiest.Compute / calls,
			Reduce:  busiest.Reduce / calls,
		},
	}
}
