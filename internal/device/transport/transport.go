// Package transport moves device memory between the GPUs of ranks: by CUDA IPC,
// NCCL, a GPU-aware MPI or staging through the host.
package transport

import (
	"errors"
	"runtime"
	"slices"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/wire"
)

// Transport is a wire.DevicePoster for the buffers of one device workspace.
//
// A failing CUDA call does not stop a message, or its peer would wait for ever:
// the error is kept for Err. Only the link's errors are returned.
type Transport struct {
	// Name says which paths are in use.
	Name string

	link    wire.Link
	device  device.Device // nil on a rank that has no device workspace
	failure device.FirstError
	nodes   []int // by rank
	// near reaches the peers on this node, and far the others.
	near, far carrier
	copies    [2]copyQueue // by direction
	holders   []holder

	isAware   bool // MPI is given addresses on this rank's device
	isCurrent bool // Begin has made the device current

	active         []*transfer // in the order posted
	spareTransfers []*transfer
	incomplete     []int // by request: how many of its transfers are
	spareRequests  []wire.Request
}

// A carrier is one way of moving device memory.
type carrier interface {
	// limit returns the most bytes in one transfer.
	limit() int
	// advance takes a transfer as far as it can go without waiting, and reports
	// whether it is complete. Transfers are advanced in the order posted.
	advance(*transfer) (bool, error)
}

// A holder is a carrier that has queued work or resources of its own. The function
// that opens one adds it to the transport's holders, as soon as it has any.
type holder interface {
	// flush starts the transfers that it has been gathering.
	flush() error
	// abort cancels its transfers, which will never complete. It is also called, with
	// none in flight, if a later path fails to open; an earlier one then stays in use.
	abort() error
	// close releases what it holds.
	close() error
}

// assign gives a carrier the peers that it reaches, and that have none yet.
func (t *Transport) assign(r carrier, nodeOnly bool) {
	if t.near == nil {
		t.near = r
	}
	if !nodeOnly {
		t.far = r
	}
}

func (t *Transport) isNear(peer int) bool { return t.nodes[peer] == t.nodes[t.link.Rank()] }

func (t *Transport) carrierTo(peer int) carrier {
	if t.isNear(peer) {
		return t.near
	}
	return t.far
}

// eachHolder calls a method of all holders.
func (t *Transport) eachHolder(method func(holder) error) (err error) {
	for _, h := range t.holders {
		err = errors.Join(err, method(h))
	}
	return err
}

type direction uint8

const (
	receiving direction = iota
	sending
)

// A transfer is a message, or a piece of one, on its way.
type transfer struct {
	buffer    wire.Buffer
	direction direction
	peer, tag int
	request   wire.Request
	carrier   carrier

	// These belong to its carrier.
	stage   stage
	ticket  int            // its number in its lane, or that of its NCCL group
	slot    int            // of the staging buffer, or of the IPC notes
	copy    int            // its number in its copyQueue
	pending []wire.Request // its messages on the link
}

// A stage is how far a transfer has come. Each carrier names those after the first.
type stage uint8

const posted stage = 0

// replyTag is added to a message's tag for what goes back to its sender.
const replyTag = 1 << 14

// Send implements wire.Poster.
func (t *Transport) Send(peer, tag int, b wire.Buffer) (wire.Request, error) {
	return t.post(sending, peer, tag, b), nil
}

// Recv implements wire.Poster.
func (t *Transport) Recv(peer, tag int, b wire.Buffer) (wire.Request, error) {
	return t.post(receiving, peer, tag, b), nil
}

// post cuts a message into transfers that its carrier can carry.
func (t *Transport) post(way direction, peer, tag int, b wire.Buffer) wire.Request {
	request := t.newRequest()
	via := t.carrierTo(peer)
	most := via.limit() / b.Kind.Size()
	for from := 0; from < b.Count; from += most {
		if len(t.spareTransfers) == 0 {
			t.spareTransfers = append(t.spareTransfers, new(transfer))
		}
		x := pop(&t.spareTransfers)
		*x = transfer{
			buffer:    b.Slice(from, min(most, b.Count-from)),
			direction: way,
			peer:      peer,
			tag:       tag,
			request:   request,
			carrier:   via,
			pending:   x.pending[:0],
		}
		t.active = append(t.active, x)
		t.incomplete[request]++
	}
	return request
}

