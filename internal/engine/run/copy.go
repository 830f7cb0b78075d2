package run

import (
	"time"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/schedule"
)

// cacheBytes is about what a rank can expect to stay in the caches.
const cacheBytes = 4 << 20

// copy copies on the rank's threads or, if it touches a GPU, queues the copy there.
func (r *Runner) copy(in *schedule.Copy) {
	if r.err != nil {
		return
	}
	start := time.Now()
	c := &r.currentCopy
	fromRows, fromCols := dense.Orient(in.Op, in.From.Rows.Spans, in.From.Cols.Spans)
	c.Dst = r.address(in.To.Array)
	c.Src = r.address(in.From.Array)
	c.Rows = pair(c.Rows[:0], in.To.Rows.Spans, fromRows)
	c.Cols = pair(c.Cols[:0], in.To.Cols.Spans, fromCols)
	c.Op = in.Op
	c.Alpha, c.Beta = in.Scaling.Factors(r.args.Alpha, r.args.Beta)
	written := max(in.To.Elements(), r.schedule.Extent(in.To.Array.Area).Elements)
	c.Cold = written*r.schedule.Kind.Size() > cacheBytes

	if c.Dst.OnDevice || c.Src.OnDevice {
		r.fail(r.args.Device.Copy(c))
		r.isCopying = true
	} else {
		r.finishDeviceCopies() // the device may still be reading or writing this staging area
		r.pool.Run(c, c.Bytes())
	}
	if in.Scaling == schedule.FirstSum || in.Scaling == schedule.LaterSum {
		r.stats.Reduce += time.Since(start)
	} else {
		r.stats.Pack += time.Since(start)
	}
}

func (r *Runner) finishDeviceCopies() {
	if !r.isCopying {
		return
	}
	start := time.Now()
	r.fail(r.args.Device.Sync())
	r.isCopying = false
	r.stats.Pack += time.Since(start)
}

// pair appends the runs that match two lists of equally many indices.
func pair(runs []dense.Run, to, from dist.Spans) []dense.Run {
	var source dist.Span // what is left of the current one
	for _, target := range to {
		for target.Len > 0 {
			if source.Len == 0 {
				source = from[0]
				from = from[1:]
			}
			n := min(target.Len, source.Len)
			runs = append(runs, dense.Run{Dst: target.Start, Src: source.Start, Len: n})
			target = target.Skip(n)
			source = source.Skip(n)
		}
	}
	return runs
}
