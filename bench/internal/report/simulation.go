package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/strategy"
)

// Cluster is the machine that a simulation stands for, and what simulated it.
type Cluster struct {
	Simulator    string  `json:"simulator"`
	RanksPerNode int     `json:"ranks_per_node"`
	FlopRate     float64 `json:"flop_rate"` // of a rank
	LinkRate     float64 `json:"link_rate"` // of a node, in bytes/s each way
}

func (c Cluster) String() string {
	return fmt.Sprintf("%s per rank, %d to a node, %s per node",
		humanize.SIWithDigits(c.FlopRate, 3, "FLOP/s"), c.RanksPerNode, humanize.SIWithDigits(c.LinkRate, 3, "B/s"))
}

// Simulation is one product's schedules, replayed on a simulated cluster. None of
// its times is measured, and none has the key of a measured one.
type Simulation struct {
	job.Product
	job.Entry
	Cluster
	Block int `json:"block,omitempty"` // of the block-cyclic layout
	// Failure says why there is no simulated time, if there is none.
	Failure string `json:"failure,omitempty"`

	Steps        string  `json:"steps"`
	Messages     int     `json:"busiest_rank_messages"`
	NetworkBytes float64 `json:"network_bytes"`
	SmallestSide int     `json:"smallest_side"` // of any local product

	Simulated              float64 `json:"simulated_ms,omitempty"`
	Floor                  float64 `json:"floor_ms,omitempty"`
	OverFloor              float64 `json:"simulated_over_floor,omitempty"`
	Predicted              float64 `json:"predicted_ms,omitempty"` // by the planner's own model
	PredictedOverSimulated float64 `json:"predicted_over_simulated,omitempty"`

	Efficiency
	Origin
}

// AddSimulation works out a simulation's floor and ratios, and records it.
func (r *Results) AddSimulation(s Simulation) {
	s.Floor = s.floorSeconds() * 1e3
	s.OverFloor = ratio(s.Simulated, s.Floor)
	s.PredictedOverSimulated = ratio(s.Predicted, s.Simulated)
	r.Simulations = append(r.Simulations, s)
	r.compareRankCounts()
}

func (s Simulation) nodes() int {
	perNode := max(1, s.RanksPerNode)
	return (s.Ranks + perNode - 1) / perNode
}

// floorSeconds returns the larger of two times: that of a rank's equal share of the
// arithmetic, and that of the fewest words that a node must receive.
func (s Simulation) floorSeconds() float64 {
	arithmetic := s.Volume() * s.Kind().Flops() / float64(s.Ranks) / s.FlopRate
	onNodes, err := strategy.New(strategy.Problem{M: s.M, N: s.N, K: s.K, Ranks: s.nodes()})
	if err != nil {
		return 0 // what cannot be planned has not been simulated either
	}
	return max(arithmetic, onNodes.LowerBound*float64(s.Kind().Size())/s.LinkRate)
}

// label names the product without what a simulation's time does not depend on.
func (s Simulation) label() string {
	return fmt.Sprintf("%s %s %v %s ranks=%d", s.Backend, s.Type, s.Shape, s.Transpose, s.Ranks)
}

// path names the layout and the variant.
func (s Simulation) path() string { return job.Entry{Layout: s.Layout, Variant: s.Variant}.String() }

func byCluster(all []Simulation) [][]Simulation {
	return groupBy(all, func(s Simulation) Cluster { return s.Cluster })
}

func printSimulations(w io.Writer, all []Simulation) {
	fmt.Fprintf(w, "\nsimulated by %s, not measured: %v\n", all[0].Simulator, all[0].Cluster)
	t := newTable(w, "", "", "simulated ms", "floor ms", "/floor", "predicted ms", "/simulated", "messages", "smallest side", "steps")
	for _, s := range all {
		outcome := s.Steps
		if s.Failure != "" {
			outcome = "failed: " + s.Failure
		}
		t.line(
			s.label(),
			s.path(),
			figure(s.Simulated),
			figure(s.Floor),
			figure(s.OverFloor),
			figure(s.Predicted),
			figure(s.PredictedOverSimulated),
			strconv.Itoa(s.Messages),
			strconv.Itoa(s.SmallestSide),
			outcome,
		)
	}
	t.flush()
}

func (s Simulation) fields() []csvField {
	wasTraced := s.Simulated > 0 || s.SmallestSide > 0
	fields := []csvField{
		textField("simulator", s.Simulator),
		textField("backend", s.Backend),
		textField("type", s.Type),
		textField("transpose", s.Transpose),
		textField("layout", s.Layout),
		textField("variant", s.Variant),
		textField("failure", s.Failure),
		textField("steps", s.Steps),
		numberField("m", s.M),
		numberField("n", s.N),
		numberField("k", s.K),
		positiveField("block", s.Block),
		numberField("ranks", s.Ranks),
		numberField("ranks_per_node", s.RanksPerNode),
		numberField("flop_rate", s.FlopRate),
		numberField("link_rate", s.LinkRate),
		positiveField("simulated_ms", s.Simulated),
		positiveField("floor_ms", s.Floor),
		positiveField("simulated_over_floor", s.OverFloor),
		positiveField("predicted_ms", s.Predicted),
		positiveField("predicted_over_simulated", s.PredictedOverSimulated),
		numberField("busiest_rank_messages", s.Messages).onlyIf(wasTraced),
		numberField("network_bytes", s.NetworkBytes).onlyIf(wasTraced),
		positiveField("smallest_side", s.SmallestSide),
	}
	return slices.Concat(fields, s.Efficiency.fields(), s.Origin.fields())
}

// timing returns s's simulated time. It is of use only if it is valid.
func (s Simulation) timing() timing {
	t := timing{
		series:    series{name: s.path(), isOurs: true, block: s.Block, setup: setup{version: s.Version}},
		product:   withoutBase(s.Product),
		platform:  job.Platform{Nodes: s.nodes()},
		megaflops: s.Volume() * s.Kind().Flops() / 1e6,
		floor:     s.Floor,
		jobs:      1,
	}
	return t.lasting(s.Simulated)
}

// lasting returns t with another time, which has no spread.
func (t timing) lasting(ms float64) timing {
	t.ms = ms
	t.fast = ms
	t.slow = ms
	return t
}

// simulatedTimings returns the simulated and the predicted time of each simulation, and the floor of each product.
func simulatedTimings(all []Simulation) (timings []timing) {
	for _, s := range all {
		simulated := s.timing()
		if !simulated.isValid() {
			continue
		}
		predicted := simulated.lasting(s.Predicted)
		predicted.series = series{name: s.path() + ", predicted", role: prediction, block: s.Block, setup: simulated.setup}
		floor := simulated.lasting(s.Floor)
		floor.series = series{name: ceiling, role: limit, setup: simulated.setup}
		timings = append(timings, simulated, predicted)
		if !slices.Contains(timings, floor) { // all layouts and variants have the same
			timings = append(timings, floor)
		}
	}
	return filter(timings, timing.isValid)
}
