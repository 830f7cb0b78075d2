// Package device is a GPU as the rest of the library sees it: memory, streams,
// events and a few kernels. Package cuda implements [Device] on real hardware,
// and package sim in host memory.
package device

import (
	"fmt"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/mem"
)

// Driver is the CUDA driver, or a stand-in for it. It finds and opens devices.
type Driver interface {
	// Devices lists the devices that this process sees. It creates no context.
	Devices() ([]Info, error)
	// Current returns the device that the program has made current on this thread, if any.
	Current() (ordinal int, ok bool)
	// Open opens a device by its place in that list.
	Open(ordinal int) (Device, error)
}

// Info describes a device.
type Info struct {
	Name, UUID string
	// BusID is its PCI address.
	BusID string
	// Single and Double are the rates of a large GEMM, in flop/s.
	Single, Double float64
	// PlainDouble is that of double precision outside the tensor cores.
	PlainDouble float64
	// Int8 is that of the INT8 tensor cores, or 0 if none are known.
	Int8 float64
	// Memory is the rate at which kernels read and write its memory, in bytes/s.
	Memory float64
	// Bus is the rate of an upload or a download, in bytes/s.
	Bus float64
	// Cores is the number of multiprocessors.
	Cores int
	// Notes says what an open device had to work around, and the cure.
	Notes []string `json:",omitempty"`
}

// Flops returns the rate of a large GEMM of a kind.
func (i Info) Flops(kind dense.Kind) float64 {
	if kind.Real() == dense.Float32 {
		return i.Single
	}
	return i.Double
}

// Stream is a queue of work on a device, and Event a mark in one. Both are
// small numbers, and come into being when first used.
type (
	Stream int
	Event  int
)

// ErrOutOfMemory is wrapped by the error of an allocation that found no room.
var ErrOutOfMemory = fmt.Errorf("%w on the GPU", mem.ErrExhausted)

// Handle lets another process map device memory.
type Handle [64]byte

// Device is an open GPU. The methods that take a Stream only queue their work.
// Goroutines may use it at once, each with its own streams and events.
type Device interface {
	Info() Info
	Close() error

	// PushCurrent makes the device current on this thread, for another library
	// that is to touch its memory. PopCurrent brings back what was current before.
	PushCurrent() error
	PopCurrent() error

	Alloc(bytes int) (unsafe.Pointer, error)
	Free(unsafe.Pointer) error
	FreeBytes() (int, error)
	// Holds reports whether an address lies in this device's memory.
	Holds(unsafe.Pointer) bool

	// Pin makes host memory fit for fast, asynchronous copies.
	Pin(p unsafe.Pointer, bytes int) error
	Unpin(unsafe.Pointer) error
	// IsPinned reports whether a view lies within one pinned range.
	IsPinned(dense.View) bool

	// Copy copies between views of one size, of which at least one is on a device.
	Copy(s Stream, dst, src dense.View) error
	// Add computes a sum on the device.
	Add(s Stream, sum Sum) error
	// Prepare obtains what Gemm and Triangular need on a stream, besides their arrays.
	Prepare(s Stream) error
	Gemm(s Stream, g dense.Gemm) error
	// Triangular takes a result of [dense.Triangular.ForBLAS].
	Triangular(s Stream, t dense.Triangular) error

	ColumnKernels

	// The kernels of each arithmetic that needs more than Gemm.
	PlaneKernels
	ResidueKernels

	// Record marks the work queued in s so far, and Await makes s wait for what
	// the event marks at the time of the call.
	Record(e Event, s Stream) error
	Await(s Stream, e Event) error
	// Sync and SyncEvent block, and IsDone does not.
	Sync(s Stream) error
	SyncEvent(e Event) error
	IsDone(e Event) (bool, error)

	// Export, Import and Unimport share an allocation between processes.
	Export(unsafe.Pointer) (Handle, error)
	Import(Handle) (unsafe.Pointer, error)
	Unimport(unsafe.Pointer) error

	// NewRingID begins a Ring, which all its members then join with that id.
	// It fails if there is no NCCL.
	NewRingID() (RingID, error)
	JoinRing(id RingID, size, rank int) (Ring, error)
}

// RingID names a Ring.
type RingID [128]byte

// Ring is an NCCL communicator.
type Ring interface {
	// Exchange queues messages as one group. Those between two members match in order.
	Exchange(s Stream, messages []RingMessage) error
	// Err reports a failure of the network.
	Err() error
	// Close waits for the messages in flight, and Abort cancels them.
	Close() error
	Abort() error
}

// RingMessage is a send or a receive of device memory.
type RingMessage struct {
	Send        bool
	Peer, Bytes int
	Ptr         unsafe.Pointer
}

// The streams of a device. The pipeline and the transport share it, so they are
// numbered here.
const (
	Uploads Stream = iota
	Downloads
	Copies     // the engine's packing
	Departures // the transport's copies of what it sends
	Arrivals   // and of what it receives
	RingStream
	// FirstCompute and those after it multiply.
	FirstCompute
)

// NCCL's carrier has the first events of a device, the transport's copies the next,
// the engine's packing one, and the pipeline the rest.
const (
	FirstCopyEvent     Event = 8
	PackingEvent             = FirstCopyEvent + 16
	FirstPipelineEvent       = PackingEvent + 1
)
