package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/cli"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/quote"
	"github.com/gocosma/gocosma/strategy"
)

// report is what a run prints, as text or as JSON.
type report struct {
	M         int    `json:"m"`
	N         int    `json:"n"`
	K         int    `json:"k"`
	Type      string `json:"type"`
	Transpose string `json:"transpose"`
	Alpha     string `json:"alpha"`
	Beta      string `json:"beta"`
	Layout    string `json:"layout"`
	OnDevice  bool   `json:"on_device,omitempty"`

	Ranks        int     `json:"ranks"`
	RanksUsed    int     `json:"ranks_used"`
	IdleReason   string  `json:"idle_reason,omitempty"`
	Nodes        int     `json:"nodes"`
	Grid         [3]int  `json:"grid"`
	Steps        string  `json:"steps"`
	Words        float64 `json:"words_per_rank"`
	NetworkWords float64 `json:"network_words_per_rank"`
	LowerBound   float64 `json:"lower_bound"`
	Memory       int64   `json:"memory_per_rank_bytes"`

	Transport       string   `json:"transport,omitempty"`
	SharedMemory    string   `json:"shared_memory,omitempty"`
	Backend         string   `json:"backend,omitempty"`
	Device          string   `json:"device,omitempty"`
	DeviceTransport string   `json:"device_transport,omitempty"`
	Threads         int      `json:"threads,omitempty"`
	Notes           []string `json:"notes,omitempty"`

	WarmUp  float64   `json:"warmup_ms,omitempty"`
	Times   []float64 `json:"times_ms,omitempty"`
	GFLOPS  float64   `json:"gflops,omitempty"`
	Correct *bool     `json:"correct,omitempty"`
	Out     string    `json:"out,omitempty"`
	// OutBytes is the path of the result if it is not UTF-8, which Out must be.
	OutBytes []byte `json:"out_base64,omitempty"`
}

const nativeLayout = "native"

func (j *job) newReport(p *problem) *report {
	r := &report{
		M: p.m, N: p.n, K: p.k, Type: p.kind.String(), Transpose: p.ops.String(),
		Alpha: cli.FormatScalar(p.alpha), Beta: cli.FormatScalar(p.beta), Layout: nativeLayout, OnDevice: j.onDevice,
	}
	if p.blockCyclic() {
		shape := func(p cli.Pair) string { return fmt.Sprintf("%d×%d", p.Rows, p.Cols) }
		r.Layout = fmt.Sprintf("block-cyclic, grid %s, blocks A %s, B %s, C %s", shape(p.grid), shape(j.blockA), shape(j.blockB), shape(j.blockC))
	}
	if j.algorithm == "both" {
		r.Notes = append(r.Notes, "--algorithm both runs only this library: the bench command times ScaLAPACK beside it")
	}
	if j.a != "" && j.out == "" && !j.plan {
		r.Notes = append(r.Notes, "the result is not saved: add --out C.npy")
	}
	return r
}

func (r *report) addContext(info cosma.Info) {
	r.Nodes, r.Transport, r.SharedMemory, r.Threads = info.Nodes, info.Transport, info.SharedMemory, info.Threads
	r.Notes = append(r.Notes, info.Notes...)
}

func (r *report) addPlan(plan cosma.Report) {
	r.addStrategy(plan.Strategy)
	r.Backend, r.Device, r.DeviceTransport = string(plan.Backend), plan.Device, plan.DeviceTransport
}

func (r *report) addStrategy(s strategy.Strategy) {
	r.Ranks, r.RanksUsed, r.IdleReason = s.Ranks, s.RanksUsed(), s.IdleReason
	r.Grid, r.Steps = [3]int{s.Grid.M, s.Grid.N, s.Grid.K}, s.Steps()
	r.Words, r.NetworkWords, r.LowerBound, r.Memory = s.Words, s.NetworkWords, s.LowerBound, s.Memory
}

func (r *report) addTime(warmUp bool, d time.Duration) {
	if ms := float64(d) / float64(time.Millisecond); warmUp {
		r.WarmUp = ms
	} else {
		r.Times = append(r.Times, ms)
	}
}

