package report

import (
	"fmt"
	"io"
	"strconv"
)

// printStudies writes a table for each scaling study, with a prefix to its title.
func (r *Results) printStudies(w io.Writer, prefix string, timings []timing) {
	if r.Scaling == "" {
		return
	}
	for _, s := range studiesOf(timings, r.Scaling) {
		fmt.Fprintf(w, "\n%s%s\n", prefix, s.title())
		s.print(w)
	}
}

func (s study) print(w io.Writer) {
	timings := s.timings()
	for _, line := range setupsOf(timings).key() {
		fmt.Fprintln(w, " ", line)
	}
	table := newTable(w, "", "ranks", "nodes", "shape", "jobs", "ms", "spread", "GFLOP/s", "per rank", "efficiency")
	for _, curve := range s.curves {
		if curve[0].role == prediction {
			continue
		}
		for _, t := range curve {
			efficiency := "-"
			if hasEfficiency(curve) {
				efficiency = fmt.Sprintf("%.1f%%", 100*t.efficiency(curve[0]))
			}
			nodes := "-"
			if t.platform.Nodes > 0 {
				nodes = strconv.Itoa(t.platform.Nodes)
			}
			spread := "-"
			if t.slow > t.fast {
				spread = percent((t.slow - t.fast) / t.ms)
			}
			table.line(
				t.label(timings),
				strconv.Itoa(t.product.Ranks),
				nodes,
				t.product.Shape.String(),
				strconv.Itoa(t.jobs),
				figure(t.ms),
				spread,
				figure(t.gflops(t.ms)),
				figure(t.gflopsPerRank(t.ms)),
				efficiency,
			)
		}
	}
	table.flush()
}