func (t *Transport) newRequest() wire.Request {
	if len(t.spareRequests) > 0 {
		return pop(&t.spareRequests)
	}
	t.incomplete = append(t.incomplete, 0)
	return wire.Request(len(t.incomplete) - 1)
}

func pop[V any](stack *[]V) V {
	top := (*stack)[len(*stack)-1]
	*stack = (*stack)[:len(*stack)-1]
	return top
}

// Flush implements wire.DevicePoster.
func (t *Transport) Flush() error {
	if err := t.Progress(); err != nil {
		return err
	}
	return t.eachHolder(holder.flush)
}

// Progress implements wire.DevicePoster.
func (t *Transport) Progress() error {
	t.pollCopies()
	var failure device.FirstError
	t.active = slices.DeleteFunc(t.active, func(x *transfer) bool {
		done, err := x.carrier.advance(x)
		failure.Note(err)
		if done {
			t.incomplete[x.request]--
			t.spareTransfers = append(t.spareTransfers, x)
		}
		return done
	})
	return failure.Err()
}

// Test implements wire.Poster.
func (t *Transport) Test(r wire.Request) (bool, error) {
	if t.incomplete[r] > 0 {
		return false, nil
	}
	t.spareRequests = append(t.spareRequests, r)
	return true, nil
}

// Err returns the first failure of the device since the last call.
func (t *Transport) Err() error { return t.failure.Take() }

// Begin comes before a call's first message, and End after its last.
// In between, a GPU-aware MPI finds the device current, as UCX requires.
func (t *Transport) Begin() {
	if t.isAware {
		runtime.LockOSThread()
		err := t.device.PushCurrent()
		t.failure.Note(err)
		t.isCurrent = err == nil
	}
}

// End leaves the thread as Begin found it.
func (t *Transport) End() {
	if t.isCurrent {
		t.failure.Note(t.device.PopCurrent())
		t.isCurrent = false
	}
	if t.isAware {
		runtime.UnlockOSThread()
	}
}

// Abort cancels NCCL's messages, once the connection is broken. They would
// otherwise hold up the device for ever, and with it every call that frees its memory.
func (t *Transport) Abort() error { return t.eachHolder(holder.abort) }

// Close releases the transport. All ranks close theirs before any frees its workspace.
func (t *Transport) Close() error { return t.eachHolder(holder.close) }

// start posts a transfer's data, or what stands for it, on the link.
func (t *Transport) start(x *transfer, b wire.Buffer) error {
	return t.postOnLink(x, x.direction, x.tag, b)
}

// startReply posts the empty message that goes from a transfer's receiver to its sender.
func (t *Transport) startReply(x *transfer) error {
	if x.direction == sending {
		return t.postOnLink(x, receiving, x.tag+replyTag, wire.Buffer{})
	}
	return t.postOnLink(x, sending, x.tag+replyTag, wire.Buffer{})
}

func (t *Transport) postOnLink(x *transfer, way direction, tag int, b wire.Buffer) error {
	post := wire.Poster.Recv
	if way == sending {
		post = wire.Poster.Send
	}
	request, err := post(t.link, x.peer, tag, b)
	x.pending = append(x.pending, request)
	return err
}

// isWaiting reports whether any of a transfer's messages on the link is incomplete.
func (t *Transport) isWaiting(x *transfer) (bool, error) {
	for len(x.pending) > 0 {
		done, err := t.link.Test(x.pending[len(x.pending)-1])
		if !done {
			return true, err
		}
		pop(&x.pending)
	}
	return false, nil
}

// onDevice returns an array of the transfer's size at an address on a device.
func (x *transfer) onDevice(p unsafe.Pointer) dense.View {
	v := x.onHost(p)
	v.OnDevice = true
	return v
}

// onHost returns an array of the transfer's size at an address on the host.
func (x *transfer) onHost(p unsafe.Pointer) dense.View {
	return dense.View{Ptr: p, Rows: x.buffer.Count, Cols: 1, Stride: x.buffer.Count, Kind: x.buffer.Kind}
}
