package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/bench/internal/report"
	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/testenv"
	"github.com/gocosma/gocosma/internal/version"
)

const tiny = "--launcher none --backends gonum --time 0s --reps 2 "

func TestBaseRanksGrowTheShapeOfALoneJob(t *testing.T) {
	listed, err := inProcess(t, "--scaling weak --shapes 1000 --base-ranks 2 --ranks 16 --list")
	require.NoError(t, err)
	assert.Contains(t, listed, "2000x2000x2000")

	var log strings.Builder
	require.NoError(t, run(t.Context(), strings.Fields("--scaling weak --ranks 16 --list"), io.Discard, &log))
	assert.Contains(t, log.String(), "warning: --scaling weak grows no shape")

	for arguments, want := range map[string]string{
		"--base-ranks 2":                              "needs --scaling weak",
		"--base-ranks 0 --scaling weak":               "base-ranks",
		"--base-ranks 2 --scaling weak --from a.json": "give it to each job",
	} {
		_, err := inProcess(t, arguments)
		assert.ErrorContains(t, err, want, arguments)
	}
}

func TestTwoJobsOfOneSizeAreNotWeakScaling(t *testing.T) {
	var files []string
	for _, ranks := range []string{"2", "1"} {
		cmd, path := command(t, tiny+"--scaling weak --shapes 32 --ranks "+ranks)
		testenv.Output(t, cmd)
		files = append(files, path)
	}
	from := "--from " + strings.Join(files, " ")
	_, err := inProcess(t, from+" --scaling weak")
	assert.ErrorContains(t, err, "--scaling weak: the shapes do not grow with the ranks")

	var out, log strings.Builder
	require.NoError(t, run(t.Context(), strings.Fields(from), &out, &log))
	assert.Contains(t, log.String(), "warning: shown as strong scaling")
	assert.Contains(t, out.String(), "32x32x32, strong scaling")
	assert.NotContains(t, out.String(), "weak")
}

func TestMergingLosesNothingInSilence(t *testing.T) {
	var files []string
	for _, ranks := range []string{"1", "2", "3"} {
		cmd, path := command(t, tiny+"--scaling strong --shapes 32 --ranks "+ranks)
		testenv.Output(t, cmd)
		files = append(files, path)
	}
	edit := func(path string, change func(string) string) {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NotEqual(t, string(text), change(string(text)))
		require.NoError(t, os.WriteFile(path, []byte(change(string(text))), 0o600))
	}
	edit(files[0], func(s string) string { return "\uFEFF" + s })
	edit(files[1], func(s string) string { return strings.ReplaceAll(s, version.Module(), version.Module()+"+dirty") })
	edit(files[2], func(s string) string { return strings.ReplaceAll(s, `"correct"`, `"failed"`) })
	from := "--from " + strings.Join(files, " ")
	_, err := inProcess(t, from+" --csv "+files[1])
	assert.ErrorContains(t, err, "holds results that --from reads")

	var log strings.Builder
	require.NoError(t, run(t.Context(), strings.Fields(from+" --ranks 1,2"), io.Discard, &log))
	assert.Contains(t, log.String(), "--ranks is ignored")
	assert.Regexp(t, "ranks=3.* is left out, since its status is failed", log.String())
	assert.NotContains(t, log.String(), "kept apart")
}

func TestTheRecordIsThatOfTheRanks(t *testing.T) {
	// Like srun on a login node, this launcher makes a job, whose ranks have one core.
	bind := fmt.Sprintf("%s -c %d", testenv.Program(t, "taskset"), host.CPUs()[0])
	launcher := script(t, `ranks=$2; shift 2; export SLURM_JOB_ID=77$ranks; eval "exec `+bind+` $(echo "$*" | sed "s/0\$/$ranks/")"`)
	cmd, path := command(t, tiny+"--shapes 16,24 --ranks 1,2", "--launcher", launcher)
	output := testenv.Output(t, cmd)
	assert.Equal(t, 1, strings.Count(output, "more ranks than cores"))
	assert.Contains(t, output, "warning: more ranks than cores: 2 ranks on 1 core")

	rows := read(t, path)
	require.Len(t, rows, 8)
	for _, row := range rows {
		assert.Equal(t, fmt.Sprint("77", row.Ranks), row.JobID)
		assert.Equal(t, 1, row.Nodes)
		assert.Equal(t, 1, row.Cores)
		assert.Equal(t, row.Ranks, row.RanksPerNode)
		assert.Equal(t, host.CPUModel(), row.CPUModel)
		assert.Equal(t, version.Module(), row.Version)
		_, err := time.Parse(time.RFC3339, row.Date)
		assert.NoError(t, err)
	}
}

