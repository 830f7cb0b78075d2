package wire

import (
	"time"

	"github.com/gocosma/gocosma/internal/dense"
)

// Solo calls f on rank 0, and returns its error on all ranks. The others sleep
// meanwhile, for far longer at a time than in a Wait, and with no time-out. Ranks
// must be known to be in the same call.
func (c *Conn) Solo(activity string, f func() error) (err error) {
	const shortest, longest = 200 * time.Microsecond, 20 * time.Millisecond
	wakeUp := Buffer{Kind: dense.Byte}
	if c.Rank() == 0 {
		err = f()
		for peer := 1; peer < c.Size(); peer++ {
			c.PostSend(&c.batch, peer, tagDown, wakeUp)
		}
	} else {
		c.PostRecv(&c.batch, 0, tagDown, wakeUp)
	}
	start := time.Now()
	for !c.Poll(&c.batch) {
		c.hearFailure()
		nap := min(shortest+time.Since(start)/4, longest)
		c.idle(nap, time.Hour)
	}
	return c.Check(activity, err)
}
