package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/cli"
	"github.com/gocosma/gocosma/internal/cli/level3"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/quote"
	"github.com/gocosma/gocosma/strategy"
)

// report is what a run prints, as text or as JSON.
type report struct {
	// Routine is empty for gemm.
	Routine level3.Routine `json:"routine,omitempty"`
	level3.Flags
	M         int    `json:"m"`
	N         int    `json:"n"`
	K         int    `json:"k"`
	Type      string `json:"type"`
	Transpose string `json:"transpose,omitempty"`
	Alpha     string `json:"alpha"`
	Beta      string `json:"beta,omitempty"`
	Layout    string `json:"layout"`
	OnDevice  bool   `json:"on_device,omitempty"`

	Ranks      int    `json:"ranks"`
	RanksUsed  int    `json:"ranks_used,omitempty"`
	IdleReason string `json:"idle_reason,omitempty"`
	Nodes      int    `json:"nodes"`
	*PlanFigures

	// Predicted is the time that the planner's model gives.
	Predicted float64 `json:"predicted_ms,omitempty"`
	// The rates that the user has given.
	FlopRate float64 `json:"flop_rate,omitempty"`
	LinkRate float64 `json:"link_rate,omitempty"`

	// Only a machine on paper has these. RanksRead counts the schedules that the
	// messages, the network bytes and the memory were read from.
	RanksPerNode int      `json:"ranks_per_node,omitempty"`
	RanksRead    int      `json:"ranks_read,omitempty"`
	Messages     *int     `json:"busiest_rank_messages,omitempty"`
	NetworkBytes *float64 `json:"network_bytes,omitempty"`
	Trace        string   `json:"trace,omitempty"`

	Transport       string   `json:"transport,omitempty"`
	SharedMemory    string   `json:"shared_memory,omitempty"`
	Backend         string   `json:"backend,omitempty"`
	Device          string   `json:"device,omitempty"`
	DeviceTransport string   `json:"device_transport,omitempty"`
	Threads         int      `json:"threads,omitempty"`
	Notes           []string `json:"notes,omitempty"`

	// EmulationOn says that emulation is asked for, and Emulation what came of it in the last run.
	EmulationOn bool           `json:"emulation_on,omitempty"`
	Emulation   *cli.Emulation `json:"emulation,omitempty"`
	// isPlanOnly is set if nothing is to be run.
	isPlanOnly bool

	// Schedule has the lines of one rank's schedule.
	Schedule []string `json:"schedule,omitempty"`

	WarmUp  float64   `json:"warmup_ms,omitempty"`
	Times   []float64 `json:"times_ms,omitempty"`
	GFLOPS  float64   `json:"gflops,omitempty"`
	Correct *bool     `json:"correct,omitempty"`
	Out     string    `json:"out,omitempty"`
	// OutBytes is the path of the result if it is not UTF-8, which Out must be.
	OutBytes []byte `json:"out_base64,omitempty"`
}

// PlanFigures is what only gemm reports: the other routines are many products, each
// with its own plan. It is exported so that JSON can be read into it.
type PlanFigures struct {
	Grid         [3]int  `json:"grid"` // the parts of m, n and k
	Steps        string  `json:"steps"`
	Movement     string  `json:"movement,omitempty"`
	Words        float64 `json:"words_per_rank"`
	NetworkWords float64 `json:"network_words_per_rank"`
	LowerBound   float64 `json:"lower_bound"`
	Memory       int64   `json:"memory_per_rank_bytes"`
}

const nativeLayout = "native"