func TestTheRecordHasTheGPUsOfTheRanks(t *testing.T) {
	cmd, path := command(t, "--launcher none --backends auto --shapes 16 --ranks 2 --time 0s --reps 1")
	cmd.Env = append(cmd.Env, gputest.MockMachine(t, 2)...)
	testenv.Output(t, cmd)
	row := read(t, path)[0]
	assert.Equal(t, 2, row.GPUs)
	assert.Equal(t, "Mock GPU 0 + Mock GPU 1", row.GPUModel)
}

// TestTheManualsSlurmExample runs it with a small shape, on two of its rank counts.
func TestTheManualsSlurmExample(t *testing.T) {
	mpiLauncher(t, "openmpi")
	testenv.Slurm(t, "pmix")
	testenv.Program(t, "sbatch")
	manual, err := os.ReadFile("../docs/bench.md")
	require.NoError(t, err)
	example := regexp.MustCompile("(?s)```sh\n(?P<job>#!/bin/sh\n#SBATCH.*?)```\n\n```sh\n(?P<commands>.*?)```")
	blocks := example.FindStringSubmatch(string(manual))
	require.NotNil(t, blocks)
	shrink := strings.NewReplacer("--shapes 2048", "--shapes 100 --time 0s", "1 2 4 8", "1 2")
	jobScript := shrink.Replace(blocks[example.SubexpIndex("job")])
	commands := shrink.Replace(blocks[example.SubexpIndex("commands")])

	dir := t.TempDir()
	self, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "build"), 0o700))
	require.NoError(t, os.Symlink(self, filepath.Join(dir, "build", "bench")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "scale.sh"), []byte(jobScript), 0o600))
	withSlurm := filepath.Join(testenv.Root(t), "internal", "test", "testenv", "with-slurm")
	cmd := testenv.Command(t, append(testenv.LocalMPI(), "BENCH_TEST_AS_COMMAND=1"), withSlurm, "sh", "-ec", commands)
	cmd.Dir = dir
	output := testenv.Output(t, cmd)
	assert.Contains(t, output, "100x100x100 to 126x126x126, weak scaling")
	assert.FileExists(t, filepath.Join(dir, "weak.svg"))

	submitted := regexp.MustCompile(`Submitted batch job (\d+)`).FindAllStringSubmatch(output, -1)
	require.Len(t, submitted, 2)
	for _, match := range submitted {
		jobID := match[1]
		results, err := report.Read(filepath.Join(dir, "job-"+jobID+".json"))
		require.NoError(t, err)
		assert.Equal(t, job.Correct, outcomes(t, results.Rows)["gocosma native"])
		assert.Equal(t, jobID, results.Rows[0].JobID)
	}
}

func TestAFileOfTheFirstReleaseIsAStudy(t *testing.T) {
	const stored = "../internal/test/compat/testdata/cec17ad/bench/measured.json"
	again := filepath.Join(t.TempDir(), "again.json")
	printed, err := inProcess(t, "--from "+stored+" --json "+again)
	require.NoError(t, err)
	assert.Contains(t, printed, "96x96x96, strong scaling")

	before := read(t, stored)
	after := read(t, again)
	require.Len(t, after, len(before))
	compared := 0
	for i, row := range after {
		if before[i].OverFewestRanks > 0 {
			assert.InEpsilon(t, 1/(2*before[i].OverFewestRanks), row.Parallel, 1e-9)
			compared++
		}
		row.Efficiency = report.Efficiency{}
		assert.Equal(t, before[i], row, "nothing else changes, and no record is made up")
	}
	assert.Equal(t, 5, compared)
}
