package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

func TestAMachineOnPaper(t *testing.T) {
	const product = "-m 4096 -n 4096 -k 4096 --plan --ranks 16 "
	apart := alone(t, product+"--json").report()
	assert.Equal(t, 16, apart.Nodes)
	assert.Equal(t, 16, apart.RanksRead)
	assert.Positive(t, *apart.Messages)
	assert.InEpsilon(t, 8*apart.Words*float64(apart.RanksUsed), *apart.NetworkBytes, 1e-9)

	const onNodes = product + "--ranks_per_node 5 --json"
	sharing := alone(t, onNodes).report()
	assert.Equal(t, 4, sharing.Nodes)
	assert.Equal(t, "on", sharing.SharedMemory)
	assert.Less(t, *sharing.NetworkBytes, *apart.NetworkBytes)
	assert.Contains(t, alone(t, onNodes, "COSMA_SHARED_MEMORY=OFF").report().SharedMemory, "off")

	text := alone(t, product+"--on-device -p 4x4 --transpose TN --flop-rate 55TFLOP/s", "COSMA_LINK_RATE=200Gbit/s").text()
	for _, want := range []string{"block-cyclic", "in GPU memory", "55 TFLOP/s per rank, 25 GB/s per node", "by the busiest rank", "between nodes"} {
		assert.Contains(t, text, want)
	}
	onHost := alone(t, product+"--backend gpu --json").report()
	assert.Equal(t, "gpu", onHost.Backend)
	assert.Positive(t, onHost.Memory)
}

func TestAPlanSaysWhereItsFiguresComeFrom(t *testing.T) {
	const product = "-m 1e5 -n 1e5 -k 1e5 --plan "
	assert.Regexp(t, `Sample .* \d+ ranks`, alone(t, product+"--ranks 8000").text())

	r := alone(t, product+"--ranks 1000003 --ranks_per_node 128 --block_a 64 --json").report()
	assert.Nil(t, r.Messages)
	assert.Positive(t, *r.NetworkBytes)
	assert.Equal(t, nativeLayout, r.Layout)
	require.Len(t, r.Notes, 2)
	assert.Contains(t, r.Notes[0], "formulas")
}

func TestPlansWithNothingToSend(t *testing.T) {
	for _, flags := range []string{"--ranks 1", "--ranks 1 --on_device --ranks_per_node 4", "--ranks 4 -m 0", "--ranks 4 -k 0 -p 2,2 --on_device"} {
		r := alone(t, "--plan --json "+flags).report()
		assert.Zero(t, *r.Messages, flags)
		assert.Zero(t, *r.NetworkBytes, flags)
	}
}

func TestRealRanksTakeTheRates(t *testing.T) {
	r := alone(t, "-m 50 -n 50 -k 50 --ranks 2 --flop_rate 1e9 --link_rate 1Gb/s --test --json").correct()
	assert.Equal(t, 1e9, r.FlopRate)
	assert.Equal(t, 1e9/8, r.LinkRate)
	assert.Nil(t, r.Messages)
}

func TestATraceUnderALauncher(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "trace")
	launch := func(dir string) outcome {
		return finish(t, testenv.OpenMPI(t).Command(t, 2, nil, argv(t, "--plan --ranks 3 --json --trace "+dir)...))
	}
	assert.Equal(t, dir, launch(dir).report().Trace)
	index, err := os.ReadFile(filepath.Join(dir, "index"))
	require.NoError(t, err)
	assert.Equal(t, "rank0.trace\nrank1.trace\nrank2.trace\n", string(index))
	launch(filepath.Join(dir, "index")).fails("--trace", "not a directory")
}

func TestBadMachinesAreNamed(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "trace")
	for flags, want := range map[string]string{
		"--ranks 4 --ranks_per_node 2":        "needs --plan --ranks N",
		"--plan --ranks_per_node 2":           "needs --plan --ranks N",
		"--plan --ranks 4 --ranks_per_node 0": "--ranks_per_node",
		"--ranks 4 --trace " + dir:            "--trace needs --plan --ranks N",
		"--plan --ranks 4 --trace --json":     "name of a directory",
		"--flop_rate fast":                    "55TFLOP/s",
		"--link_rate 25gb/s":                  "bytes or bits",
	} {
		assert.Equal(t, badUsage, alone(t, flags).fails(want).state.ExitCode(), flags)
	}
	alone(t, "--plan --ranks 1e6 --trace "+dir).fails("too large to trace")
	alone(t, "--plan --ranks 2e4 --trace "+dir).fails("too large")
	assert.NoDirExists(t, dir)
}

func TestGonumIsSlowerOnPaper(t *testing.T) {
	const product = "-m 4096 -n 4096 -k 4096 --plan --ranks 4 --json --backend "
	gonum := alone(t, product+"gonum").report()
	assert.Equal(t, "gonum", gonum.Backend)
	assert.Greater(t, gonum.Predicted, 5*alone(t, product+"cpu").report().Predicted)
}
