package report

import (
	"fmt"
	"io"
	"slices"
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
	for _, rows := range groupBy(r.Rows, func(r Row) job.Product { return r.Product }) {
		PrintCase(w, rows)
	}
	r.PrintSummary(w)
	for _, points := range groupBy(r.Model, func(p Point) job.Shape { return p.Base }) {
		printModel(w, points)
	}
}

func newTable(w io.Writer, title, header string) *tabwriter.Writer {
	fmt.Fprintf(w, "\n%s\n", title)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, header)
	return table
}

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

// PrintCase writes the rows of one product, and then the details of ours.
func PrintCase(w io.Writer, rows []Row) {
	table := newTable(w, rows[0].Product.String(),
		"\t\tmedian ms\tspread\tcalls\tfirst ms\tGFLOP/s\t/floor\t/default\t/fewest\tspeed-up\tresult")
	for _, r := range rows {
		result := string(r.Status)
		if r.Note != "" {
			result += ": " + r.Note
		}
		fmt.Fprintf(table, "\t%v\t%s\t%.0f%%\t%d\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", r.Entry, figure(r.Median), 100*r.Spread, len(r.Times),
			figure(r.First), figure(r.GFlops), figure(r.OverFloor), figure(r.OverDefault), figure(r.OverFewestRanks), figure(r.SpeedUp), result)
	}
	table.Flush()
	rows = slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return r.Details == job.Details{} })
	if len(rows) > 0 {
		fmt.Fprintln(table, "\t\tagree ms\tpack\twait\tcompute\treduce\tPSS\tplanned\tmessages\twords/bound\tranks\tsteps")
	}
	for _, r := range rows {
		p := r.Phases
		fmt.Fprintf(table, "\t%v\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%d\t%s\n", r.Entry,
			figure(p.Agree), figure(p.Pack), figure(p.Wait), figure(p.Compute), figure(p.Reduce), mem.Format(r.PSS),
			mem.Format(r.PlannedMemory), mem.Format(r.MessageBytes), figure(ratio(r.Words, r.LowerBound)), r.RanksUsed, r.Steps)
	}
	table.Flush()
}

// PrintSummary writes each of our entries' ratios over all products.
func (r *Results) PrintSummary(w io.Writer) {
	ours := slices.DeleteFunc(slices.Clone(r.Rows), func(r Row) bool { return r.Name != job.Ours || r.Median == 0 })
	if len(ours) == 0 {
		return
	}
	table := newTable(w, "all products: geometric mean (least to most)", "\t\tproducts\t/floor\tspeed-up")
	name := func(r Row) string { return r.Backend + " " + r.Entry.String() }
	for _, rows := range groupBy(ours, name) {
		fmt.Fprintf(table, "\t%s\t%d\t%s\t%s\n", name(rows[0]), len(rows),
			summarise(rows, func(r Row) float64 { return r.OverFloor }), summarise(rows, func(r Row) float64 { return r.SpeedUp }))
	}
	table.Flush()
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

func printModel(w io.Writer, points []Point) {
	table := newTable(w, fmt.Sprintf("model of %v, not measured: words received per rank", points[0].Base),
		"\tranks\tused\tgocosma\tlower bound\t2D SUMMA\t2.5D\tsteps")
	for _, p := range points {
		fmt.Fprintf(table, "\t%d\t%d\t%.4g\t%.4g\t%.4g\t%.4g\t%s\n",
			p.Ranks, p.RanksUsed, p.Words, p.LowerBound, p.SUMMA, p.Layered, p.Steps)
	}
	table.Flush()
}
