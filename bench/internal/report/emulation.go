package report

import (
	"fmt"
	"io"

	"github.com/gocosma/gocosma/bench/internal/job"
)

// compareEmulated fills in the ratios that only a row with emulation on has.
func (r *Row) compareEmulated(same []Row) {
	cublas := job.Entry{Name: job.Floor, Variant: job.Gemm}
	r.SpeedOverCublas = ratio(medianOf(same, cublas), r.Median)

	unemulated, _ := job.ParseVariant(r.Variant)
	unemulated.Emulated = false
	isTwin := func(o Row) bool {
		variant, _ := job.ParseVariant(o.Variant)
		return o.Name == job.Ours && o.Layout == r.Layout && variant == unemulated && o.Emulation == nil
	}
	r.OverUnemulated = ratio(r.Median, fastest(same, isTwin))
}

// printEmulation writes a title, if there is one, and a line for each row with emulation on.
// Without such rows it writes nothing.
func printEmulation(w io.Writer, title string, rows []Row, name func(Row) string) {
	rows = filter(rows, func(r Row) bool { return r.Emulation != nil })
	if len(rows) == 0 {
		return
	}
	fmt.Fprint(w, title)
	t := newTable(w, "", "median ms", "speed/cuBLAS", "/floor", "/unemulated", "emulation")
	for _, r := range rows {
		t.line(
			name(r),
			figure(r.Median),
			figure(r.SpeedOverCublas),
			figure(r.OverFloor),
			figure(r.OverUnemulated),
			r.Emulation.Tally().String(),
		)
	}
	t.flush()
}

// emulationFields returns r's columns on emulation, which are empty if it is off.
func (r Row) emulationFields() []csvField {
	isOn := r.Emulation != nil
	tally := r.Emulation.Tally()
	return []csvField{
		positiveField("speed_over_cublas", r.SpeedOverCublas),
		positiveField("over_unemulated", r.OverUnemulated),
		numberField("emulated", tally.Emulated).onlyIf(isOn),
		positiveField("fewest_moduli", tally.FewestModuli),
		positiveField("most_moduli", tally.MostModuli),
		numberField("not_finite", tally.NotFinite).onlyIf(isOn),
		numberField("wide_range", tally.WideRange).onlyIf(isOn),
		numberField("too_small", tally.TooSmall).onlyIf(isOn),
		numberField("no_memory", tally.NoMemory).onlyIf(isOn),
		numberField("triangular", tally.Triangular).onlyIf(isOn),
		numberField("no_tensor_cores", tally.NoTensorCores).onlyIf(isOn),
	}
}
