package engine

import (
	"time"
	"unsafe"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/parallel"
	"github.com/gocosma/gocosma/internal/wire"
)

// DeviceCopier does the copies that touch device memory.
type DeviceCopier interface {
	// Copy starts a copy. Copies run in order.
	Copy(*dense.Copy) error
	// Sync waits for them.
	Sync() error
}

// Call is what a schedule runs on.
type Call struct {
	Alpha, Beta complex128
	// A, B and C hold the storage of the cells that the rank can see, by Index.
	A, B, C   []dense.View
	Workspace [Spaces]unsafe.Pointer
	Backend   backend.Backend
	// Offloads is set if the back end leaves the rank's CPUs free.
	Offloads bool
	Device   DeviceCopier
}

// Stats says where a run's time went, and counts the data that it posted.
type Stats struct {
	Pack, Wait, Compute, Reduce time.Duration
	Sent, Received              int64
}

// Runner executes schedules, one at a time.
type Runner struct {
	Stats Stats

	conn *wire.Conn
	pool *parallel.Pool
	*Schedule
	call    Call
	batches [batches]wire.Batch
	err     error // the first failure of the back end or the device

	copy    dense.Copy
	copying bool // device copies are under way
	worker  worker
}

// NewRunner returns a runner whose copies use the given number of threads.
func NewRunner(conn *wire.Conn, threads int) *Runner {
	r := &Runner{conn: conn, pool: parallel.NewPool(threads)}
	r.worker.start()
	return r
}

// Close ends the runner's goroutines.
func (r *Runner) Close() {
	r.pool.Close()
	r.worker.stop()
}

// Run executes a schedule. If the back end fails, the rank still sends and
// receives all its messages, so that no other hangs, and then returns the
// error. If the connection breaks, it stops at once.
func (r *Runner) Run(s *Schedule, call Call) error {
	r.Schedule, r.call, r.err, r.Stats = s, call, nil, Stats{}
	for _, o := range s.ops {
		if r.conn.Broken() != nil {
			break
		}
		if _, isCopy := o.(*copyOp); !isCopy {
			r.settle()
		}
		o.run(r)
	}
	r.settle()
	r.fail(r.worker.abandon())
	r.call, r.copy.Dst, r.copy.Src = Call{}, dense.View{}, dense.View{} // let go of the caller's memory
	if err := r.conn.Broken(); err != nil {
		return err
	}
	return r.err
}

func (r *Runner) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// settle completes the device copies.
func (r *Runner) settle() {
	if r.copying {
		start := time.Now()
		r.fail(r.call.Device.Sync())
		r.copying = false
		r.Stats.Pack += time.Since(start)
	}
}

// array returns the array that a region is part of.
func (r *Runner) array(a area, at, stride int) dense.View {
	if a < buffersOf {
		return [operands][]dense.View{r.call.A, r.call.B, r.call.C}[a-cellsOf][at]
	}
	ptr := unsafe.Add(r.call.Workspace[r.space[a]], r.offset[a]+at*r.kind.Size())
	return dense.View{Ptr: ptr, Stride: stride, Kind: r.kind, OnDevice: r.space[a] == Device}
}

// cacheBytes is about what a rank can expect to stay in the caches.
const cacheBytes = 4 << 20

func (o *copyOp) run(r *Runner) {
	if r.err != nil {
		return
	}
	start, c := time.Now(), &r.copy
	rows, cols := dense.Orient(o.op, o.from.rows, o.from.cols)
	c.Dst, c.Src = r.array(o.to.area, o.to.at, o.to.stride), r.array(o.from.area, o.from.at, o.from.stride)
	c.Rows, c.Cols, c.Op = zip(c.Rows[:0], o.to.rows, rows), zip(c.Cols[:0], o.to.cols, cols), o.op
	c.Alpha = [...]complex128{plain: 1, firstPart: 1, laterPart: 1, alphaBeta: r.call.Alpha, betaOnly: 0}[o.scaling]
	c.Beta = [...]complex128{plain: 0, firstPart: r.call.Beta, laterPart: 1, alphaBeta: r.call.Beta, betaOnly: r.call.Beta}[o.scaling]
	c.Cold = max(o.to.m*o.to.n, r.size[o.to.area])*r.kind.Size() > cacheBytes
	if c.Dst.OnDevice || c.Src.OnDevice {
		r.fail(r.call.Device.Copy(c))
		r.copying = true
	} else {
		r.settle() // the device may still be reading or writing this staging area
		r.pool.Run(c, c.Bytes())
	}
	if o.scaling == firstPart || o.scaling == laterPart {
		r.Stats.Reduce += time.Since(start)
	} else {
		r.Stats.Pack += time.Since(start)
	}
}

