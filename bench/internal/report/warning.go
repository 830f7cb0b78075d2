package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gocosma/gocosma/bench/internal/job"
)

// Oversubscription returns the warning for ranks that outnumber their cores.
func Oversubscription(ranks int, p job.Platform) string {
	return fmt.Sprintf("more ranks than cores: %d ranks on %s, with %.3g to a core on the fullest node, so their times say little about scaling",
		ranks, count(p.Cores, "core"), p.RanksPerCore)
}

// Warnings says what a reader of saved measurements should know.
func (r *Results) Warnings() (warnings []string) {
	for _, row := range r.Rows {
		warning := Oversubscription(row.Ranks, row.Platform)
		if row.IsOversubscribed() && !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
		if row.Status == job.Failed || row.Status == job.Wrong {
			warnings = append(warnings, fmt.Sprintf("%v: %v is left out, since its status is %s", row.Product, row.Entry, row.Status))
		}
	}
	for _, alike := range groupBy(measuredTimings(r.Rows), func(t timing) string { return t.product.Backend }) {
		setups := setupsOf(alike)
		if len(setups) > 1 {
			warning := "results of different machines, libraries or versions are kept apart, so run all jobs of a study with one build:"
			for _, s := range setups {
				warning += "\n  " + s.String()
			}
			warnings = append(warnings, warning)
		}
	}
	return append(warnings, r.unrecordedDifferences()...)
}

// unrecordedDifferences warns if rows that record no run may be of different machines.
// All that their files say of those is such lines as "cpu: OpenBLAS 0.3.21 (Zen), 1 thread".
func (r *Results) unrecordedDifferences() (warnings []string) {
	unrecorded := filter(r.Rows, func(row Row) bool { return row.Run == Run{} })
	if len(casesOf(unrecorded)) < 2 {
		return nil
	}
	for _, prefix := range []string{"transport: ", "cpu: ", "gpu: "} {
		lines := filter(r.Machine, func(line string) bool { return strings.HasPrefix(line, prefix) })
		if len(lines) > 1 {
			const warning = "rows that do not record their machine count as of one, though the files differ:\n  "
			warnings = append(warnings, warning+strings.Join(lines, "\n  "))
		}
	}
	return warnings
}