func (j *job) newReport(p *problem) *report {
	r := &report{
		M: p.m, N: p.n, K: p.k,
		Type:      p.kind.String(),
		Transpose: p.ops.String(),
		Alpha:     cli.FormatScalar(p.alpha),
		Beta:      cli.FormatScalar(p.beta),
		Layout:    nativeLayout,
		OnDevice:  j.options.onDevice,
		FlopRate:  cmp.Or(j.options.flopRate, j.env.FlopRate),
		LinkRate:  cmp.Or(j.options.linkRate, j.env.LinkRate),

		EmulationOn: j.emulates(),
		isPlanOnly:  j.options.planOnly,
	}
	if p.routine != level3.Gemm {
		r.addRoutine(p)
	}
	if p.blockCyclic() {
		shape := func(p cli.Pair) string { return fmt.Sprintf("%d×%d", p.Rows, p.Cols) }
		call := p.call()
		var blocks []string
		for _, role := range call.Roles() {
			blocks = append(blocks, call.Name(role)+" "+shape(j.options.block(call.Name(role))))
		}
		r.Layout = fmt.Sprintf("block-cyclic, grid %s, blocks %s", shape(p.grid), strings.Join(blocks, ", "))
	}
	if j.options.algorithm == "both" {
		r.Notes = append(r.Notes, "--algorithm both runs only this library: the bench command times ScaLAPACK beside it")
	}
	if j.options.a != "" && j.options.out == "" && !j.options.planOnly {
		r.Notes = append(r.Notes, "the result is not saved: add --out C.npy")
	}
	return r
}

// addRoutine names a routine, and drops what it does not take.
func (r *report) addRoutine(p *problem) {
	takes := p.routine.Signature()
	r.Routine = p.routine
	r.Flags = p.flags
	r.Transpose = ""
	if takes.HasTranspose() {
		r.Transpose = cli.Letter(p.ops.A)
	}
	if !takes.HasBeta() {
		r.Beta = ""
	}
}

func (r *report) addContext(info cosma.Info) {
	r.Nodes = info.Nodes
	r.Transport = info.Transport
	r.SharedMemory = info.SharedMemory
	r.Threads = info.Threads
	r.Notes = append(r.Notes, info.Notes...)
}

func (r *report) addPlan(plan cosma.Report) {
	r.addStrategy(plan.Strategy)
	r.addBackend(plan)
	r.DeviceTransport = plan.DeviceTransport
}

func (r *report) addBackend(plan cosma.Report) {
	r.Ranks = plan.Ranks
	r.Backend = string(plan.Backend)
	r.Device = plan.Device
}

func (r *report) addStrategy(s strategy.Strategy) {
	r.Ranks = s.Ranks
	r.RanksUsed = s.RanksUsed()
	r.IdleReason = s.IdleReason
	r.PlanFigures = &PlanFigures{
		Grid:         [3]int{s.Grid.M, s.Grid.N, s.Grid.K},
		Steps:        s.Steps(),
		Movement:     s.Movement,
		Words:        s.Words,
		NetworkWords: s.NetworkWords,
		LowerBound:   s.LowerBound,
		Memory:       s.Memory,
	}
	r.Predicted = s.Seconds * 1e3
}

func (r *report) addSchedule(rank int, text string) {
	r.Schedule = strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	r.Schedule[0] = fmt.Sprintf("Rank %d: %s", rank, r.Schedule[0])
}

func (r *report) addOutput(path string) {
	r.Out = path
	if !utf8.ValidString(path) {
		r.Out = quote.Path(path)
		r.OutBytes = []byte(path)
	}
}

// addRate records the speed of the best run, which did so many operations.
func (r *report) addRate(flops float64) {
	const nanosecond = 1e-6 // in ms; a time of zero would give a rate that JSON cannot hold
	best := max(slices.Min(r.Times), nanosecond)
	r.GFLOPS = flops / best / 1e6
}

