package simgrid

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

const panels, tiles = schedule.PanelMessages, schedule.TileMessages

func scheduleOf(kind dense.Kind, instructions ...schedule.Instruction) *schedule.Schedule {
	return &schedule.Schedule{Kind: kind, Instructions: instructions}
}

func termOf(size dense.MNK, opA dense.Op) schedule.Term {
	rows, cols := dense.Orient(opA, size.M, size.K)
	return schedule.Term{
		OpA: opA,
		A:   schedule.Packed(schedule.Buffers(dist.A), 0, rows, cols),
		B:   schedule.Packed(schedule.Buffers(dist.B), 0, size.K, size.N),
		C:   schedule.Packed(schedule.Buffers(dist.C), 0, size.M, size.N),
	}
}

func actions(t *testing.T, s *schedule.Schedule) string {
	var text strings.Builder
	require.NoError(t, writeActions(&text, 5, s))
	return text.String()
}

func TestActions(t *testing.T) {
	start := schedule.StartMultiply(termOf(dense.MNK{M: 2, N: 3, K: 5}, dense.Trans))
	assert.Equal(t, `5 init
5 irecv 7 0 2 0
5 isend 6 0 0 0
5 compute 60
5 wait 7 5 0
5 wait 5 6 0
5 finalize
`, actions(t, scheduleOf(dense.Float32,
		&start,
		&schedule.Receive{Peer: 7, Count: 3, Batch: panels},
		&schedule.Send{Peer: 6, Batch: tiles},
		&schedule.AwaitMultiply{},
		&schedule.Wait{Batch: panels},
		&schedule.Wait{Batch: panels},
		&schedule.Wait{Batch: tiles},
	)))

	multiply := schedule.Multiply(start)
	assert.Equal(t, "5 init\n5 compute 240\n5 isend 1 0 6 0\n5 finalize\n",
		actions(t, scheduleOf(dense.Complex128, &multiply, &schedule.Send{Peer: 1, Count: 3})))
}

func TestColumnsAreComputedWhereTheyAreAwaited(t *testing.T) {
	start := schedule.StartMultiply(termOf(dense.MNK{M: 2, N: 3, K: 5}, dense.NoTrans))
	assert.Equal(t, "5 init\n5 compute 40\n5 isend 6 0 0 0\n5 compute 20\n5 finalize\n", actions(t, scheduleOf(dense.Float32,
		&start,
		&schedule.AwaitColumns{End: 2},
		&schedule.Send{Peer: 6},
		&schedule.AwaitColumns{End: 3},
		&schedule.AwaitMultiply{},
	)))
}

// twoNodes takes a second for 10⁹ doubles, and one for a product of 1000³.
var twoNodes = Cluster{Ranks: 2, RanksPerNode: 1, FlopRate: 2e9, LinkRate: 8e9}

const oneSecond = 1_000_000_000

func replay(ctx context.Context, t *testing.T, c Cluster, schedules ...*schedule.Schedule) (float64, error) {
	testenv.Program(t, "smpirun")
	simulator, err := Find(t.Context())
	require.NoError(t, err)
	assert.Regexp(t, `^SimGrid \d`, simulator.Name)
	dir := filepath.Join(t.TempDir(), "with a space")
	require.NoError(t, WriteTrace(t.Context(), dir, len(schedules), func(rank int) *schedule.Schedule { return schedules[rank] }))
	return simulator.Replay(ctx, dir, c)
}

// oneMessage returns the schedules of a sender and a receiver.
func oneMessage(count int) []*schedule.Schedule {
	return []*schedule.Schedule{
		scheduleOf(dense.Float64, &schedule.Send{Peer: 1, Count: count}, &schedule.Wait{}),
		scheduleOf(dense.Float64, &schedule.Receive{Peer: 0, Count: count}, &schedule.Wait{}),
	}
}

func TestAMessageTakesItsBytesOverTheRate(t *testing.T) {
	seconds, err := replay(t.Context(), t, twoNodes, oneMessage(5*oneSecond)...) // more than one count holds
	require.NoError(t, err)
	assert.InDelta(t, 5, seconds, 1e-4)

	oneNode := twoNodes
	oneNode.RanksPerNode = 2
	seconds, err = replay(t.Context(), t, oneNode, oneMessage(oneSecond)...)
	require.NoError(t, err)
	assert.InDelta(t, 0.04, seconds, 1e-4)
}

