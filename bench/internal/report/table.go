package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/gonum/stat"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/internal/mem"
)

// Print writes all of r for people.
func (r *Results) Print(w io.Writer) {
	for _, line := range r.Machine {
		fmt.Fprintln(w, line)
	}
	for _, rows := range casesOf(r.Rows) {
		PrintCase(w, rows)
	}
	r.PrintSummary(w)
	for _, m := range r.models() {
		m.print(w)
	}
	for _, simulations := range byCluster(r.Simulations) {
		printSimulations(w, simulations)
		r.printStudies(w, "simulated: ", simulatedTimings(simulations))
	}
}

// table prints lines of indented, aligned columns once it is flushed.
type table struct{ writer *tabwriter.Writer }

func newTable(w io.Writer, headings ...string) table {
	const gap = 2
	t := table{writer: tabwriter.NewWriter(w, 0, 0, gap, ' ', 0)}
	t.line(headings...)
	return t
}

func (t table) line(columns ...string) { fmt.Fprintln(t.writer, "\t"+strings.Join(columns, "\t")) }

func (t table) flush() { t.writer.Flush() }

// figure prints x with three or four digits, and zero as a dash.
func figure(x float64) string {
	switch {
	case x == 0:
		return "-"
	case x < 1:
		return fmt.Sprintf("%.3f", x)
	case x < 100:
		return fmt.Sprintf("%.2f", x)
	}
	return fmt.Sprintf("%.0f", x)
}

func percent(x float64) string { return fmt.Sprintf("%.0f%%", 100*x) }

// PrintCase writes the rows of one product, and then the details of ours.
func PrintCase(w io.Writer, rows []Row) {
	fmt.Fprintf(w, "\n%v\n", rows[0].Product)
	if rows[0].Run != (Run{}) {
		fmt.Fprintln(w, " ", rows[0].describe())
	}
	printTimes(w, rows)
	detailed := filter(rows, func(r Row) bool { return r.Details != job.Details{} })
	if len(detailed) > 0 {
		printDetails(w, detailed)
	}
	printEmulation(w, "", rows, func(r Row) string { return r.Entry.String() })
}

func printTimes(w io.Writer, rows []Row) {
	t := newTable(w, "", "median ms", "spread", "calls", "first ms", "GFLOP/s", "/floor", "/default", "/fewest", "speed-up", "result")
	for _, r := range rows {
		result := string(r.Status)
		if r.Note != "" {
			result += ": " + r.Note
		}
		spread := "-"
		if r.hasSpread() {
			spread = percent(r.Spread)
		}
		t.line(
			r.Entry.String(),
			figure(r.Median),
			spread,
			strconv.Itoa(len(r.Times)),
			figure(r.First),
			figure(r.GFlops),
			figure(r.OverFloor),
			figure(r.OverDefault),
			figure(r.OverFewestRanks),
			figure(r.SpeedUp),
			result,
		)
	}
	t.flush()
}

func printDetails(w io.Writer, rows []Row) {
	t := newTable(w, "", "agree ms", "pack", "wait", "compute", "reduce", "PSS", "planned", "messages", "words/bound", "ranks", "steps")
	for _, r := range rows {
		d := r.Details
		planned, ranks := mem.Format(d.PlannedMemory), strconv.Itoa(d.RanksUsed)
		if r.IsRoutine() {
			planned, ranks = "-", "-"
		}
		t.line(
			r.Entry.String(),
			figure(d.Phases.Agree),
			figure(d.Phases.Pack),
			figure(d.Phases.Wait),
			figure(d.Phases.Compute),
			figure(d.Phases.Reduce),
			mem.Format(d.PSS),
			planned,
			mem.Format(d.MessageBytes),
			figure(ratio(d.Words, d.LowerBound)),
			ranks,
			d.Steps,
		)
	}
	t.flush()
}

// PrintSummary writes each of our entries' ratios over all products, and then any scaling studies.
func (r *Results) PrintSummary(w io.Writer) {
	ours := filter(r.Rows, func(r Row) bool { return r.Name == job.Ours && r.Median != 0 })
	if len(ours) == 0 {
		return
	}
	fmt.Fprint(w, "\nall products: geometric mean (least to most)\n")
	t := newTable(w, "", "products", "/floor", "speed-up")
	name := func(r Row) string { return job.Words(r.Backend, string(r.Routine), r.Entry.String()) }
	for _, rows := range groupBy(ours, name) {
		overFloor := summarise(rows, func(r Row) float64 { return r.OverFloor })
		speedUp := summarise(rows, func(r Row) float64 { return r.SpeedUp })
		t.line(name(rows[0]), strconv.Itoa(len(rows)), overFloor, speedUp)
	}
	t.flush()
	fullName := func(r Row) string { return job.Words(r.Product.String(), r.Layout, r.Variant) }
	printEmulation(w, "\nall entries with emulation on\n", ours, fullName)
	r.printStudies(w, "", measuredTimings(r.Rows))
}

func summarise(rows []Row, field func(Row) float64) string {
	var values []float64
	for _, r := range rows {
		if field(r) > 0 {
			values = append(values, field(r))
		}
	}
	if values == nil {
		return "-"
	}
	return fmt.Sprintf("%.2f (%.2f to %.2f)", stat.GeometricMean(values, nil), slices.Min(values), slices.Max(values))
}

func (m model) print(w io.Writer) {
	fmt.Fprintf(w, "\nmodel of %s, not measured: words received per rank\n", m.name)
	t := newTable(w, "ranks", "used", "gocosma", "lower bound", "2D SUMMA", "2.5D", "steps")
	words := func(x float64) string { return fmt.Sprintf("%.4g", x) }
	for _, p := range m.points {
		t.line(
			strconv.Itoa(p.Ranks),
			strconv.Itoa(p.RanksUsed),
			words(p.Words),
			words(p.LowerBound),
			words(p.SUMMA),
			words(p.Layered),
			p.Steps,
		)
	}
	t.flush()
}
