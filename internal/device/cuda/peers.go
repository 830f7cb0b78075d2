package cuda

// #include "calls.h"
import "C"

import (
	"cmp"
	"runtime"
	"sync"
	"unsafe"

	"github.com/gocosma/gocosma/internal/device"
)

// CUDA refuses to open a handle in the process that made it, which is where
// goroutine ranks are. They get the address itself.
var (
	exported sync.Map // device.Handle to word
	imported sync.Map // the addresses that CUDA did map
)

func (d *gpuDevice) Export(p unsafe.Pointer) (h device.Handle, err error) {
	err = d.cu.fill(d.in, "cuIpcGetMemHandle", h[:], address(p))
	if err == nil {
		exported.Store(h, address(p))
	}
	return h, err
}

func (d *gpuDevice) Import(h device.Handle) (unsafe.Pointer, error) {
	if own, ok := exported.Load(h); ok {
		return pointer(own.(word)), nil
	}
	const name = "cuIpcOpenMemHandle_v2"
	r := C.cuda_ipc_open(d.in, d.cu.functions[name], unsafe.Pointer(&h))
	if r.status == 0 {
		imported.Store(r.value, nil)
	}
	return pointer(r.value), d.cu.check(name, r.status)
}

func (d *gpuDevice) Unimport(p unsafe.Pointer) error {
	if _, mapped := imported.LoadAndDelete(address(p)); !mapped {
		return nil
	}
	return d.cu.call(d.in, "cuIpcCloseMemHandle", address(p))
}

func (d *gpuDevice) NewRingID() (id device.RingID, err error) {
	nccl, err := libnccl()
	if err == nil {
		err = nccl.fill(d.in, "ncclGetUniqueId", id[:])
	}
	return id, err
}

func (d *gpuDevice) JoinRing(id device.RingID, size, rank int) (device.Ring, error) {
	nccl, err := libnccl()
	if err != nil {
		return nil, err
	}
	const name = "ncclCommInitRank"
	r := C.nccl_init(d.in, nccl.functions[name], C.int(size), unsafe.Pointer(&id), C.int(rank))
	return &ring{device: d, nccl: nccl, comm: r.value}, nccl.check(name, r.status)
}

// ring implements device.Ring.
type ring struct {
	device *gpuDevice
	nccl   *library
	comm   word
}

func (r *ring) Exchange(s device.Stream, messages []device.RingMessage) error {
	stream, err := r.device.stream(s)
	if err != nil {
		return err
	}
	runtime.LockOSThread() // a group belongs to a thread
	defer runtime.UnlockOSThread()
	err = r.nccl.call(r.device.in, "ncclGroupStart")
	for _, m := range messages {
		const ncclInt8 = 0
		name := "ncclRecv"
		if m.Send {
			name = "ncclSend"
		}
		err = cmp.Or(err, r.nccl.call(r.device.in, name, address(m.Ptr), word(m.Bytes), ncclInt8, word(m.Peer), r.comm, stream))
	}
	return cmp.Or(err, r.nccl.call(r.device.in, "ncclGroupEnd"))
}

func (r *ring) Err() error {
	state := r.nccl.raw(noContext, "ncclCommGetAsyncError", outputSecond, r.comm)
	return r.nccl.check("the NCCL communicator", cmp.Or(state.status, C.int(state.value)))
}

func (r *ring) Close() error { return r.nccl.call(r.device.in, "ncclCommDestroy", r.comm) }

func (r *ring) Abort() error { return r.nccl.call(r.device.in, "ncclCommAbort", r.comm) }
