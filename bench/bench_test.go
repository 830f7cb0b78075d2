package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/bench/internal/report"
	"github.com/gocosma/gocosma/internal/backend/cpu"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

// TestMain lets the test binary stand in for the command, and so for its ranks.
func TestMain(m *testing.M) {
	if os.Getenv("BENCH_TEST_AS_COMMAND") == "" {
		os.Exit(m.Run())
	}
	main()
}

// command returns bench with some arguments, and the file of its results.
func command(t *testing.T, arguments string, more ...string) (*exec.Cmd, string) {
	path := filepath.Join(t.TempDir(), "results.json")
	env := append(testenv.LocalMPI(), "BENCH_TEST_AS_COMMAND=1")
	argv := slices.Concat([]string{os.Args[0], "--json", path}, strings.Fields(arguments), more)
	return testenv.Command(t, env, argv...), path
}

// read leaves out the candidates for the floor, whose number depends on the plan.
func read(t *testing.T, path string) []report.Row {
	results, err := report.Read(path)
	require.NoError(t, err)
	return slices.DeleteFunc(results.Rows, func(r report.Row) bool { return r.Name == job.Floor && r.Variant != "" })
}

// outcomes maps each entry to its status, which must be the same in all cases.
func outcomes(t *testing.T, rows []report.Row) map[string]job.Status {
	statuses := map[string]job.Status{}
	for _, row := range rows {
		if earlier, ok := statuses[row.Entry.String()]; ok {
			assert.Equal(t, earlier, row.Status, "%v, %v: %s", row.Product, row.Entry, row.Note)
		}
		statuses[row.Entry.String()] = row.Status
	}
	return statuses
}

func mpiLauncher(t *testing.T, flavor string) string {
	if _, err := cpu.Vendor(""); err != nil {
		testenv.Missing(t, "a BLAS")
	}
	return "--launcher=" + testenv.Program(t, "mpirun."+flavor)
}

func TestQuickSuiteWithScaLAPACK(t *testing.T) {
	for _, flavor := range []string{"openmpi", "mpich"} {
		t.Run(flavor, func(t *testing.T) {
			cmd, path := command(t, "--suite quick --time 0s", mpiLauncher(t, flavor))
			output := testenv.Output(t, cmd)
			rows := read(t, path)
			if strings.Contains(output, "no ScaLAPACK") {
				testenv.Missing(t, "ScaLAPACK for "+flavor)
			}
			assert.Subset(t, outcomes(t, rows), map[string]job.Status{
				"gocosma native": job.Correct, "gocosma native no-shm": job.Correct, "gocosma block-cyclic": job.Correct,
				"scalapack block-cyclic": job.Correct, "floor": job.Unchecked, "cosma native": job.Absent,
			})
			for _, row := range rows {
				if row.Name == job.Ours {
					assert.Len(t, row.Times, 3)
					assert.Positive(t, min(row.First, row.OverFloor, row.Phases.Compute, float64(row.PSS), float64(row.PlannedMemory)))
					assert.Equal(t, row.Layout == job.BlockCyclic, row.SpeedUp > 0)
				}
			}
		})
	}
}

func TestEveryTypeAndTransposeBesideScaLAPACK(t *testing.T) {
	cmd, path := command(t, "--shapes 70x45x33 --types float,zfloat,zdouble --transposes TN,nc --betas -0.5 --ranks 4 --block 8"+
		" --layouts native,block-cyclic --peers scalapack --time 0s --reps 1", mpiLauncher(t, "openmpi"))
	if strings.Contains(testenv.Output(t, cmd), "no ScaLAPACK") {
		testenv.Missing(t, "ScaLAPACK")
	}
	assert.Equal(t, map[string]job.Status{
		"gocosma native": job.Correct, "gocosma block-cyclic": job.Correct, "scalapack block-cyclic": job.Correct, "floor": job.Unchecked,
	}, outcomes(t, read(t, path)))
}

// script writes a program that runs some shell code.
func script(t *testing.T, code string) string {
	path := filepath.Join(t.TempDir(), "program")
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+code+"\n"), 0o700))
	return path
}

func TestPeersThatAreProgramsOrAbsent(t *testing.T) {
	miniapp := script(t, `test "$* $OPENBLAS_NUM_THREADS" = "-m 64 -n 64 -k 64 -t double -r 3 1" && echo "COSMA TIMES [ms] = 4 6 50 "`)
	cmd, path := command(t, "--shapes 64 --ranks 1 --layouts native,block-cyclic --time 0s --scalapack /nowhere/lib.so --cosma-pxgemm /nowhere/pxgemm",
		"--cosma", miniapp, mpiLauncher(t, "openmpi"))
	output := testenv.Output(t, cmd)
	rows := read(t, path)
	assert.Subset(t, outcomes(t, rows), map[string]job.Status{
		"cosma native": job.Unchecked, "cosma block-cyclic": job.Absent, "scalapack block-cyclic": job.Absent,
	})
	assert.Regexp(t, `cosma native +5.00 .* 50.00 .*whole milliseconds`, output)
	assert.Regexp(t, `absent: .*/nowhere/lib.so`, output)
	assert.Regexp(t, `absent: .*/nowhere/pxgemm`, output)
}

func TestReadTimes(t *testing.T) {
	for _, line := range []string{"1 2 9", "9 1 2", "9.0 1.00 2e0"} {
		s, err := readTimes(job.Entry{}, "Strategy = …\nCOSMA TIMES [ms] = "+line+" \nSCALAPACK TIMES [ms] = 7 7\n")
		require.NoError(t, err)
		assert.Equal(t, 9.0, s.First)
		assert.Equal(t, []float64{1, 2}, s.Times)
	}
	for _, output := range []string{"", "COSMA TIMES [ms] = 3", "COSMA TIMES [ms] = 3 fast"} {
		_, err := readTimes(job.Entry{}, output)
		assert.Error(t, err)
	}
}

