package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/bench/internal/report"
	"github.com/gocosma/gocosma/internal/cli"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/paper"
	"github.com/gocosma/gocosma/internal/plan"
	"github.com/gocosma/gocosma/internal/quote"
	"github.com/gocosma/gocosma/internal/simgrid"
)

// defaultFlopRates has the back ends that can be simulated: an H100 and a core, in double precision.
var defaultFlopRates = map[string]float64{"gpu": 55e12, "cpu": 35e9}

// defaultLinkRate is 200 Gbit/s.
const defaultLinkRate = 25e9

func (o *options) simulationFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.simulate, "simulate", false, "replay the schedules in SimGrid instead of measuring (default five products on 64 and 256 GPUs)")
	flags.Var(cli.Value(&o.ranksPerNode, cli.Range(1, 1<<24), "N"), "ranks-per-node", "with --simulate, the ranks on each node (default 1)")
	flags.Var(cli.Value(&o.flopRate, cli.FlopRate, "RATE"), "flop-rate", "with --simulate, a rank's arithmetic (default 55TFLOP/s; 35GFLOP/s on cpu)")
	flags.Var(cli.Value(&o.linkRate, cli.LinkRate, "RATE"), "link-rate", "with --simulate, a node's link in each direction (default 25GB/s)")
}

// checkSimulation refuses what cannot be simulated, and the flags of a simulation without one.
func (o *options) checkSimulation() error {
	describesCluster := o.ranksPerNode != 0 || o.flopRate != 0 || o.linkRate != 0
	switch {
	case !o.simulate && describesCluster:
		return errors.New("--ranks-per-node, --flop-rate and --link-rate need --simulate: real ranks take COSMA_FLOP_RATE, or the variant link=RATE")
	case !o.simulate:
		return nil
	case o.model || o.from != nil:
		return errors.New("--simulate contradicts --model and --from: give one of the three")
	}
	for _, c := range o.cases {
		for _, e := range c.Entries {
			if err := checkSimulable(c.Product, e); err != nil {
				return fmt.Errorf("--simulate: %w", err)
			}
		}
	}
	return nil
}

func checkSimulable(p job.Product, e job.Entry) error {
	v, _ := job.ParseVariant(e.Variant) // the flag has checked it
	simulable := job.Variant{NoSharedMemory: v.NoSharedMemory, NoOverlap: v.NoOverlap}
	if p.Backend == "cpu" {
		simulable.Cap = v.Cap
	}
	switch {
	case defaultFlopRates[p.Backend] == 0:
		return fmt.Errorf("want the back end cpu or gpu, not %s", p.Backend)
	case p.Ranks > paper.MostTracedRanks:
		return fmt.Errorf("want --ranks up to %d, not %d: miniapp --plan predicts the time on more", paper.MostTracedRanks, p.Ranks)
	case v.LinkRate != 0:
		return errors.New("the variant link=RATE is for real ranks: use --link-rate")
	case v != simulable:
		return fmt.Errorf("want the variants default, no-shm, no-overlap or, on cpu, cap=X; not %s", quote.Value(e.Variant))
	case e.Layout == job.Native && p.Transpose != "NN":
		return errors.New("the native layout has no transposes: add --layouts block-cyclic")
	}
	return nil
}

// simulateAll runs the sweep in SimGrid. Even an interrupted one gets its table and its plot.
func (o *options) simulateAll(ctx context.Context, results *report.Results, out io.Writer) error {
	simulator, err := simgrid.Find(ctx)
	if err != nil {
		return fmt.Errorf("--simulate: %w", err)
	}
	err = o.replayAll(ctx, simulator, results)
	results.Print(out)
	return errors.Join(err, o.savePlot(results))
}

