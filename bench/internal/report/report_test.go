package report

import (
	"bytes"
	"encoding/csv"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/bench/internal/job"
)

func product(ranks int) job.Product {
	shape := job.Shape{M: 1000, N: 1000, K: 1000}
	return job.Product{Backend: "gpu", Type: "double", Shape: shape, Base: shape, Transpose: "NN", Ranks: ranks}
}

func seriesOf(name, layout, variant string, status job.Status, times ...float64) job.Series {
	return job.Series{Entry: job.Entry{Name: name, Layout: layout, Variant: variant}, Status: status, First: 99, Times: times}
}

func sample() *Results {
	r := &Results{Format: Format}
	for _, ranks := range []int{1, 4} {
		r.Add(product(ranks), []job.Series{
			seriesOf(job.Ours, job.Native, "", job.Correct, 10*float64(ranks), 1000, 1),
			seriesOf(job.Ours, job.Native, "resident", job.Correct, 5),
			seriesOf(job.Floor, "", job.Upload, job.Unchecked, 8),
			seriesOf(job.Floor, "", job.Gemm, job.Unchecked, 4),
			seriesOf(job.Floor, "", job.Download, job.Unchecked, 2),
			seriesOf(job.Floor, "", job.Duplex, job.Unchecked, 9),
			seriesOf(job.COSMA, job.Native, "", job.Unchecked, 20, 40),
			seriesOf(job.CublasXt, job.Native, "", job.Wrong, 1),
			seriesOf(job.COSMA, job.BlockCyclic, "", job.Unchecked, 2),
		}, Run{})
	}
	return r
}

func TestRatios(t *testing.T) {
	r := sample()
	floor, ours, resident, oursOnFour := r.Rows[0], r.Rows[1], r.Rows[2], r.Rows[11]
	assert.Equal(t, "set by upload", floor.Note)
	assert.Equal(t, 10.0, ours.Median)
	assert.Equal(t, 200.0, ours.GFlops)
	assert.Equal(t, 1.25, ours.OverFloor)
	assert.Equal(t, 3.0, ours.SpeedUp, "neither a wrong peer nor one in another layout counts")
	assert.Equal(t, 1.25, resident.OverFloor, "resident operands do not cross the bus")
	assert.Equal(t, 0.5, resident.OverDefault)
	assert.Equal(t, 4.0, oursOnFour.OverFewestRanks)
	assert.Equal(t, 2, r.Faults())
}

func TestTheFloorOfCPUsIsItsFastestCandidate(t *testing.T) {
	rows := new(Results).Add(product(2), []job.Series{
		seriesOf(job.Floor, "", job.Cube, job.Unchecked, 8), seriesOf(job.Floor, "", job.Brick, job.Unchecked, 5),
	}, Run{})
	assert.Equal(t, "set by brick", rows[0].Note)
	assert.Equal(t, 1.6, rows[1].OverFloor)
}

func TestJSONIsReadBack(t *testing.T) {
	r, path := sample(), filepath.Join(t.TempDir(), "r.json")
	data, err := r.JSON()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, data, 0o600))
	again, err := Read(path)
	require.NoError(t, err)
	assert.Equal(t, r, again)

	require.NoError(t, os.WriteFile(path, []byte(`{"format": 2}`), 0o600))
	_, err = Read(path)
	assert.ErrorContains(t, err, "r.json has format 2")
}

func TestCSVColumnsMatchTheirNames(t *testing.T) {
	data, err := sample().CSV()
	require.NoError(t, err)
	records, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	require.NoError(t, err)
	ours := map[string]string{}
	for i, name := range records[0] {
		ours[name] = records[2][i]
	}
	assert.Subset(t, ours, map[string]string{"name": "gocosma", "k": "1000", "calls": "3", "median_ms": "10", "over_floor": "1.25", "speed_up": "3"})
}

func TestModelOrdersTheAlgorithms(t *testing.T) {
	p := product(4096)
	p.Shape = job.Shape{M: 65536, N: 65536, K: 65536}
	point, err := Model(p)
	require.NoError(t, err)
	const area = 65536 * 65536
	assert.InEpsilon(t, 2*63.0*area/4096, point.SUMMA, 1e-12, "a grid of 64×64")
	assert.InEpsilon(t, 3*15.0*area/4096, point.Layered, 1e-12, "a grid of 16×16×16")
	assert.InEpsilon(t, point.LowerBound, point.Words, 1e-9)
}

func TestPlots(t *testing.T) {
	scaling := sample()
	scaling.Scaling = "strong"
	point, err := Model(product(8))
	require.NoError(t, err)
	for title, r := range map[string]*Results{
		"Time over the floor": sample(), "strong scaling": scaling, "not measured": {Model: []Point{point}},
	} {
		svg, err := r.Plot("svg")
		require.NoError(t, err)
		assert.Contains(t, string(svg), title)
		assert.Contains(t, string(svg), "gocosma")
	}
	_, err = new(Results).Plot("svg")
	assert.ErrorIs(t, err, ErrNothingToPlot)
}
