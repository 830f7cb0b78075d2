//go:build linux && !race

package footprint

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/test/testenv"
	"github.com/gocosma/gocosma/layout"
)

const (
	ranks = 4
	mib   = 1 << 20
)

// A trial is a workload on goroutine ranks, in a process of its own.
type trial struct {
	Workload string
	Limit    int64
	Sharing  bool
}

// An outcome is what a trial took, in bytes per rank.
type outcome struct {
	// Peak is the most resident memory, above that of the contexts and of matrices
	// whose elements have not been touched. Kept is the live heap that the calls left.
	Peak, Kept int64
	Reported   int64
	// Refusals holds each rank's error, if that was for want of memory.
	Refusals [ranks]string
}

const trialVariable = "FOOTPRINT_TRIAL"

func TestMain(m *testing.M) {
	asked := os.Getenv(trialVariable)
	if asked == "" {
		os.Exit(m.Run())
	}
	if err := serve(asked); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// measure runs a trial. The collector is kept busy, so that garbage does not count.
func measure(t *testing.T, asked trial) (o outcome) {
	t.Helper()
	if _, err := os.Stat("/proc/self/clear_refs"); err != nil {
		testenv.Missing(t, "a kernel that can reset a process's peak memory")
	}
	text, err := json.Marshal(asked)
	require.NoError(t, err)
	cmd := testenv.Command(t, []string{trialVariable + "=" + string(text), "GOGC=15", "GOMAXPROCS=2", "GODEBUG=disablethp=1"}, os.Args[0])
	cmd.Stderr = os.Stderr
	printed, err := cmd.Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(printed, &o))
	t.Logf("%+v: peak %.1f MiB, kept %.1f MiB, reported %.1f MiB", asked, float64(o.Peak)/mib, float64(o.Kept)/mib, float64(o.Reported)/mib)
	return o
}

// serve is the life of the process that measure starts.
func serve(text string) error {
	var asked trial
	if err := json.Unmarshal([]byte(text), &asked); err != nil {
		return err
	}
	var o outcome
	err := comm.Run(ranks, func(world comm.Comm) error {
		ctx, err := cosma.New(world, cosma.WithBackend(cosma.Gonum), cosma.WithMemory(asked.Limit), cosma.WithSharedMemory(asked.Sharing))
		if err != nil {
			return err
		}
		return cmp.Or(o.record(ctx, workloads[asked.Workload]), ctx.Close())
	})
	return cmp.Or(err, json.NewEncoder(os.Stdout).Encode(o))
}

// record runs a workload on one rank.
func (o *outcome) record(ctx *cosma.Context, w workload) error {
	matrices, err := w.newMatrices(ctx)
	if err != nil {
		return err
	}
	before, err := pauseAndLook(ctx)
	if err != nil {
		return err
	}
	reported, err := w.calls(ctx, matrices)
	if errors.Is(err, cosma.ErrMemory) {
		o.Refusals[ctx.Rank()] = err.Error()
	} else if err != nil {
		return err
	}
	after, err := pauseAndLook(ctx)
	if ctx.Rank() == 0 {
		o.Peak = (after.peak - before.resident) / ranks
		o.Kept = (after.heap - before.heap) / ranks
		o.Reported = reported
	}
	runtime.KeepAlive(matrices)
	return err
}

// usage is the memory of the whole process, in bytes.
type usage struct{ resident, peak, heap int64 }

// pauseAndLook returns the usage on rank 0, while the others wait.
func pauseAndLook(ctx *cosma.Context) (u usage, err error) {
	if err := meet(ctx); err != nil {
		return u, err
	}
	if ctx.Rank() == 0 {
		u, err = look()
	}
	return u, cmp.Or(err, meet(ctx))
}

// meet returns once all ranks have called it, by a collective that allocates next to nothing.
func meet(ctx *cosma.Context) error { return cosma.OnRank(ctx, 0, layout.Array[float64]{}).Err() }

// look returns the usage, whose peak is that since the last look.
func look() (u usage, err error) {
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	u.heap = int64(stats.HeapAlloc)
	status, err := os.ReadFile("/proc/self/status")
	for field, bytes := range map[string]*int64{"VmRSS:": &u.resident, "VmHWM:": &u.peak} {
		_, rest, _ := strings.Cut(string(status), field)
		_, unread := fmt.Sscan(rest, bytes)
		err = cmp.Or(err, unread)
		*bytes <<= 10
	}
	const resetPeak = "5"
	return u, cmp.Or(err, os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0))
}
