package run

import (
	"time"

	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/wire"
)

func (r *Runner) buffer(m *schedule.Message) wire.Buffer {
	if m.Count == 0 {
		return wire.Buffer{} // a token
	}
	start := r.address(schedule.Array{Area: m.Area, Offset: m.Offset})
	return wire.Buffer{Ptr: start.Ptr, Count: m.Count, Kind: start.Kind, OnDevice: start.OnDevice}
}

func (r *Runner) send(m *schedule.Message) {
	b := r.buffer(m)
	r.conn.PostSend(&r.batches[m.Batch], m.Peer, wire.FirstTag+m.Tag(), b)
	r.stats.Sent += int64(b.Bytes())
}

func (r *Runner) receive(m *schedule.Message) {
	b := r.buffer(m)
	r.conn.PostRecv(&r.batches[m.Batch], m.Peer, wire.FirstTag+m.Tag(), b)
	r.stats.Received += int64(b.Bytes())
}

func (r *Runner) wait(w *schedule.Wait) {
	start := time.Now()
	r.conn.Poll(&r.batches[schedule.TokensOut]) // so that they do not pile up until the end
	activity := wire.Activity{Name: w.For}
	if w.Batch != schedule.TokensOut {
		activity.Round = w.Turn + 1
	}
	_ = r.conn.Wait(&r.batches[w.Batch], activity) // Run finds the connection broken
	r.stats.Wait += time.Since(start)
}

// advance moves the messages along, and reports whether any is still in flight.
func (r *Runner) advance() (inFlight bool) {
	for batch := range r.batches {
		if !r.conn.Poll(&r.batches[batch]) {
			inFlight = true
		}
	}
	return inFlight
}
