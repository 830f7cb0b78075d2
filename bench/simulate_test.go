package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/bench/internal/report"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

// inProcess runs bench, and returns what it printed.
func inProcess(t *testing.T, arguments string) (string, error) {
	var out strings.Builder
	err := run(t.Context(), strings.Fields(arguments), &out, io.Discard)
	return out.String(), err
}

func simulationsIn(t *testing.T, path string) []report.Simulation {
	results, err := report.Read(path)
	require.NoError(t, err)
	require.Empty(t, results.Rows)
	return results.Simulations
}

func TestOverlapHidesTheNetwork(t *testing.T) {
	testenv.Program(t, "smpirun")
	t.Chdir(t.TempDir())
	printed, err := inProcess(t, "--simulate --shapes 49152 --ranks 16 --variants default,no-overlap --json s.json --csv s.csv")
	require.NoError(t, err)
	assert.Contains(t, printed, "not measured: 55 TFLOP/s per rank, 1 to a node, 25 GB/s per node")

	times := map[job.Entry]float64{}
	for _, s := range simulationsIn(t, "s.json") {
		assert.InEpsilon(t, 2*49152.0*49152*49152/16/55e9, s.Floor, 1e-9)
		assert.GreaterOrEqual(t, s.Simulated, s.Floor)
		assert.Positive(t, s.Messages)
		assert.GreaterOrEqual(t, s.SmallestSide, 128)
		times[job.Entry{Layout: s.Layout, Variant: s.Variant}] = s.OverFloor
	}
	require.Len(t, times, 4)
	for _, layout := range bothLayouts {
		overlapped := times[job.Entry{Layout: layout}]
		assert.Less(t, overlapped, 1.3, layout)
		assert.Less(t, overlapped, 0.9*times[job.Entry{Layout: layout, Variant: "no-overlap"}], layout)
	}

	again, err := inProcess(t, "--from s.json --plot s.svg")
	require.NoError(t, err)
	assert.Equal(t, printed, again)
	for file, want := range map[string]string{"s.svg": "not measured", "s.csv": "simulated_ms"} {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Contains(t, string(text), want)
	}

	require.NoError(t, os.WriteFile("measured.json", []byte(`{"format": 1, "rows": [{"name": "gocosma"}]}`), 0o666))
	_, err = inProcess(t, "--from measured.json --from s.json")
	assert.ErrorContains(t, err, "would join simulated results with others")
}

func TestASimulatedClusterOfSharedNodes(t *testing.T) {
	testenv.Program(t, "smpirun")
	t.Chdir(t.TempDir())
	_, err := inProcess(t, "--simulate --backends cpu --types zfloat --shapes 4096 --ranks 1,4,16 --scaling strong --variants default,no-shm"+
		" --ranks_per_node 4 --flop-rate 50G --link-rate 2Gbit/s --json s.json --plot s.svg")
	require.NoError(t, err)
	all := simulationsIn(t, "s.json")
	require.Len(t, all, 12)
	for _, s := range all {
		assert.GreaterOrEqual(t, s.OverFloor, 0.9999, "%v, %v", s.Product, s.Entry)
		assert.Equal(t, s.Ranks > 4, s.NetworkBytes > 0)
	}
	assert.InDelta(t, 1, all[0].OverFloor, 1e-4, "one rank only multiplies")
	assert.FileExists(t, "s.svg")
	onOne, onSixteen := all[0], all[8]
	assert.InEpsilon(t, onOne.Simulated/16/onSixteen.Simulated, onSixteen.Parallel, 1e-9)
}

func TestAFailedSimulationIsARow(t *testing.T) {
	testenv.Program(t, "smpirun")
	printed, err := inProcess(t, "--simulate --shapes 4096,1e9 --ranks 2 --layouts native")
	assert.EqualError(t, err, "1 of 2 simulations failed")
	assert.Contains(t, printed, "failed: a 1000000000×1000000000 matrix is past the limit")
}

func TestASimulatorThatIsMissingOrStuck(t *testing.T) {
	stuck := script(t, `test "$1" = -version && echo SimGrid && exit; /bin/sleep 600 & wait`)
	dir := filepath.Dir(stuck)
	t.Setenv("PATH", dir)
	_, err := inProcess(t, "--simulate")
	assert.ErrorContains(t, err, "libsimgrid-dev")

	require.NoError(t, os.Rename(stuck, filepath.Join(dir, "smpirun")))
	printed, err := inProcess(t, "--simulate --shapes 64 --ranks 2 --layouts native --timeout 200ms")
	assert.Error(t, err)
	assert.Contains(t, printed, "failed: timed out after 200ms (--timeout)")
}

func TestWhatIsSimulated(t *testing.T) {
	listed, err := inProcess(t, "--simulate --list")
	require.NoError(t, err)
	assert.Equal(t, 5, strings.Count(listed, ": gocosma native, gocosma block-cyclic\n"))
	assert.Contains(t, listed, "17408x17408x3735552")

	for arguments, want := range map[string]string{
		"--link-rate 25GB/s":              "need --simulate",
		"--simulate --ranks 2,20000":      "--ranks up to 16384, not 20000",
		"--simulate --model":              "contradicts",
		"--simulate --link-rate 25gb":     "bytes or bits",
		"--simulate --backends gonum":     "cpu or gpu",
		"--simulate --variants 3m":        `not "3m"`,
		"--simulate --variants link=2e9":  "use --link-rate",
		"--simulate --transposes TN":      "--layouts block-cyclic",
		"--simulate --ranks-per-node=1.5": "whole number",
	} {
		_, err := inProcess(t, arguments)
		assert.ErrorContains(t, err, want, arguments)
	}
}

func TestALinkPutsRanksOnTheirOwnNodes(t *testing.T) {
	cmd, path := command(t, "--launcher none --backends gonum --shapes 384 --ranks 2 --variants default,link=100GB/s --time 0s --reps 1")
	testenv.Output(t, cmd)
	sent := map[string]int64{}
	for _, row := range read(t, path) {
		if row.Name == job.Ours {
			assert.Equal(t, job.Correct, row.Status)
			sent[row.Variant] = row.MessageBytes
		}
	}
	assert.Greater(t, sent["link=100GB/s"], sent[""])
}