func TestAWaitIsForItsOwnBatch(t *testing.T) {
	multiply := schedule.Multiply(termOf(dense.MNK{M: 1000, N: 1000, K: 1000}, dense.NoTrans))
	sender := scheduleOf(dense.Float64,
		&schedule.Send{Peer: 1, Count: oneSecond},
		&schedule.Send{Peer: 1, Count: 1},
		&schedule.Wait{},
	)
	receiver := scheduleOf(dense.Float64,
		&schedule.Receive{Peer: 0, Count: oneSecond, Batch: tiles},
		&schedule.Receive{Peer: 0, Count: 1, Batch: panels},
		&schedule.Wait{Batch: panels},
		&multiply,
		&schedule.Wait{Batch: tiles},
	)
	seconds, err := replay(t.Context(), t, twoNodes, sender, receiver)
	require.NoError(t, err)
	assert.InDelta(t, 1, seconds, 1e-4, "the long message has the same tag, and travels during the multiply")
}

func TestAReplayThatDoesNotFinish(t *testing.T) {
	_, err := replay(t.Context(), t, twoNodes, oneMessage(1)[0], scheduleOf(dense.Float64))
	assert.ErrorContains(t, err, "Deadlock")

	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("enough")
	cancel(cause)
	_, err = replay(ctx, t, twoNodes, oneMessage(1)...)
	assert.ErrorIs(t, err, cause)
}

func writeIdle(t *testing.T, dir string, ranks int) error {
	return WriteTrace(t.Context(), dir, ranks, func(int) *schedule.Schedule { return scheduleOf(dense.Float64) })
}

func contents(t *testing.T, dir string) map[string]string {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		require.NoError(t, err)
		files[entry.Name()] = string(text)
	}
	return files
}

func TestATraceReplacesOnlyAnEarlierOne(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "trace")
	require.NoError(t, writeIdle(t, dir, 12))
	for _, name := range []string{"notes", "rank20.trace", "rank01.trace"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o666))
	}
	require.NoError(t, writeIdle(t, dir, 2))
	want := map[string]string{
		"index":       "rank0.trace\nrank1.trace\n",
		"rank0.trace": "0 init\n0 finalize\n",
		"rank1.trace": "1 init\n1 finalize\n",
		"notes":       "mine", "rank20.trace": "mine", "rank01.trace": "mine",
	}
	assert.Equal(t, want, contents(t, dir))

	assert.ErrorContains(t, writeIdle(t, dir, 21), "its rank20.trace is not from an earlier trace")
	assert.Equal(t, want, contents(t, dir))

	want["index"] = "of my book"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "index"), []byte(want["index"]), 0o666))
	assert.ErrorContains(t, writeIdle(t, dir, 2), "its index is not from an earlier trace")
	assert.Equal(t, want, contents(t, dir))

	assert.ErrorContains(t, writeIdle(t, filepath.Join(dir, "notes"), 2), "notes: not a directory")
	require.NoError(t, os.Symlink("nowhere", filepath.Join(dir, "link")))
	assert.ErrorContains(t, writeIdle(t, filepath.Join(dir, "link"), 2), "a link to something that does not exist")
}

func TestAnUnfinishedTraceLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := WriteTrace(ctx, dir, 8, func(rank int) *schedule.Schedule {
		if rank == 3 {
			cancel()
		}
		return scheduleOf(dense.Float64)
	})
	assert.ErrorIs(t, err, context.Canceled)
	assert.Empty(t, contents(t, dir))
}

func TestAnEmptyFileIsNotFromATrace(t *testing.T) {
	for _, name := range []string{"index", "rank1.trace"} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o666))
		assert.ErrorContains(t, writeIdle(t, dir, 2), "its "+name+" is not from an earlier trace")
		assert.Equal(t, map[string]string{name: ""}, contents(t, dir))
	}
}
