package wire

import (
	"time"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
)

// Buffer is Count adjacent elements. Its memory is not the Go collector's, and
// stays valid until the message completes.
type Buffer struct {
	Ptr      unsafe.Pointer
	Count    int
	Kind     dense.Kind
	OnDevice bool
}

// Bytes returns the size of b.
func (b Buffer) Bytes() int { return b.Count * b.Kind.Size() }

// Slice returns count elements of b, from the given one.
func (b Buffer) Slice(from, count int) Buffer {
	b.Count = count
	if count > 0 {
		b.Ptr = unsafe.Add(b.Ptr, from*b.Kind.Size())
	}
	return b
}

// Request is a posted message, in the numbering of its Poster.
type Request int

// Poster starts messages without blocking. Messages from one rank to another
// with one tag are matched in the order posted. A send may stay incomplete
// until its receive is posted. Tags are below 32768, buffers are empty or hold
// up to MaxMessage bytes, and both ends give the same count and kind.
//
// In steady state no method allocates.
type Poster interface {
	Send(peer, tag int, b Buffer) (Request, error)
	Recv(peer, tag int, b Buffer) (Request, error)
	// Test advances all messages and reports whether r is complete. A request
	// that was reported complete is not tested again.
	Test(r Request) (bool, error)
}

// MaxMessage is the most bytes that a Poster is given at once.
const MaxMessage = 1 << 30

// Link is one rank's end of a private channel among ranks. One goroutine at a
// time uses it.
type Link interface {
	Poster
	Rank() int
	Size() int
	// Probe returns a rank whose message with the tag awaits its receive, or -1.
	Probe(tag int) (peer int, err error)
	// Idle gives the CPU to others. A link that must be polled returns after about
	// nap, and with nap = 0 only yields. Any other may sleep for up to longest,
	// until Test or the last Probe would give another answer, or its [Watch] wakes it.
	Idle(nap, longest time.Duration)
	// Info describes the transport.
	Info() Info
	// Close releases the link without waiting for other ranks. Messages that are
	// still in flight are abandoned. Their buffers are then never freed, unless the
	// link is InProcess.
	Close() error
}

// Info describes a transport.
type Info struct {
	// Name is one line for reports, such as "Open MPI 4.1.4". Ranks whose names
	// differ cannot work together.
	Name string
	// InProcess promises that all ranks are goroutines of this process, which may
	// hand each other Go values and pointers. It also promises that after Close no
	// rank touches this one's buffers of matrix data: those whose Kind is not Byte.
	InProcess bool
	// DeviceAware is set when buffers may lie in CUDA device memory.
	DeviceAware bool
	// DeviceUnaware says why DeviceAware is not set, with the cure. It is empty
	// if the transport simply has no such support.
	DeviceUnaware string
	// HostRanks counts all of the job's ranks on this host, not only the link's,
	// and HostRank is this process's number among them, from 0. Both are as the
	// launcher says, and 0 if it does not.
	HostRank, HostRanks int
}

// DevicePoster carries the messages whose buffers are on a device.
type DevicePoster interface {
	Poster
	// Flush starts the messages posted since the last Flush, as one group.
	Flush() error
	// Progress advances all messages.
	Progress() error
	// IsBusy reports whether the device is copying for a message. No link tells when
	// that ends, so whoever waits should call Progress again at once.
	IsBusy() bool
}