// planText returns the lines that are known before the product runs.
func (r *report) planText() string {
	var t table
	if r.Routine == "" {
		t.addf("Product", "%s, m %d, n %d, k %d, %s, alpha %s, beta %s", r.Type, r.M, r.N, r.K, r.Transpose, r.Alpha, r.Beta)
	} else {
		t.add("Routine", r.routineText())
	}
	layout := r.Layout
	if r.OnDevice {
		layout += ", in GPU memory"
	}
	t.add("Layout", layout)
	nodes := english.Plural(r.Nodes, "node", "")
	t.addf("Ranks", "%s on %s%s", humanize.Comma(int64(r.Ranks)), nodes, prefixed(", ", r.Transport))
	if r.Ranks > 1 {
		t.add("Shared memory", r.SharedMemory)
	}
	t.add("Rates", r.rates())
	if r.PlanFigures != nil {
		r.addPlanLines(&t)
	}
	if r.RanksPerNode > 0 {
		r.addPaperLines(&t)
	}
	if r.Backend != "" {
		device := strings.TrimPrefix(r.Device, r.Backend+", ") // so as not to name the back end twice
		t.add("Back end", r.Backend+prefixed(": ", device)+prefixed("; device transport ", r.DeviceTransport))
	}
	if r.EmulationOn && r.isPlanOnly {
		t.add("Emulation", "on; only a run shows how much")
	}
	t.add("Note", r.Notes...)
	if r.Schedule != nil {
		fmt.Fprintf(&t, "\n%s\n", strings.Join(r.Schedule, "\n"))
	}
	return t.String()
}

// routineText lists the arguments of a routine.
func (r *report) routineText() string {
	size := fmt.Sprintf("n %d, k %d", r.N, r.K)
	if r.Routine.Signature().HasM() {
		size = fmt.Sprintf("m %d, n %d", r.M, r.N)
	}
	return fmt.Sprintf("%s, %s, %s, %s%s, alpha %s%s", r.Routine, r.Type, size,
		strings.Join(r.Flags.List(), ", "), prefixed(", ", r.Transpose), r.Alpha, prefixed(", beta ", r.Beta))
}

func (r *report) addPlanLines(t *table) {
	t.addf("Plan", "grid %d×%d×%d%s", r.Grid[0], r.Grid[1], r.Grid[2], prefixed(", steps ", r.Steps))
	t.add("Movement", r.Movement)
	idle := r.Ranks - r.RanksUsed
	if idle > 0 {
		t.addf("Idle ranks", "%d%s", idle, prefixed(": ", r.IdleReason))
	}
	t.add("Words per rank", r.words())
	t.addf("Peak memory", "%s per rank, on the host", mem.Format(r.Memory))
}

func (r *report) rates() string {
	var given []string
	if r.FlopRate > 0 {
		given = append(given, humanize.SIWithDigits(r.FlopRate, 3, "FLOP/s")+" per rank")
	}
	if r.LinkRate > 0 {
		given = append(given, humanize.SIWithDigits(r.LinkRate, 3, "B/s")+" per node")
	}
	return strings.Join(given, ", ")
}

func (r *report) words() string {
	number := func(x float64) string { return humanize.Commaf(math.Round(x)) }
	s := fmt.Sprintf("%s; lower bound %s", number(r.Words), number(r.LowerBound))
	if r.LowerBound > 0 && r.RanksUsed == r.Ranks { // the bound is for all ranks
		s += fmt.Sprintf(" (%.2f×)", r.Words/r.LowerBound)
	}
	if r.Nodes > 1 && r.Nodes < r.Ranks {
		s += fmt.Sprintf("; %s cross the network", number(r.NetworkWords))
	}
	return s
}

// resultsText returns the lines that follow those of planText.
func (r *report) resultsText() string {
	var t table
	if r.WarmUp > 0 {
		t.addf("Warm-up", "%.3f ms", r.WarmUp)
	}
	if r.Times != nil {
		// Scripts written for COSMA search for this line.
		times := strings.Trim(fmt.Sprintf("%.3f", r.Times), "[]")
		fmt.Fprintf(&t, "COSMA TIMES [ms] = %s\n", times)
		t.addf("Best run", "%.3f ms, %.1f GFLOP/s", slices.Min(r.Times), r.GFLOPS)
	}
	if r.Emulation != nil {
		t.add("Emulation", r.Emulation.Tally().String())
	}
	switch {
	case r.Correct == nil: // it was not checked
	case *r.Correct:
		t.add("Check", "passed: the result is correct")
	default:
		t.add("Check", "FAILED")
	}
	t.add("Saved", cmp.Or(string(r.OutBytes), r.Out))
	return t.String()
}