func (r *report) addOutput(path string) {
	r.Out = path
	if !utf8.ValidString(path) {
		r.Out = quote.Path(path)
		r.OutBytes = []byte(path)
	}
}

func (r *report) addRate(flops float64) { r.GFLOPS = flops / max(slices.Min(r.Times), 1e-6) / 1e6 }

// table is lines of a label and a value. Those with no value are left out.
type table struct{ strings.Builder }

func (t *table) add(label string, values ...string) {
	for _, value := range values {
		if value != "" {
			fmt.Fprintf(t, "%-14s %s\n", label, value)
		}
	}
}

func (t *table) addf(label, format string, args ...any) { t.add(label, fmt.Sprintf(format, args...)) }

// prefixed returns s after a prefix, or nothing if s is empty.
func prefixed(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + s
}

// plan returns the lines that are known before the product runs.
func (r *report) plan() string {
	var t table
	t.addf("Product", "%s, m %d, n %d, k %d, %s, alpha %s, beta %s", r.Type, r.M, r.N, r.K, r.Transpose, r.Alpha, r.Beta)
	t.add("Layout", r.Layout+map[bool]string{true: ", in GPU memory"}[r.OnDevice])
	t.addf("Ranks", "%s on %s%s", humanize.Comma(int64(r.Ranks)), english.Plural(r.Nodes, "node", ""), prefixed(", ", r.Transport))
	if r.Ranks > 1 {
		t.add("Shared memory", r.SharedMemory)
	}
	t.addf("Plan", "grid %d×%d×%d%s", r.Grid[0], r.Grid[1], r.Grid[2], prefixed(", steps ", r.Steps))
	if idle := r.Ranks - r.RanksUsed; idle > 0 {
		t.addf("Idle ranks", "%d%s", idle, prefixed(": ", r.IdleReason))
	}
	t.add("Words per rank", r.words())
	t.addf("Peak memory", "%s per rank, on the host", mem.Format(r.Memory))
	if r.Backend != "" {
		t.add("Back end", r.Backend+prefixed(": ", strings.TrimPrefix(r.Device, r.Backend+", "))+prefixed("; device transport ", r.DeviceTransport))
	}
	t.add("Note", r.Notes...)
	return t.String()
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

// results returns the other lines.
func (r *report) results() string {
	var t table
	if r.WarmUp > 0 {
		t.addf("Warm-up", "%.3f ms", r.WarmUp)
	}
	if r.Times != nil {
		// Scripts written for COSMA search for this line.
		fmt.Fprintf(&t, "COSMA TIMES [ms] = %s\n", strings.Trim(fmt.Sprintf("%.3f", r.Times), "[]"))
		t.addf("Best run", "%.3f ms, %.1f GFLOP/s", slices.Min(r.Times), r.GFLOPS)
	}
	if r.Correct != nil {
		t.add("Check", map[bool]string{true: "passed: the result is correct", false: "FAILED"}[*r.Correct])
	}
	t.add("Saved", cmp.Or(string(r.OutBytes), r.Out))
	return t.String()
}

// printPlan shows the plan at once, since the product may take long.
func (j *job) printPlan(r *report) {
	if j.root() && !j.json && !j.doctor {
		j.progress.around(func() { fmt.Print(r.plan()) })
	}
}

// printResults finishes the report.
func (j *job) printResults(r *report) error {
	return j.onRoot(func() error { return emit(j.json, r, r.results()) })
}

// onRoot has rank 0 print, and tells all ranks if it could not.
func (j *job) onRoot(output func() error) (err error) {
	if j.root() {
		err = output()
	}
	return j.conn.Check("the report", err)
}

// emit prints an object as JSON, or else its text.
func emit[V report | diagnosis](asJSON bool, object *V, text string) error {
	if asJSON {
		return json.NewEncoder(os.Stdout).Encode(object)
	}
	_, err := fmt.Print(text)
	return err
}
