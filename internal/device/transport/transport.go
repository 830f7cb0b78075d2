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

	link   wire.Link
	device device.Device
	device.FirstError
	routes []route // by peer
	ipc    *ipc
	stager *stager
	ring   *ring
	// isAware is set if MPI is given addresses on this rank's device.
	isAware   bool
	isCurrent bool // between Begin and End

	active, spare []*transfer
	open          []int // by request: the transfers that are not complete
	unused        []wire.Request
}

// A route is one way of moving device memory.
type route interface {
	// limit returns the most bytes in one transfer.
	limit() int
	// advance takes a transfer as far as it can go without waiting, and reports
	// whether it is complete. Transfers are advanced in the order posted.
	advance(*transfer) (bool, error)
}

// A transfer is a message, or a piece of one, on its way.
type transfer struct {
	wire.Buffer
	send      bool
	peer, tag int
	request   wire.Request

	stage   int // how far its route has taken it
	slot    int
	pending []wire.Request // of the link
}

// replyTag is added to a message's tag for what goes back to its sender.
const replyTag = 1 << 14

// Send implements wire.Poster.
func (t *Transport) Send(peer, tag int, b wire.Buffer) (wire.Request, error) {
	return t.post(true, peer, tag, b), nil
}

// Recv implements wire.Poster.
func (t *Transport) Recv(peer, tag int, b wire.Buffer) (wire.Request, error) {
	return t.post(false, peer, tag, b), nil
}

func (t *Transport) post(send bool, peer, tag int, b wire.Buffer) wire.Request {
	if len(t.unused) == 0 {
		t.unused, t.open = append(t.unused, wire.Request(len(t.open))), append(t.open, 0)
	}
	request := pop(&t.unused)
	most := t.routes[peer].limit() / b.Kind.Size()
	for from := 0; from < b.Count; from += most {
		if len(t.spare) == 0 {
			t.spare = append(t.spare, new(transfer))
		}
		x := pop(&t.spare)
		*x = transfer{Buffer: b.Slice(from, min(most, b.Count-from)), send: send, peer: peer, tag: tag, request: request, pending: x.pending[:0]}
		t.active = append(t.active, x)
		t.open[request]++
	}
	return request
}

func pop[V any](stack *[]V) V {
	top := (*stack)[len(*stack)-1]
	*stack = (*stack)[:len(*stack)-1]
	return top
}

// Flush implements wire.DevicePoster.
func (t *Transport) Flush() error {
	if err := t.Progress(); err != nil || t.ring == nil {
		return err
	}
	return t.ring.flush()
}

// Progress implements wire.DevicePoster.
func (t *Transport) Progress() error {
	var failure device.FirstError
	t.active = slices.DeleteFunc(t.active, func(x *transfer) bool {
		done, err := t.routes[x.peer].advance(x)
		if failure.Note(err); done {
			t.open[x.request]--
			t.spare = append(t.spare, x)
		}
		return done
	})
	return failure.Err()
}

// Test implements wire.Poster.
func (t *Transport) Test(r wire.Request) (bool, error) {
	if t.open[r] > 0 {
		return false, nil
	}
	t.unused = append(t.unused, r)
	return true, nil
}

// Err returns the first failure of the device since the last call.
func (t *Transport) Err() error { return t.Take() }

// Begin comes before a call's first message, and End after its last.
// In between, a GPU-aware MPI finds the device current, as UCX requires.
func (t *Transport) Begin() {
	if t.isAware {
		runtime.LockOSThread()
		err := t.device.PushCurrent()
		t.Note(err)
		t.isCurrent = err == nil
	}
}

// End leaves the thread as Begin found it.
func (t *Transport) End() {
	if t.isCurrent {
		t.Note(t.device.PopCurrent())
		t.isCurrent = false
	}
	if t.isAware {
		runtime.UnlockOSThread()
	}
}

// Abort cancels NCCL's messages, once the connection is broken. They would
// otherwise hold up the device for ever, and with it every call that frees its memory.
func (t *Transport) Abort() error {
	r := t.ring
	if r == nil {
		return nil
	}
	t.ring = nil
	return r.Abort()
}

// Close releases the transport. All ranks close theirs before any frees its workspace.
func (t *Transport) Close() (err error) {
	if t.ipc != nil {
		err = t.ipc.close()
	}
	if t.stager != nil {
		err = errors.Join(err, t.stager.memory.Release(t.device))
	}
	if t.ring != nil {
		err = errors.Join(err, t.ring.Close())
	}
	return err
}

// start posts a message on the link, for a transfer to await.
func (t *Transport) start(x *transfer, send bool, tag int, b wire.Buffer) error {
	post := wire.Poster.Recv
	if send {
		post = wire.Poster.Send
	}
	request, err := post(t.link, x.peer, tag, b)
	x.pending = append(x.pending, request)
	return err
}

// isWaiting reports whether any of a transfer's messages on the link is incomplete.
func (t *Transport) isWaiting(x *transfer) (bool, error) {
	for len(x.pending) > 0 {
		if done, err := t.link.Test(x.pending[len(x.pending)-1]); !done {
			return true, err
		}
		pop(&x.pending)
	}
	return false, nil
}

// copyNow copies a transfer's elements between two addresses.
func (t *Transport) copyNow(x *transfer, dst unsafe.Pointer, dstOnDevice bool, src unsafe.Pointer, srcOnDevice bool) {
	to := dense.View{Ptr: dst, Rows: x.Count, Cols: 1, Stride: x.Count, Kind: x.Kind, OnDevice: dstOnDevice}
	from := to
	from.Ptr, from.OnDevice = src, srcOnDevice
	t.Note(t.device.Copy(device.Transfers, to, from))
	t.Note(t.device.Sync(device.Transfers))
}

// aware hands device addresses to an MPI that understands them.
type aware struct{ *Transport }

func (aware) limit() int { return wire.MaxMessage }

func (a aware) advance(x *transfer) (bool, error) {
	if x.stage == 0 {
		x.stage++
		return false, a.start(x, x.send, x.tag, x.Buffer)
	}
	waiting, err := a.isWaiting(x)
	return !waiting, err
}
