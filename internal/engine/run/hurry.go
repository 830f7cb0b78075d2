package run

import (
	"time"

	"github.com/gocosma/gocosma/internal/engine/schedule"
)

// Between processes of one host, a message is usually copied by the very cores that
// multiply. Overlap then hides nothing, and the polling slows the BLAS. So the rank
// hurries: it tries to finish its messages before it multiplies.
//
// That is in vain if the link is slow all the same, as between throttled containers.
// So time spent in vain is paid from a credit, which successes and arithmetic refill.
type hurryCredit struct{ left time.Duration }

const (
	firstCredit = 100 * time.Millisecond
	mostCredit  = time.Second
	// One success pays for so many failures, as a peer may merely have been late.
	failuresPerSuccess = 8
	// A rank that always fails loses one part in so many of its time.
	arithmeticPerCredit = 200
)

func (c *hurryCredit) add(d time.Duration) { c.left = min(c.left+d, mostCredit) }

var dataBatches = []schedule.Batch{schedule.PanelMessages, schedule.EarlyPanelMessages, schedule.TileMessages, schedule.RelayMessages}

// hurry finishes the messages in flight, if that is quick.
func (r *Runner) hurry() {
	if !r.args.OnOneHost || r.conn.Info().InProcess {
		return
	}
	start := time.Now()
	for _, which := range dataBatches {
		batch := &r.batches[which]
		if r.credit.left <= 0 || r.conn.Poll(batch) {
			continue
		}
		stake := batch.SpinTime()
		if r.conn.Spin(batch) {
			r.credit.add(failuresPerSuccess * stake)
		} else {
			r.credit.add(-stake)
		}
	}
	r.stats.Wait += time.Since(start)
}
