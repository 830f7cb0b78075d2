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
	calls := programCalls(c.Effort, ours.Series)
	argv, err := o.miniappArguments(c, e.Layout, calls)
	if err != nil {
		return job.Series{Entry: e, Status: job.Absent, Note: err.Error()}
	}
	threads := cmp.Or(o.launchSizeFor(c).threads, ours.Threads)
	env := threadVariables(threads)
	if e.Name == job.COSMAOverlap {
		env = append(env, "COSMA_OVERLAP_COMM_AND_COMP=ON")
	}
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	output, runErr := o.launcher.command(ctx, c.Ranks, env, argv...).CombinedOutput()
	s, readErr := readTimes(e, string(output))
	switch {
	case ctx.Err() != nil:
		err = fmt.Errorf("timed out after %v (--timeout)", o.timeout)
	case readErr == nil:
		return s // even if the program then failed on its way out
	default:
		err = cmp.Or(runErr, readErr)
	}
	fmt.Fprintf(o.log, "%s", output)
	return job.Series{Entry: e, Status: job.Failed, Note: err.Error()}
}

// programCalls returns how many calls a program is to make: a first one, and at
// least two warm ones. If ours has a time, they take about a quarter of the
// case's time at that speed, which is about what one entry of ours gets.
func programCalls(effort job.Effort, series []job.Series) int {
	const fewestWarm, mostForTheTime = 2, 20
	quarterMs := 250 * effort.Seconds
	for _, s := range series {
		ms := report.Median(s.Times)
		if s.Name == job.Ours && ms > 0 {
			affordable := int(min(mostForTheTime, quarterMs/ms))
			return 1 + max(fewestWarm, effort.Reps-1, affordable)
		}
	}
	return 1 + max(fewestWarm, effort.Reps)
}

// miniappArguments returns the command line of COSMA's miniapp for a layout, or
// why that miniapp cannot run the case.
func (o *options) miniappArguments(c job.Case, layout string, calls int) ([]string, error) {
	path := o.cosma
	flag := "--cosma"
	arguments := fmt.Sprintf("-m %d -n %d -k %d -t %s -r %d", c.M, c.N, c.K, c.Type, calls)
	supported := c.Transpose == "NN" && c.Beta == 0
	if layout == job.BlockCyclic {
		rows, cols := c.Grid()
		path = o.cosmaPxgemm
		flag = "--cosma-pxgemm"
		arguments += fmt.Sprintf(" --algorithm cosma -p %d,%d --transpose %s --beta %g", rows, cols, c.Transpose, c.Beta)
		arguments += fmt.Sprintf(" --block_a %[1]d,%[1]d --block_b %[1]d,%[1]d --block_c %[1]d,%[1]d", o.block)
		supported = !strings.Contains(c.Transpose, "C") && (c.Beta == 0 || c.Beta == 1)
	}
	switch {
	case path == "":
		return nil, fmt.Errorf("give its path with %s", flag)
	case !supported:
		return nil, errors.New("its miniapp cannot take this transpose and beta")
	case o.launcher.absent():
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
	match := timesLine.FindStringSubmatch(output)
	if match == nil {
		return s, errors.New("it printed no COSMA TIMES line")
	}
	printedTimes := match[1]
	for _, text := range strings.Fields(printedTimes) {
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
	s.Times = slices.Delete(s.Times, first, first+1)
	if !strings.Contains(printedTimes, ".") {
		s.Note = "in whole milliseconds, rounded down"
	}
	return s, nil
}
