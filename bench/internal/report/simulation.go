package report

import (
	"fmt"
	"io"
	"strconv"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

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
}

// AddSimulation works out a simulation's floor and ratios, and records it.
func (r *Results) AddSimulation(s Simulation) {
	s.Floor = s.floorSeconds() * 1e3
	s.OverFloor = ratio(s.Simulated, s.Floor)
	s.PredictedOverSimulated = ratio(s.Predicted, s.Simulated)
	r.Simulations = append(r.Simulations, s)
}

// floorSeconds returns the larger of two times: that of a rank's equal share of the
// arithmetic, and that of the fewest words that a node must receive.
func (s Simulation) floorSeconds() float64 {
	arithmetic := s.Volume() * s.Kind().Flops() / float64(s.Ranks) / s.FlopRate
	nodes := (s.Ranks + s.RanksPerNode - 1) / s.RanksPerNode
	onNodes, err := strategy.New(strategy.Problem{M: s.M, N: s.N, K: s.K, Ranks: nodes})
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
	return []csvField{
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
		numberField("block", s.Block),
		numberField("ranks", s.Ranks),
		numberField("ranks_per_node", s.RanksPerNode),
		numberField("flop_rate", s.FlopRate),
		numberField("link_rate", s.LinkRate),
		numberField("simulated_ms", s.Simulated),
		numberField("floor_ms", s.Floor),
		numberField("simulated_over_floor", s.OverFloor),
		numberField("predicted_ms", s.Predicted),
		numberField("predicted_over_simulated", s.PredictedOverSimulated),
		numberField("busiest_rank_messages", s.Messages),
		numberField("network_bytes", s.NetworkBytes),
		numberField("smallest_side", s.SmallestSide),
	}
}

const simulatedAxis = "simulated time / floor"

// simulationPlot gives each product on one cluster a line, with marks for each layout and variant.
func simulationPlot(all []Simulation) (*plot.Plot, error) {
	var labels []string
	lineOf := map[string]float64{}
	for line, same := range groupBy(all, Simulation.label) {
		labels = append(labels, same[0].label())
		lineOf[same[0].label()] = float64(line)
	}
	curves := simulatedCurves(all, func(s Simulation, overFloor float64) plotter.XY {
		return plotter.XY{X: overFloor, Y: lineOf[s.label()]}
	})
	title := fmt.Sprintf("Simulated by %s, not measured (less is better)\n%v", all[0].Simulator, all[0].Cluster)
	return marksPlot(newPlot(title, simulatedAxis), labels, curves)
}

// simulatedScalingPlot draws one product on one kind of cluster against its ranks.
func simulatedScalingPlot(scaling string, all []Simulation) (*plot.Plot, error) {
	curves := simulatedCurves(all, func(s Simulation, overFloor float64) plotter.XY {
		return plotter.XY{X: float64(s.Ranks), Y: overFloor}
	})
	first := all[0]
	title := fmt.Sprintf("%s %s %v %s, %s scaling, simulated by %s\n%v",
		first.Backend, first.Type, first.Base, first.Transpose, scaling, first.Simulator, first.Cluster)
	return linePlot(title, simulatedAxis, curves)
}

// simulatedCurves returns two curves for each layout and variant: its simulated
// times over the floor, and any predicted ones.
func simulatedCurves(all []Simulation, point func(s Simulation, overFloor float64) plotter.XY) (curves []curve) {
	for _, same := range groupBy(all, Simulation.path) {
		simulated := curve{name: same[0].path() + ", simulated"}
		predicted := curve{name: same[0].path() + ", predicted", isPrediction: true}
		for _, s := range same {
			simulated.points = append(simulated.points, point(s, s.OverFloor))
			if s.Predicted > 0 {
				predicted.points = append(predicted.points, point(s, s.Predicted/s.Floor))
			}
		}
		curves = append(curves, simulated)
		if predicted.points != nil {
			curves = append(curves, predicted)
		}
	}
	return curves
}
