package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/internal/cli"
)

func TestEmulatedRowsHaveTheirRatiosAndTally(t *testing.T) {
	emulated := func(variant string, ms float64) job.Series {
		s := seriesOf(job.Ours, job.Native, variant, job.Correct, ms)
		s.Emulation = &cli.Emulation{Emulated: 3, FewestModuli: 14, MostModuli: 15, WideRange: 1}
		return s
	}
	r := &Results{Format: Format}
	r.Add(product(1), []job.Series{
		seriesOf(job.Ours, job.Native, "resident", job.Correct, 5),
		emulated("emulated+resident", 2),
		emulated("emulated", 10),
		seriesOf(job.Floor, "", job.Upload, job.Unchecked, 8),
		seriesOf(job.Floor, "", job.Gemm, job.Unchecked, 4),
		seriesOf(job.Floor, "", job.Download, job.Unchecked, 2),
	}, Run{})
	var table strings.Builder
	r.Print(&table)
	assert.Regexp(t, `native emulated\+resident +2.00 +2.00 +0.500 +0.400 +75% emulated with 14 to 15 moduli; 25% native`, table.String())
	assert.Regexp(t, `ranks=1 native emulated +10.00 +0.400 +1.25 +- +75%`, table.String())

	asJSON, err := r.JSON()
	require.NoError(t, err)
	assert.Equal(t, 2, strings.Count(string(asJSON), `"most_moduli": 15`))
	assert.Equal(t, 2, strings.Count(string(asJSON), `"speed_over_cublas"`))
	asCSV, err := r.CSV()
	require.NoError(t, err)
	assert.Contains(t, string(asCSV), ",2,0.4,3,14,15,0,1,0,0,0,0,")
}