// replayAll replays every entry of every case, and saves each as soon as it ends.
func (o *options) replayAll(ctx context.Context, simulator simgrid.Simulator, results *report.Results) error {
	for i, c := range o.cases {
		for _, e := range c.Entries {
			fmt.Fprintf(o.log, "[%d/%d, %.0f s] %v: %v\n", i+1, len(o.cases), time.Since(o.started).Seconds(), c.Product, e)
			s := o.newSimulation(c.Product, e, simulator)
			err := o.replay(ctx, simulator, &s)
			if ctx.Err() != nil {
				return fmt.Errorf("interrupted after %d of %d cases", i, len(o.cases))
			}
			if err != nil {
				s.Failure = err.Error()
			}
			results.AddSimulation(s)
			if err := o.saveData(results); err != nil {
				return err
			}
		}
	}
	faults := results.Faults()
	if faults > 0 {
		return fmt.Errorf("%d of %d simulations failed", faults, len(results.Simulations))
	}
	return nil
}

// newSimulation says what is to be simulated. The flags come before the variables.
func (o *options) newSimulation(p job.Product, e job.Entry, simulator simgrid.Simulator) report.Simulation {
	s := report.Simulation{
		Product: p,
		Entry:   e,
		Origin:  o.origin(),
		Cluster: report.Cluster{
			Simulator:    simulator.Name,
			RanksPerNode: cmp.Or(o.ranksPerNode, 1),
			FlopRate:     cmp.Or(o.flopRate, o.env.FlopRate, defaultFlopRates[p.Backend]),
			LinkRate:     cmp.Or(o.linkRate, o.env.LinkRate, defaultLinkRate),
		},
	}
	if e.Layout == job.BlockCyclic {
		s.Block = o.block
	}
	return s
}

// replay plans a simulation, traces it and fills in its figures.
func (o *options) replay(ctx context.Context, simulator simgrid.Simulator, s *report.Simulation) error {
	ctx, cancel := context.WithTimeoutCause(ctx, o.timeout, fmt.Errorf("timed out after %v (--timeout)", o.timeout))
	defer cancel()
	planned, err := paper.New(o.paperJob(s), paper.Quick)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "gocosma-trace-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	survey, err := planned.WriteTrace(ctx, dir)
	if err != nil {
		return err
	}
	s.Steps = planned.Strategy(survey).Steps()
	s.Messages = survey.Messages
	s.NetworkBytes = survey.NetworkBytes
	s.SmallestSide = survey.SmallestSide
	s.Predicted = planned.Summary.Seconds * 1e3

	cluster := simgrid.Cluster{Ranks: s.Ranks, RanksPerNode: s.RanksPerNode, FlopRate: s.FlopRate, LinkRate: s.LinkRate}
	seconds, err := simulator.Replay(ctx, dir, cluster)
	s.Simulated = math.Round(seconds*1e6) / 1e3 // in whole microseconds, as SimGrid gave it
	return err
}

// paperJob describes a simulation to the planner. On GPUs, the operands are on the devices.
func (o *options) paperJob(s *report.Simulation) paper.Job {
	variant, _ := job.ParseVariant(s.Variant)
	onGPUs := s.Backend == "gpu"
	j := paper.Job{
		Product: plan.Product{Size: dense.MNK(s.Shape), Kind: s.Kind(), OnDevice: onGPUs},
		Machine: machine.Paper{
			Ranks:        s.Ranks,
			RanksPerNode: s.RanksPerNode,
			Rates:        machine.Rates{Flops: s.FlopRate, Link: s.LinkRate},
			HasGPUs:      onGPUs,
			Sharing:      o.env.SharedMemory && !variant.NoSharedMemory && s.RanksPerNode > 1,
		},
		Memory:  cmp.Or(variant.MemoryPerRank(s.Product), o.env.Memory),
		Overlap: o.env.Overlap && !variant.NoOverlap,
	}
	if s.Layout == job.BlockCyclic {
		block := paper.Shape{Rows: s.Block, Cols: s.Block}
		j.Cyclic = &paper.Cyclic{Blocks: [dist.Names]paper.Shape{block, block, block}, OpA: s.OpA(), OpB: s.OpB()}
		j.Cyclic.ProcessGrid.Rows, j.Cyclic.ProcessGrid.Cols = s.Grid()
	}
	return j
}
