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
	c.Op = in.Op
	c.Alpha, c.Beta = in.Scaling.Factors(r.args.Alpha, r.args.Beta)
	before := 0
	for _, piece := range r.schedule.Lists[in.Pieces] {
		to := r.schedule.Select(piece, in.To, before)
		from := r.schedule.Select(piece, in.From, before)
		written := max(to.Elements(), r.schedule.Extent(to.Array.Area).Elements)
		c.Cold = in.Cold || written*r.schedule.Kind.Size() > cacheBytes
		r.copyPiece(&to, &from)
		before += to.Elements()
	}
	if in.Scaling == schedule.FirstSum || in.Scaling == schedule.LaterSum {
		r.stats.Reduce += time.Since(start)
	} else {
		r.stats.Pack += time.Since(start)
	}
}

// copyPiece applies the current copy's op and factors to one piece.
func (r *Runner) copyPiece(to, from *schedule.Selection) {
	c := &r.currentCopy
	c.Dst = r.address(to.Array)
	c.Src = r.address(from.Array)

	triangle := r.schedule.Triangle
	fromRows, fromCols := dense.Orient(c.Op, from.Rows, from.Cols)
	cols := pairing{to: to.Cols.Reader(), from: fromCols.Reader()}
	for !cols.isDone() {
		c.Cols = cols.next(c.Cols[:0])
		rows := pairing{to: to.Rows.Reader(), from: fromRows.Reader()}
		for !rows.isDone() && r.err == nil {
			c.Rows = rows.next(c.Rows[:0])
			if triangle == nil {
				r.carryOut(c)
				continue
			}
			stairs := staircaseOf(triangle, c.Op, to, from)
			r.copyTriangle(c, &stairs)
		}
	}
}

func (r *Runner) carryOut(c *dense.Copy) {
	if c.Dst.OnDevice || c.Src.OnDevice {
		r.fail(r.args.Device.Copy(c))
		r.isCopying = true
		return
	}
	r.finishDeviceCopies() // the device may still be reading or writing this staging area
	r.pool.Run(c, c.Bytes())
}

// finishDeviceCopies waits for the queued copies, and keeps any messages moving meanwhile.
func (r *Runner) finishDeviceCopies() {
	if !r.isCopying {
		return
	}
	start := time.Now()
	for r.isDeviceCopying() && r.advance() {
		r.conn.Idle(0, 0)
	}
	r.fail(r.args.Device.Sync())
	r.isCopying = false
	r.stats.Pack += time.Since(start)
}

func (r *Runner) isDeviceCopying() bool {
	isCopying, err := r.args.Device.IsCopying()
	r.fail(err)
	return isCopying && err == nil
}

// A pairing matches two lists of equally many indices.
type pairing struct{ to, from dist.Reader }

func (p *pairing) isDone() bool { return p.to.Peek().Len == 0 }

// next appends the next runs. It stops at a few thousand, so that their memory does
// not grow with the blocks of a layout.
func (p *pairing) next(runs []dense.Run) []dense.Run {
	const mostRuns = 4096
	for len(runs) < mostRuns && !p.isDone() {
		target, source := p.to.Peek(), p.from.Peek()
		n := min(target.Len, source.Len)
		runs = append(runs, dense.Run{Dst: target.Start, Src: source.Start, Len: n})
		p.to.Skip(n)
		p.from.Skip(n)
	}
	return runs
}
