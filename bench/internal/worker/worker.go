// Package worker is the ranks' side of bench: it times the entries of a case in
// turn, round after round, so that their ratios hold when the machine drifts.
package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/gocosma/gocosma/bench/internal/cuda"
	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/comm"
)

// worker is one rank's state between cases.
type worker struct {
	world  comm.Comm
	device *cuda.Device // opened by rank 0 at the first case on a GPU
	// platform has the nodes and CPUs, once they have been surveyed.
	platform job.Platform
	// foreign is the memory that ScaLAPACK has left in the process.
	foreign int64
}

// Serve answers the requests that rank 0 reads, until they end. It is collective.
func Serve(world comm.Comm, requests io.Reader, replies io.Writer) error {
	w := &worker{world: world}
	return w.serve(json.NewDecoder(requests), replies)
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
		if w.world.Rank() == 0 && err == nil {
			fmt.Fprint(replies, job.ReplyMark)
			err = json.NewEncoder(replies).Encode(w.replyOn(current))
		}
		if err := comm.Agree(w.world, err); err != nil {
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
	err := comm.OnRoot(w.world, func() error {
		err := requests.Decode(&request)
		if err == io.EOF {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return comm.Broadcast(w.world, 0, request)
}

// time runs f, on all ranks at once or on rank 0 alone, and returns the ms of
// the slowest.
func (w *worker) time(f func() error, solo bool) (float64, error) {
	// The first barrier wakes ranks that nap, so that all leave the second together.
	err := errors.Join(comm.Barrier(w.world), comm.Barrier(w.world))
	var elapsed time.Duration
	timed := func() error {
		start := time.Now()
		err := f()
		elapsed = time.Since(start)
		return err
	}
	if err == nil {
		if solo {
			err = comm.OnRoot(w.world, timed) // which leaves the machine quiet
		} else {
			err = timed()
		}
	}
	if err := comm.Agree(w.world, err); err != nil {
		return 0, err
	}
	slowest, err := comm.AllReduce(w.world, elapsed, comm.Max)
	return milliseconds(slowest), err
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
