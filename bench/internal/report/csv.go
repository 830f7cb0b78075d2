package report

import (
	"bytes"
	"encoding/csv"
	"strconv"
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
		numberField("ranks_used", r.RanksUsed),
		numberField("calls", len(r.Times)),
		numberField("first_ms", r.First),
		numberField("median_ms", r.Median),
		numberField("spread", r.Spread),
		numberField("gflops", r.GFlops),
		numberField("over_floor", r.OverFloor),
		numberField("over_default", r.OverDefault),
		numberField("over_fewest_ranks", r.OverFewestRanks),
		numberField("speed_up", r.SpeedUp),
		numberField("pss_bytes", r.PSS),
		numberField("planned_memory_bytes", r.PlannedMemory),
		numberField("message_bytes_per_rank", r.MessageBytes),
		numberField("words_per_rank", r.Words),
		numberField("lower_bound", r.LowerBound),
		numberField("agree_ms", r.Phases.Agree),
		numberField("pack_ms", r.Phases.Pack),
		numberField("wait_ms", r.Phases.Wait),
		numberField("compute_ms", r.Phases.Compute),
		numberField("reduce_ms", r.Phases.Reduce),
		textField("routine", string(r.Routine)),
		textField("side", string(r.Side)),
		textField("uplo", string(r.Uplo)),
		textField("diag", string(r.Diag)),
		textField("trans", r.Trans),
		textField("data", string(r.Data)),
	}
	return append(fields, r.emulationFields()...)
}

func (p Point) fields() []csvField {
	return []csvField{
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
}
