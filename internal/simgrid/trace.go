// Package simgrid writes schedules as the time-independent traces of SimGrid, and
// replays them on a simulated cluster. SimGrid shares the links between messages
// by its own model, so it is a check on the planner's.
package simgrid

import (
	"bufio"
	"fmt"
	"io"
	"math"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/schedule"
)

const (
	// wordBytes is the unit of a trace's counts. The last 0 on a message's line
	// stands for it: SimGrid's number for MPI_DOUBLE.
	wordBytes = 8
	// mostWords is the largest count that SimGrid reads without wrapping round.
	mostWords = math.MaxInt32
	// mpiTags is how many tags every MPI has. A schedule's are among them.
	mpiTags = 1 << 15
)

// An envelope is all that a wait can say about its message.
type envelope struct{ source, destination, tag int }

// A tracer writes one rank's actions.
type tracer struct {
	out  *bufio.Writer // it keeps its first error for Flush
	rank int
	kind dense.Kind
	// posted counts the messages so far under each of the schedule's own envelopes.
	posted      map[envelope]int
	outstanding [schedule.Batches][]envelope
	started     *schedule.Term // and not yet awaited
	computed    int            // of its columns
}

// writeActions writes a rank's schedule with one action on each line. Copies cost nothing.
func writeActions(w io.Writer, rank int, s *schedule.Schedule) error {
	t := tracer{out: bufio.NewWriter(w), rank: rank, kind: s.Kind, posted: map[envelope]int{}}
	t.out.WriteString(firstLine(rank))
	for _, instruction := range s.Instructions {
		switch in := instruction.(type) {
		case *schedule.Send:
			m := (*schedule.Message)(in)
			t.post("isend", m, envelope{source: rank, destination: m.Peer, tag: m.Tag()})
		case *schedule.Receive:
			m := (*schedule.Message)(in)
			t.post("irecv", m, envelope{source: m.Peer, destination: rank, tag: m.Tag()})
		case *schedule.Wait:
			t.wait(in.Batch)
		case *schedule.Multiply:
			t.compute((*schedule.Term)(in))
		case *schedule.StartMultiply:
			// A simulated rank does one thing at a time. So that what it posts
			// meanwhile overlaps the arithmetic, it computes where it would await.
			t.started = (*schedule.Term)(in)
			t.computed = 0
		case *schedule.AwaitColumns:
			t.computeUpTo(in.End)
		case *schedule.AwaitMultiply:
			t.computeUpTo(t.started.C.Cols.Len)
		}
	}
	fmt.Fprintf(t.out, "%d finalize\n", rank)
	return t.out.Flush()
}

func firstLine(rank int) string { return fmt.Sprintf("%d init\n", rank) }

// post writes a message, in several parts if one count cannot hold it.
//
// SimGrid's wait takes the oldest message in an envelope, which might be of another
// batch. So messages that repeat an envelope are numbered, in the high bits of the
// tag. Both ends post them in the same order, and so give them the same numbers.
func (t *tracer) post(verb string, m *schedule.Message, e envelope) {
	words := dense.Ceil(m.Count*t.kind.Size(), wordBytes)
	parts := max(1, dense.Ceil(words, mostWords))
	for range parts {
		numbered := e
		numbered.tag += t.posted[e] % mpiTags * mpiTags
		t.posted[e]++
		count := min(words, mostWords)
		words -= count
		fmt.Fprintf(t.out, "%d %s %d %d %d 0\n", t.rank, verb, m.Peer, numbered.tag, count)
		t.outstanding[m.Batch] = append(t.outstanding[m.Batch], numbered)
	}
}

func (t *tracer) wait(batch schedule.Batch) {
	for _, e := range t.outstanding[batch] {
		fmt.Fprintf(t.out, "%d wait %d %d %d\n", t.rank, e.source, e.destination, e.tag)
	}
	t.outstanding[batch] = nil
}

func (t *tracer) compute(term *schedule.Term) {
	fmt.Fprintf(t.out, "%d compute %.0f\n", t.rank, Flops(SizeOf(term), t.kind))
}

// computeUpTo computes what is left of the started term's columns before an end.
func (t *tracer) computeUpTo(end int) {
	strip := t.started.Strip(dist.Span{Start: t.computed, Len: end - t.computed})
	if strip != nil {
		t.compute(strip)
	}
	t.computed = end
}

// SizeOf returns m, n and k of a local product.
func SizeOf(term *schedule.Term) dense.MNK {
	m, k := dense.Orient(term.OpA, term.A.Rows.Len, term.A.Cols.Len)
	return dense.MNK{M: m, N: term.C.Cols.Len, K: k}
}

// Flops returns 2mnk, or 8mnk for a complex product.
func Flops(size dense.MNK, kind dense.Kind) float64 {
	return kind.Flops() * float64(size.M) * float64(size.N) * float64(size.K)
}
