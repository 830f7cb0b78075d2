package report

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/gocosma/gocosma/internal/quote"
)

// Read loads and joins the results in some JSON files.
func Read(paths ...string) (*Results, error) {
	all := &Results{Format: Format}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", quote.Path(path), errors.Unwrap(err))
		}
		var r Results
		if err := json.Unmarshal(data, &r); err != nil {
			return nil, fmt.Errorf("%s is not the JSON of bench: %w", quote.Path(path), err)
		}
		if r.Format != Format {
			return nil, fmt.Errorf("%s has format %d, and this bench reads format %d", quote.Path(path), r.Format, Format)
		}
		all.Describe(r.Machine)
		all.Command, all.Scaling = r.Command, cmp.Or(all.Scaling, r.Scaling)
		all.Rows, all.Model = append(all.Rows, r.Rows...), append(all.Model, r.Model...)
	}
	return all, nil
}

// JSON returns r in the form that Read reads.
func (r *Results) JSON() ([]byte, error) {
	data, err := json.MarshalIndent(r, "", " ")
	return append(data, '\n'), err
}

// CSV returns a line for each row of r, or for each point if it is a model.
func (r *Results) CSV() ([]byte, error) {
	records := [][]string{rowColumns}
	for _, row := range r.Rows {
		records = append(records, row.record())
	}
	if len(r.Rows) == 0 && len(r.Model) > 0 {
		records = [][]string{pointColumns}
		for _, p := range r.Model {
			records = append(records, p.record())
		}
	}
	var out bytes.Buffer
	err := csv.NewWriter(&out).WriteAll(records)
	return out.Bytes(), err
}

var rowColumns = strings.Fields(`backend type transpose name layout variant status note steps
	m n k beta ranks ranks_used calls first_ms median_ms spread gflops over_floor over_default over_fewest_ranks speed_up
	pss_bytes planned_memory_bytes message_bytes_per_rank words_per_rank lower_bound agree_ms pack_ms wait_ms compute_ms reduce_ms`)

func (r *Row) record() []string {
	return withNumbers([]string{r.Backend, r.Type, r.Transpose, r.Name, r.Layout, r.Variant, string(r.Status), r.Note, r.Steps},
		float64(r.M), float64(r.N), float64(r.K), r.Beta, float64(r.Ranks), float64(r.RanksUsed), float64(len(r.Times)),
		r.First, r.Median, r.Spread, r.GFlops, r.OverFloor, r.OverDefault, r.OverFewestRanks, r.SpeedUp,
		float64(r.PSS), float64(r.PlannedMemory), float64(r.MessageBytes), r.Words, r.LowerBound,
		r.Phases.Agree, r.Phases.Pack, r.Phases.Wait, r.Phases.Compute, r.Phases.Reduce)
}

var pointColumns = strings.Fields("steps m n k ranks ranks_used words_per_rank lower_bound summa_words two_and_a_half_d_words")

func (p *Point) record() []string {
	return withNumbers([]string{p.Steps}, float64(p.M), float64(p.N), float64(p.K),
		float64(p.Ranks), float64(p.RanksUsed), p.Words, p.LowerBound, p.SUMMA, p.Layered)
}

func withNumbers(record []string, numbers ...float64) []string {
	for _, x := range numbers {
		record = append(record, strconv.FormatFloat(x, 'f', -1, 64))
	}
	return record
}
