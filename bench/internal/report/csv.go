package report

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strconv"

	"github.com/gocosma/gocosma/bench/internal/job"
)

// CSV returns a line for each row of r, or for each simulation, or for each point if it is a model.
func (r *Results) CSV() ([]byte, error) {
	if len(r.Simulations) > 0 {
		return encodeCSV(r.Simulations, Simulation.fields)
	}
	if len(r.Rows) == 0 && len(r.Model) > 0 {
		return encodeCSV(r.Model, Point.fields)
	}
	return encodeCSV(r.Rows, Row.fields)
}

// csvField is one value of a line, with the heading of its column.
type csvField struct{ heading, value string }

func textField(heading, value string) csvField { return csvField{heading: heading, value: value} }

func numberField[N int | int64 | float64](heading string, x N) csvField {
	return textField(heading, strconv.FormatFloat(float64(x), 'f', -1, 64))
}

// positiveField is a number of which 0 means that there is none.
func positiveField[N int | int64 | float64](heading string, x N) csvField {
	return numberField(heading, x).onlyIf(x != 0)
}

// onlyIf leaves a field empty unless its value is known.
func (f csvField) onlyIf(isKnown bool) csvField {
	if !isKnown {
		f.value = ""
	}
	return f
}

// encodeCSV returns a line of headings, and then a line for each item.
func encodeCSV[V any](items []V, fields func(V) []csvField) ([]byte, error) {
	var blank V // it has the same headings as any item
	var headings []string
	for _, f := range fields(blank) {
		headings = append(headings, f.heading)
	}
	records := [][]string{headings}
	for _, item := range items {
		var record []string
		for _, f := range fields(item) {
			record = append(record, f.value)
		}
		records = append(records, record)
	}
	var out bytes.Buffer
	err := csv.NewWriter(&out).WriteAll(records)
	return out.Bytes(), err
}

func (r Row) fields() []csvField {
	hasDetails := r.Details != job.Details{}
	hasPlan := hasDetails && !r.IsRoutine()
	fields := []csvField{
		textField("backend", r.Backend),
		textField("type", r.Type),
		textField("transpose", r.Transpose),
		textField("name", r.Name),
		textField("layout", r.Layout),
		textField("variant", r.Variant),
		textField("status", string(r.Status)),
		textField("note", r.Note),
		textField("steps", r.Steps),
		numberField("m", r.M),
		numberField("n", r.N),
		numberField("k", r.K),
		numberField("beta", r.Beta),
		numberField("ranks", r.Ranks),
		positiveField("ranks_used", r.RanksUsed),
		numberField("calls", len(r.Times)),
		positiveField("first_ms", r.First),
		positiveField("median_ms", r.Median),
		numberField("spread", r.Spread).onlyIf(r.hasSpread()),
		positiveField("gflops", r.GFlops),
		positiveField("over_floor", r.OverFloor),
		positiveField("over_default", r.OverDefault),
		positiveField("over_fewest_ranks", r.OverFewestRanks),
		positiveField("speed_up", r.SpeedUp),
		positiveField("pss_bytes", r.PSS),
		numberField("planned_memory_bytes", r.PlannedMemory).onlyIf(hasPlan),
		numberField("message_bytes_per_rank", r.MessageBytes).onlyIf(hasDetails),
		numberField("words_per_rank", r.Words).onlyIf(hasPlan),
		numberField("lower_bound", r.LowerBound).onlyIf(hasPlan),
		numberField("agree_ms", r.Phases.Agree).onlyIf(hasDetails),
		numberField("pack_ms", r.Phases.Pack).onlyIf(hasDetails),
		numberField("wait_ms", r.Phases.Wait).onlyIf(hasDetails),
		numberField("compute_ms", r.Phases.Compute).onlyIf(hasDetails),
		numberField("reduce_ms", r.Phases.Reduce).onlyIf(hasDetails),
		textField("routine", string(r.Routine)),
		textField("side", string(r.Side)),
		textField("uplo", string(r.Uplo)),
		textField("diag", string(r.Diag)),
		textField("trans", r.Trans),
		textField("data", string(r.Data)),
	}
	block := []csvField{positiveField("block", r.Block)}
	return slices.Concat(fields, r.emulationFields(), r.Efficiency.fields(), block, platformFields(r.Platform), r.Origin.fields())
}

func (e Efficiency) fields() []csvField {
	return []csvField{
		positiveField("efficiency", e.Parallel),
		positiveField("efficiency_base_ranks", e.BaseRanks),
	}
}

func platformFields(p job.Platform) []csvField {
	return []csvField{
		positiveField("nodes", p.Nodes),
		positiveField("ranks_per_node", p.RanksPerNode),
		positiveField("cores", p.Cores),
		positiveField("ranks_per_core", p.RanksPerCore),
		positiveField("gpus", p.GPUs),
		textField("cpu_model", p.CPUModel),
		textField("gpu_model", p.GPUModel),
		textField("transport", p.Transport),
		textField("blas", p.BLAS),
	}
}

func (o Origin) fields() []csvField {
	return []csvField{
		textField("date", o.Date),
		textField("version", o.Version),
		textField("job_id", o.JobID),
	}
}

func (p Point) fields() []csvField {
	fields := []csvField{
		textField("steps", p.Steps),
		numberField("m", p.M),
		numberField("n", p.N),
		numberField("k", p.K),
		numberField("ranks", p.Ranks),
		numberField("ranks_used", p.RanksUsed),
		numberField("words_per_rank", p.Words),
		numberField("lower_bound", p.LowerBound),
		numberField("summa_words", p.SUMMA),
		numberField("two_and_a_half_d_words", p.Layered),
	}
	return append(fields, p.Origin.fields()...)
}
