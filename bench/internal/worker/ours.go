package worker

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/wire"
)

// usage is one rank's account of an entry of ours.
type usage struct {
	PSS, Received int64
	job.Phases    // summed over the warm calls
}

// addOurs sets up the library in a context of its own and makes its first
// call. It returns the operands if they are in host memory.
func addOurs[T dense.Scalar](t *trial, e job.Entry) *operands[T] {
	c, before := t.enter(e), host.PSS()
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
	beta := dense.Narrow[T](complex(t.Beta, 0))
	c.result, c.run = o.result, func() error { return o.plan.Multiply(1, o.a, o.b, beta, o.c) }
	if !t.call(c) {
		return nil
	}
	t.account(c, ctx, o.plan.Report(), t.idlePSS+host.PSS()-before)
	if variant.Resident {
		return nil
	}
	return o
}

func (t *trial) newContext(v job.Variant) (*cosma.Context, error) {
	options := []cosma.Option{cosma.WithBackend(cosma.Backend(t.Backend))}
	if v.NoSharedMemory {
		options = append(options, cosma.WithSharedMemory(false))
	}
	if v.NoOverlap {
		options = append(options, cosma.WithOverlap(false))
	}
	if v.ThreeM {
		options = append(options, cosma.With3M(true))
	}
	if v.Cap > 0 {
		options = append(options, cosma.WithMemory(wholeBytes(v.Cap*t.Bytes()/float64(t.Ranks))))
	}
	if v.DeviceCap > 0 {
		// This limit has no option. Goroutine ranks share the variable, hence the barrier.
		const name = "COSMA_GPU_MAX_MEMORY"
		defer os.Setenv(name, os.Getenv(name))
		err := t.conn.Check("read "+name, nil)
		err = errors.Join(err, os.Setenv(name, fmt.Sprintf("%dB", wholeBytes(v.DeviceCap*t.Bytes()))))
		if err := t.conn.Check("set "+name, err); err != nil {
			return nil, err
		}
	}
	return cosma.New(t.world, options...)
}

func wholeBytes(x float64) int64 { return int64(min(math.Ceil(x), 1<<62)) }

// account makes c keep the details of its calls.
func (t *trial) account(c *contender, ctx *cosma.Context, report cosma.Report, pss int64) {
	info := ctx.Info()
	if t.engine.backend == "" {
		t.engine = engine{backend: string(report.Backend), threads: info.Threads, gpus: len(info.GPUs), grid: report.Grid}
		t.engine.machine = append([]string{"transport: " + info.Transport, string(report.Backend) + ": " + report.Device}, info.Notes...)
	}
	if variant, _ := job.ParseVariant(c.Variant); info.SharedMemory != "on" && !variant.NoSharedMemory && t.Ranks > 1 {
		c.Note = "shared memory is " + info.SharedMemory
	} else if string(report.Backend) != t.Backend {
		c.Note = "on the " + string(report.Backend) + " back end"
	}
	own := usage{PSS: pss}
	c.warm = func() { own.add(ctx.Last()) }
	c.conclude = func() error {
		all, err := wire.Gather(t.conn, "usage", own)
		if err == nil {
			c.Details = details(report, all, float64(len(c.Times)))
		}
		return err
	}
}

func (u *usage) add(s cosma.Stats) {
	u.Received = s.BytesReceived
	u.Agree += milliseconds(s.Agree)
	u.Pack += milliseconds(s.Pack)
	u.Wait += milliseconds(s.Wait)
	u.Compute += milliseconds(s.Compute)
	u.Reduce += milliseconds(s.Reduce)
}

func details(r cosma.Report, ranks []usage, calls float64) job.Details {
	d := job.Details{Steps: r.Steps(), RanksUsed: r.RanksUsed(), PlannedMemory: r.Memory, Words: r.Words, LowerBound: r.LowerBound}
	for _, u := range ranks {
		d.PSS, d.MessageBytes = max(d.PSS, u.PSS), d.MessageBytes+u.Received
	}
	d.MessageBytes /= int64(len(ranks))
	u := slices.MaxFunc(ranks, func(a, b usage) int { return cmp.Compare(a.Compute, b.Compute) })
	d.Phases = job.Phases{Agree: u.Agree / calls, Pack: u.Pack / calls, Wait: u.Wait / calls, Compute: u.Compute / calls, Reduce: u.Reduce / calls}
	return d
}