func TestAFailedCaseIsARow(t *testing.T) {
	// The launch of two ranks dies, that of three hangs, and four run as goroutines.
	launcher := script(t, `case $2 in 2) exit 3;; 3) exec sleep 600;; esac; shift 2; eval "exec $(echo "$*" | sed 's/0$/4/')"`)
	cmd, path := command(t, "--backends gonum --shapes 48 --ranks 2,3,4 --variants default,cap=0.01 --time 0s --timeout 3s", "--launcher", launcher)
	output, err := cmd.CombinedOutput()
	assert.ErrorContains(t, err, "exit status 1")
	assert.Contains(t, string(output), "5 rows failed or are wrong")
	rows := read(t, path)
	require.Len(t, rows, 7)
	assert.Equal(t, "the ranks ended early: exit status 3", rows[0].Note)
	assert.Equal(t, "timed out after 3s (--timeout)", rows[2].Note)
	assert.Equal(t, job.Correct, rows[5].Status)
	assert.Contains(t, rows[6].Note, "memory")
}

func TestAnInterruptedSweepKeepsItsRows(t *testing.T) {
	plot := filepath.Join(t.TempDir(), "plot.svg")
	cmd, path := command(t, "--shapes 64,2048 --reps 300 --time 0s --peers none --plot", plot, mpiLauncher(t, "openmpi"))
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	var last string
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		last = lines.Text()
		if strings.HasPrefix(last, "[2/2") {
			require.NoError(t, cmd.Process.Signal(os.Interrupt))
		}
	}
	assert.Error(t, cmd.Wait())
	assert.Equal(t, "bench: interrupted after 1 of 2 cases", last)
	assert.Equal(t, map[string]job.Status{"gocosma native": job.Correct, "floor": job.Unchecked}, outcomes(t, read(t, path)))
	assert.FileExists(t, plot)
}

func TestWeakScalingAndReplotting(t *testing.T) {
	cmd, path := command(t, "--launcher none --backends gonum --shapes 32 --ranks 8,1 --scaling weak --variants no-overlap+gpu-cap=1,pageable --time 0s")
	measured := testenv.Output(t, cmd)
	rows := read(t, path)
	require.Len(t, rows, 6)
	assert.Equal(t, job.Shape{M: 64, N: 64, K: 64}, rows[3].Shape)
	assert.Equal(t, rows[4].Median/rows[1].Median, rows[4].OverFewestRanks)

	var again strings.Builder
	plot := filepath.Join(t.TempDir(), "plot.SVG")
	require.NoError(t, run(context.Background(), []string{"--from", path, "--plot", plot}, &again, io.Discard))
	for line := range strings.Lines(again.String()) {
		assert.Contains(t, measured, line)
	}
	svg, err := os.ReadFile(plot)
	require.NoError(t, err)
	assert.Contains(t, string(svg), "weak scaling")
}

func TestModelNeedsNoRanks(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(context.Background(), strings.Fields("--model --ranks 64,1e6 --types float,double --launcher false"), &out, io.Discard))
	assert.Regexp(t, `model of 65536x65536x65536, not measured.*\n.*\n +64 +64 .*\n +1000000 .*\n$`, out.String())
}

func TestFlagsReplaceTheListsOfASuite(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(context.Background(), strings.Fields("--suite cpu --only 8192 --ranks 4 --peers scalapack --list"), &out, io.Discard))
	assert.Equal(t, "cpu double 8192x8192x8192 NN beta=0 ranks=4: gocosma native, gocosma block-cyclic, scalapack block-cyclic,"+
		" gocosma native no-shm, gocosma block-cyclic no-shm, gocosma native cap=1.25\n", out.String())
}

func TestBadFlagsNameTheCause(t *testing.T) {
	for arguments, want := range map[string]string{
		"--shapes 4x4":                  "MxNxK",
		"--ranks 1 2":                   "by commas",
		"--variants cap":                "cap=1.25",
		"--launcher nosuch":             "not found",
		"--suite big":                   "quick",
		"--data gaussian":               "decaying",
		"--data normal --routines trsm": "--data needs gemm",
		"--data normal --model":         "multiply nothing",
		"--betas 1i":                    "real",
		"--time 3":                      "with its unit",
		"--only 7777":                   "no case matches",
		"--plot x.gif":                  ".svg",
		"--json /nowhere/r.json":        "cannot write /nowhere/r.json",
		"--json -csv":                   "looks like a flag",
		"--csv .":                       "not a regular file",
		"--from /nowhere/r.json":        "/nowhere/r.json",
		"--from bench_test.go":          "not the JSON of bench",
	} {
		assert.ErrorContains(t, run(context.Background(), strings.Fields(arguments), io.Discard, io.Discard), want, arguments)
	}
}

func TestALongArgumentIsNotQuotedWhole(t *testing.T) {
	long := strings.Repeat("7", 10_000)
	for want, arguments := range map[string]string{
		`item 5001 is "x"`:    "--ranks " + strings.Repeat("2,", 5000) + "x",
		"missing closing )":   "--only (" + long,
		"no case matches":     "--only " + long,
		"unexpected argument": long,
		"unknown flag":        "--" + long,
	} {
		err := run(t.Context(), strings.Fields(arguments), io.Discard, io.Discard)
		require.Error(t, err, want)
		require.Less(t, len(err.Error()), 250, want)
		assert.ErrorContains(t, err, want)
	}
}
