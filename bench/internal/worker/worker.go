// Package worker is the ranks' side of bench: it times the entries of a case in
// turn, round after round, so that their ratios hold when the machine drifts.
package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/gocosma/gocosma/bench/internal/cuda"
	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/wire"
)

// worker is one rank's state between cases.
type worker struct {
	world  comm.Comm
	conn   *wire.Conn
	device *cuda.Device // opened by rank 0 at the first case on a GPU
	// platform has the nodes and CPUs, once they have been surveyed.
	platform job.Platform
	// foreign is the memory that ScaLAPACK has left in the process.
	foreign int64
}

// Serve answers the requests that rank 0 reads, until they end. It is collective.
func Serve(world comm.Comm, requests io.Reader, replies io.Writer) error {
	link, err := wire.Open(world)
	if err != nil {
		return err
	}
	const noTimeout = 0
	conn, err := wire.NewConn(link, slog.Default(), noTimeout)
	if err != nil {
		return err
	}
	w := &worker{world: world, conn: conn}
	err = w.serve(json.NewDecoder(requests), replies)
	return errors.Join(err, conn.Close())
}

func (w *worker) serve(requests *json.Decoder, replies io.Writer) error {
	var current *trial
	for {
		request, err := w.next(requests)
		switch {
		case err != nil:
			return err
		case request == nil: // the command has closed its end
			return nil
		case request.Survey:
			err = w.survey()
		case request.StartsCase():
			current = w.start(*request)
		case current != nil:
			err = current.finish()
		default:
			return errors.New("no case was started")
		}
		if w.conn.Rank() == 0 && err == nil {
			fmt.Fprint(replies, job.ReplyMark)
			err = json.NewEncoder(replies).Encode(w.replyOn(current))
		}
		if err := w.conn.Check("reply", err); err != nil {
			return err
		}
	}
}

// replyOn returns what is known of a trial or, before the first, of the ranks.
func (w *worker) replyOn(current *trial) job.Reply {
	if current == nil {
		return job.Reply{Platform: w.platform, BatchID: job.BatchID()}
	}
	return current.reply()
}

// next returns the next request, or nil after the last.
func (w *worker) next(requests *json.Decoder) (*job.Request, error) {
	var request *job.Request
	err := w.alone(func() error {
		err := requests.Decode(&request)
		if err == io.EOF {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	all, err := wire.Gather(w.conn, "request", request)
	if err != nil {
		return nil, err
	}
	return all[0], nil // rank 0's
}

// alone runs f on rank 0 and returns its error on all ranks. The others sleep
// meanwhile, for longer than the library would, to leave the machine quiet.
func (w *worker) alone(f func() error) (err error) {
	const shortestNap, longestNap = 200 * time.Microsecond, 20 * time.Millisecond
	var wake wire.Batch
	empty := wire.Buffer{Kind: dense.Byte}
	if w.conn.Rank() == 0 {
		err = f()
		for peer := 1; peer < w.conn.Size(); peer++ {
			w.conn.PostSend(&wake, peer, wire.FirstTag, empty)
		}
	} else {
		w.conn.PostRecv(&wake, 0, wire.FirstTag, empty)
	}
	start := time.Now()
	for !w.conn.Poll(&wake) {
		nap := shortestNap + time.Since(start)/4
		time.Sleep(min(nap, longestNap))
	}
	return w.conn.Check("wake", err)
}

// time runs f, on all ranks at once or on rank 0 alone, and returns the ms of
// the slowest.
func (w *worker) time(f func() error, solo bool) (float64, error) {
	// The first barrier wakes ranks that nap, so that all leave the second together.
	err := errors.Join(w.conn.Check("ready", nil), w.conn.Check("go", nil))
	var elapsed time.Duration
	timed := func() error {
		start := time.Now()
		err := f()
		elapsed = time.Since(start)
		return err
	}
	if err == nil {
		if solo {
			err = w.alone(timed)
		} else {
			err = timed()
		}
	}
	slowest := int64(elapsed)
	err = w.conn.Agree(wire.Ballot{Activity: "time", Err: err}, wire.Max(&slowest))
	return milliseconds(time.Duration(slowest)), err
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
