package cuda

// #include "calls.h"
import "C"

import (
	"cmp"
	"errors"
	"math"
	"sync"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// gpuDevice implements device.Device.
type gpuDevice struct {
	cu, blas *library // the driver and cuBLAS
	ordinal  int
	id       word    // the driver's handle of the device
	in       C.scope // its primary context, which every call enters
	info     device.Info
	lent     bool // another library has worked in the context

	mu   sync.Mutex
	made map[resource]word
}

// A resource is an object of CUDA's that is made when first used.
type resource struct {
	class  class
	number int
	kernel kernel // of a function; a module has only its file
}

type class uint8

const (
	handles class = iota // of cuBLAS, one for each stream, so that results repeat
	modules
	functions // which go with their modules
	events
	streams
)

// obtain returns a resource, which create makes if it is new.
func (d *gpuDevice) obtain(r resource, create func() (word, error)) (word, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if w, ok := d.made[r]; ok {
		return w, nil
	}
	w, err := create()
	if err == nil {
		d.made[r] = w
	}
	return w, err
}

// stream returns a stream that waits for the legacy default stream, so that a
// program's own earlier work there is complete before ours reads its results.
func (d *gpuDevice) stream(s device.Stream) (word, error) {
	return d.obtain(resource{class: streams, number: int(s)}, func() (word, error) { return d.cu.get(d.in, "cuStreamCreate", 0) })
}

func (d *gpuDevice) event(e device.Event) (word, error) {
	const disableTiming = 2
	return d.obtain(resource{class: events, number: int(e)}, func() (word, error) { return d.cu.get(d.in, "cuEventCreate", disableTiming) })
}

func (d *gpuDevice) Info() device.Info { return d.info }

func (d *gpuDevice) Close() (err error) {
	for _, c := range []class{handles, modules, events, streams} {
		err = cmp.Or(err, d.destroy(c))
	}
	if d.lent {
		return err // MPI has streams and buffers in the context until it is finalised
	}
	return errors.Join(err, d.cu.call(noContext, "cuDevicePrimaryCtxRelease_v2", d.id))
}

var destructors = [...]string{handles: "cublasDestroy_v2", modules: "cuModuleUnload", events: "cuEventDestroy_v2", streams: "cuStreamDestroy_v2"}

// destroy releases the resources of a class.
func (d *gpuDevice) destroy(c class) (err error) {
	owner := d.cu
	if c == handles {
		owner = d.blas
	}
	for r, w := range d.made {
		if r.class == c {
			err = cmp.Or(err, owner.call(d.in, destructors[c], w))
			delete(d.made, r)
		}
	}
	return err
}

func (d *gpuDevice) PushCurrent() error {
	d.lent = true
	return d.cu.call(noContext, "cuCtxPushCurrent_v2", d.in.context)
}

func (d *gpuDevice) PopCurrent() error {
	_, err := d.cu.get(noContext, "cuCtxPopCurrent_v2")
	return err
}

func (d *gpuDevice) Alloc(bytes int) (unsafe.Pointer, error) {
	p, err := d.cu.get(d.in, "cuMemAlloc_v2", word(bytes))
	return pointer(p), err
}

func (d *gpuDevice) Free(p unsafe.Pointer) error { return d.cu.call(d.in, "cuMemFree_v2", address(p)) }

func (d *gpuDevice) FreeBytes() (int, error) {
	var free word
	err := withMemory(make([]byte, 8), func(total word) (err error) {
		free, err = d.cu.get(d.in, "cuMemGetInfo_v2", total)
		return err
	})
	const forKernels = 64 << 20 // which cuBLAS loads as it first needs them
	return max(0, int(free)-forKernels), err
}

// Attributes of an address, and the values of the first.
const (
	memoryType    = 2
	devicePointer = 3
	deviceOrdinal = 9
	rangeStart    = 11
	rangeSize     = 12

	hostMemory   = 1
	deviceMemory = 2
)

// attribute returns what CUDA knows of an address, or all ones if nothing.
func (d *gpuDevice) attribute(p unsafe.Pointer, which word) word {
	r := d.cu.raw(d.in, "cuPointerGetAttribute", outputFirst, 0, which, address(p))
	if r.status != 0 {
		return ^word(0)
	}
	return r.value
}

func (d *gpuDevice) Holds(p unsafe.Pointer) bool {
	return d.attribute(p, memoryType) == deviceMemory && d.attribute(p, deviceOrdinal) == word(d.ordinal)
}

func (d *gpuDevice) IsPinned(v dense.View) bool {
	if d.attribute(v.Ptr, memoryType) != hostMemory {
		return false
	}
	endOfView := address(v.Ptr) + word(v.Span()*v.Kind.Size())
	endOfRange := d.attribute(v.Ptr, rangeStart) + d.attribute(v.Ptr, rangeSize)
	return endOfView <= endOfRange
}

func (d *gpuDevice) Pin(p unsafe.Pointer, bytes int) error {
	const portable = 1
	return d.cu.call(d.in, "cuMemHostRegister_v2", address(p), word(bytes), portable)
}

func (d *gpuDevice) Unpin(p unsafe.Pointer) error {
	return d.cu.call(d.in, "cuMemHostUnregister", address(p))
}

func flag(b bool) C.int {
	if b {
		return 1
	}
	return 0
}

func (d *gpuDevice) Copy(s device.Stream, dst, src dense.View) error {
	stream, err := d.stream(s)
	if err != nil {
		return err
	}
	size := src.Kind.Size()
	switch {
	case src.Cols == 1 || src.Stride == src.Rows && dst.Stride == src.Rows: // no gaps
		return d.cu.call(d.in, "cuMemcpyAsync", address(dst.Ptr), address(src.Ptr), word(src.Bytes()), stream)
	case max(src.Stride, dst.Stride)*size > math.MaxInt32: // past the largest pitch
		for j := 0; j < src.Cols && err == nil; j++ {
			err = d.Copy(s, dst.Sub(0, j, src.Rows, 1), src.Sub(0, j, src.Rows, 1))
		}
		return err
	}
	const name = "cuMemcpy2DAsync_v2"
	return d.cu.check(name, C.cuda_copy_2d(d.in, d.cu.functions[name],
		address(dst.Ptr), C.size_t(dst.Stride*size), flag(dst.OnDevice),
		address(src.Ptr), C.size_t(src.Stride*size), flag(src.OnDevice), C.size_t(src.Rows*size), C.size_t(src.Cols), stream))
}

func (d *gpuDevice) streamAndEvent(s device.Stream, e device.Event) (stream, event word, err error) {
	stream, err = d.stream(s)
	if err != nil {
		return 0, 0, err
	}
	event, err = d.event(e)
	return stream, event, err
}

func (d *gpuDevice) Record(e device.Event, s device.Stream) error {
	stream, event, err := d.streamAndEvent(s, e)
	if err != nil {
		return err
	}
	return d.cu.call(d.in, "cuEventRecord", event, stream)
}

func (d *gpuDevice) Await(s device.Stream, e device.Event) error {
	stream, event, err := d.streamAndEvent(s, e)
	if err != nil {
		return err
	}
	return d.cu.call(d.in, "cuStreamWaitEvent", stream, event, 0)
}

func (d *gpuDevice) Sync(s device.Stream) error {
	stream, err := d.stream(s)
	if err != nil {
		return err
	}
	return d.cu.call(d.in, "cuStreamSynchronize", stream)
}

func (d *gpuDevice) SyncEvent(e device.Event) error {
	event, err := d.event(e)
	if err != nil {
		return err
	}
	return d.cu.call(d.in, "cuEventSynchronize", event)
}

func (d *gpuDevice) IsDone(e device.Event) (bool, error) {
	event, err := d.event(e)
	if err != nil {
		return false, err
	}
	status := d.cu.raw(d.in, "cuEventQuery", noOutput, event).status
	if status == notReady {
		return false, nil
	}
	return status == 0, d.cu.check("cuEventQuery", status)
}
