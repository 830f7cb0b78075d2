// Package run executes schedules. It is the only stage of a call that touches
// the matrices or sends their data.
package run

import (
	"time"
	"unsafe"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/parallel"
	"github.com/gocosma/gocosma/internal/wire"
)

// DeviceCopier does the copies that touch device memory.
type DeviceCopier interface {
	// Copy starts a copy. Copies run in order.
	Copy(*dense.Copy) error
	// IsCopying reports whether any is still under way, and Sync waits for them.
	IsCopying() (bool, error)
	Sync() error
}

// Arguments is what a schedule runs on.
type Arguments struct {
	Alpha, Beta complex128
	// Cells holds the arrays of each operand that the rank can see, by [dist.Distribution.Index].
	Cells     [dist.Names]map[int]dense.View
	Workspace [machine.Spaces]unsafe.Pointer
	Backend   backend.Backend
	Device    DeviceCopier
	// OnOneHost is set if all ranks are on one node.
	OnOneHost bool
}

// Stats says where a run's time went, and counts the bytes of data that it posted.
type Stats struct {
	Pack, Wait, Compute, Reduce time.Duration
	Sent, Received              int64
}

// Add adds the figures of another run.
func (s *Stats) Add(other Stats) {
	s.Pack += other.Pack
	s.Wait += other.Wait
	s.Compute += other.Compute
	s.Reduce += other.Reduce
	s.Sent += other.Sent
	s.Received += other.Received
}

// Runner executes schedules, one at a time. A repeated run allocates nothing.
type Runner struct {
	conn       *wire.Conn
	pool       *parallel.Pool
	background *background
	batches    [schedule.Batches]wire.Batch
	credit     hurryCredit

	// The run in progress.
	schedule *schedule.Schedule
	args     Arguments
	stats    Stats
	err      error // the first failure of the back end or the device

	currentCopy dense.Copy
	clipped     clipped
	currentTerm backend.Term
	isCopying   bool // on the device
}

// NewRunner returns a runner whose copies use the given number of threads.
func NewRunner(conn *wire.Conn, threads int) *Runner {
	return &Runner{conn: conn, pool: parallel.NewPool(threads), background: newBackground(), credit: hurryCredit{left: firstCredit}}
}

// Close ends the runner's goroutines.
func (r *Runner) Close() {
	r.pool.Close()
	r.background.close()
}

// Run executes a schedule. If the back end fails, the rank still sends and
// receives all its messages, so that no other hangs, and then returns the
// error. If the connection breaks, it stops at once.
func (r *Runner) Run(s *schedule.Schedule, args Arguments) (Stats, error) {
	r.schedule = s
	r.args = args
	r.stats = Stats{}
	r.err = nil
	for _, instruction := range s.Instructions {
		if r.conn.Broken() != nil {
			break
		}
		r.execute(instruction)
	}
	r.finishDeviceCopies()
	r.fail(r.background.wait())

	// Let go of the caller's memory.
	r.args = Arguments{}
	r.currentCopy.Dst = dense.View{}
	r.currentCopy.Src = dense.View{}
	r.currentTerm = backend.Term{}

	if err := r.conn.Broken(); err != nil {
		return r.stats, err
	}
	return r.stats, r.err
}

func (r *Runner) execute(instruction schedule.Instruction) {
	if c, isCopy := instruction.(*schedule.Copy); isCopy {
		r.copy(c)
		return
	}
	r.finishDeviceCopies() // all other instructions may depend on them
	switch in := instruction.(type) {
	case *schedule.Send:
		r.send((*schedule.Message)(in))
	case *schedule.Receive:
		r.receive((*schedule.Message)(in))
	case *schedule.Flush:
		r.conn.Flush()
	case *schedule.Wait:
		r.wait(in)
	case *schedule.Multiply:
		r.multiply((*schedule.Term)(in))
	case *schedule.StartMultiply:
		r.startMultiply((*schedule.Term)(in))
	case *schedule.AwaitColumns:
		r.awaitColumns(in.End)
	case *schedule.AwaitMultiply:
		r.awaitMultiply()
	}
}

// fail keeps the first error.
func (r *Runner) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// address returns an array of the schedule in memory, with its stride. Only a cell
// also has its size.
func (r *Runner) address(a schedule.Array) dense.View {
	if a.Area.IsCells() {
		return r.args.Cells[a.Area.Operand][int(a.Cell)]
	}
	kind := r.schedule.Kind
	extent := r.schedule.Extent(a.Area)
	ptr := unsafe.Add(r.args.Workspace[extent.Space], extent.Offset+a.Offset*kind.Size())
	return dense.View{Ptr: ptr, Stride: a.Stride, Kind: kind, OnDevice: extent.Space == machine.Device}
}
