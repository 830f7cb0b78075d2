package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/bench/internal/report"
	"github.com/gocosma/gocosma/internal/quote"
)

// isProgram reports whether a peer is a program of its own: a miniapp of COSMA.
func isProgram(peer string) bool { return peer == job.COSMA || peer == job.COSMAOverlap }

// runProgram times a miniapp of COSMA, with the BLAS threads that ours had.
func (o *options) runProgram(ctx context.Context, c job.Case, e job.Entry, ours job.Reply) job.Series {
	argv, err := o.miniappArguments(c, e.Layout, programCalls(c.Effort, ours.Series))
	if err != nil {
		return job.Series{Entry: e, Status: job.Absent, Note: err.Error()}
	}
	env := threadVariables(cmp.Or(o.teamFor(c).threads, ours.Threads))
	if e.Name == job.COSMAOverlap {
		env = append(env, "COSMA_OVERLAP_COMM_AND_COMP=ON")
	}
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	output, err := o.launcher.command(ctx, c.Ranks, env, argv...).CombinedOutput()
	s, unreadable := readTimes(e, string(output))
	switch {
	case ctx.Err() != nil:
		err = fmt.Errorf("timed out after %v (--timeout)", o.timeout)
	case unreadable == nil:
		return s // even if the program then failed on its way out
	case err == nil:
		err = unreadable
	}
	fmt.Fprintf(o.log, "%s", output)
	return job.Series{Entry: e, Status: job.Failed, Note: err.Error()}
}

// programCalls spends on a program about what is spent on one entry of ours,
// with a first call and at least two warm ones.
func programCalls(effort job.Effort, series []job.Series) int {
	const most = 20
	for _, s := range series {
		if ms := report.Median(s.Times); s.Name == job.Ours && ms > 0 {
			return 1 + max(2, effort.Reps-1, int(min(most, 250*effort.Seconds/ms)))
		}
	}
	return 1 + max(2, effort.Reps)
}

func (o *options) miniappArguments(c job.Case, layout string, calls int) ([]string, error) {
	path, flag := o.cosma, "--cosma"
	arguments := fmt.Sprintf("-m %d -n %d -k %d -t %s -r %d", c.M, c.N, c.K, c.Type, calls)
	supported := c.Transpose == "NN" && c.Beta == 0
	if layout == job.BlockCyclic {
		rows, cols := c.Grid()
		path, flag = o.cosmaPxgemm, "--cosma-pxgemm"
		arguments += fmt.Sprintf(" --algorithm cosma -p %d,%d --transpose %s --beta %g", rows, cols, c.Transpose, c.Beta)
		arguments += fmt.Sprintf(" --block_a %[1]d,%[1]d --block_b %[1]d,%[1]d --block_c %[1]d,%[1]d", o.block)
		supported = !strings.Contains(c.Transpose, "C") && (c.Beta == 0 || c.Beta == 1)
	}
	switch {
	case path == "":
		return nil, fmt.Errorf("give its path with %s", flag)
	case !supported:
		return nil, errors.New("its miniapp cannot take this transpose and beta")
	case o.launcher == nil:
		return nil, errors.New("it needs an MPI launcher")
	}
	path, err := exec.LookPath(path)
	return append([]string{path}, strings.Fields(arguments)...), err
}

var timesLine = regexp.MustCompile(`COSMA TIMES \[ms\] =(.*)`)

// readTimes reads a miniapp's output. COSMA sorts its times, so the slowest
// stands for the first call, which can only favour it.
func readTimes(e job.Entry, output string) (job.Series, error) {
	s := job.Series{Entry: e, Status: job.Unchecked}
	line := timesLine.FindStringSubmatch(output)
	if line == nil {
		return s, errors.New("it printed no COSMA TIMES line")
	}
	for _, text := range strings.Fields(line[1]) {
		ms, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return s, fmt.Errorf("it printed the time %s", quote.Value(text))
		}
		s.Times = append(s.Times, ms)
	}
	if len(s.Times) < 2 {
		return s, errors.New("it printed no warm time")
	}
	s.First = slices.Max(s.Times)
	first := slices.Index(s.Times, s.First)
	if s.Times = slices.Delete(s.Times, first, first+1); !strings.Contains(line[1], ".") {
		s.Note = "in whole milliseconds, rounded down"
	}
	return s, nil
}