// zip appends the runs that pair two lists of indices of equal length.
func zip(runs []dense.Run, dst, src spans) []dense.Run {
	var d, s span
	for len(dst) > 0 || d.len > 0 {
		if d.len == 0 {
			d, dst = dst[0], dst[1:]
		}
		if s.len == 0 {
			s, src = src[0], src[1:]
		}
		n := min(d.len, s.len)
		runs = append(runs, dense.Run{Dst: d.start, Src: s.start, Len: n})
		d, s = span{d.start + n, d.len - n}, span{s.start + n, s.len - n}
	}
	return runs
}

func (o *messageOp) run(r *Runner) {
	var b wire.Buffer
	if o.count > 0 {
		v := r.array(o.area, o.at, 0)
		b = wire.Buffer{Ptr: v.Ptr, Count: o.count, Kind: r.kind, OnDevice: v.OnDevice}
	}
	if o.send {
		r.conn.PostSend(&r.batches[o.batch], o.peer, o.tag, b)
		r.Stats.Sent += int64(b.Bytes())
	} else {
		r.conn.PostRecv(&r.batches[o.batch], o.peer, o.tag, b)
		r.Stats.Received += int64(b.Bytes())
	}
}

func (flushOp) run(r *Runner) { r.conn.Flush() }

func (o *waitOp) run(r *Runner) {
	start := time.Now()
	r.conn.Poll(&r.batches[signalsOut])
	_ = r.conn.Wait(&r.batches[o.batch], o.step) // Run finds the connection broken
	r.Stats.Wait += time.Since(start)
}

func (o *multiplyOp) run(r *Runner) {
	if r.err != nil {
		return
	}
	var v [operands]dense.View
	for x := range o.of {
		g := &o.of[x]
		v[x] = r.array(g.area, g.at, g.stride).Sub(g.rows[0].start, g.cols[0].start, g.m, g.n)
	}
	panel := backend.Panel{First: o.first, Last: o.last}
	panel.Gemm = dense.Gemm{Alpha: r.call.Alpha, Beta: 1, OpA: o.opA, OpB: o.opB, A: v[opA], B: v[opB], C: v[opC]}
	if o.first && o.of[opC].area == cellsOf+opC {
		panel.Beta = r.call.Beta
	} else if o.first {
		panel.Beta = 0
	}
	// A device can work while this thread packs the next panel. The CPU cannot,
	// so there the multiply is left for the join.
	if r.worker.offer(r.call.Backend, &panel); r.call.Offloads && len(r.ops) > minimalOps {
		r.worker.begin()
	}
}

// minimalOps is the length of a schedule that is one multiply and nothing else.
const minimalOps = 3

// pollEvery is how often messages are advanced during a multiply. Over TCP,
// nothing arrives otherwise.
const pollEvery = time.Millisecond

func (joinOp) run(r *Runner) {
	start := time.Now()
	for r.worker.isBusy() && !r.isQuiet() {
		r.worker.begin()
		r.fail(r.worker.await(pollEvery))
	}
	r.fail(r.worker.complete())
	r.Stats.Compute += time.Since(start)
}

// isQuiet advances the messages and reports whether none is left in flight.
func (r *Runner) isQuiet() bool {
	quiet := true
	for b := range r.batches {
		quiet = r.conn.Poll(&r.batches[b]) && quiet
	}
	return quiet
}
