package resource

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/mem"
)

// Allocator hands out the library's own memory, for matrices and for buffers.
type Allocator struct {
	rank     *Rank
	backends *Backends
}

// NewAllocator returns a rank's allocator.
func NewAllocator(rank *Rank, backends *Backends) *Allocator {
	return &Allocator{rank: rank, backends: backends}
}

// Allocation is memory in one space. The zero Allocation is empty.
type Allocation struct {
	Ptr  unsafe.Pointer
	Size int

	region   mem.Region // unless it is on the device
	onDevice bool
	pinTried bool
	isPinned bool
}

// ErrSharingStopped means that the ranks have just turned to messages, so that
// whatever was planned for shared memory must be planned again.
var ErrSharingStopped = errors.New("shared memory is not usable")

// AllocateActivity names the agreements about memory.
const AllocateActivity = "allocating memory"

// Allocate is collective. In the shared space, the ranks of a node give one size
// and get one region. Its pages lie near the ranks whose reads include them.
func (a *Allocator) Allocate(space machine.Space, size int, reads func() []mem.Span) (Allocation, error) {
	var got Allocation
	var err error
	switch space {
	case machine.Private:
		got.region, err = mem.Private(size)
		if err == nil {
			err = checkHeadroom(size)
		}
		got.Ptr = got.region.Ptr()
	case machine.Shared:
		got.region, err = a.share(size, reads)
		if err != nil && a.rank.Conn.Broken() == nil {
			a.stopSharing(err)
			return Allocation{}, ErrSharingStopped
		}
		got.Ptr = got.region.Ptr()
	case machine.Device:
		got, err = a.onGPU(size)
	}
	got.Size = size
	if err := a.rank.Conn.Check(AllocateActivity, err); err != nil {
		return Allocation{}, errors.Join(err, a.Free(&got))
	}
	return got, nil
}

func (a *Allocator) onGPU(size int) (Allocation, error) {
	if size == 0 {
		return Allocation{}, nil
	}
	gpu, err := a.backends.OpenGPU()
	if err != nil {
		return Allocation{}, err
	}
	ptr, err := gpu.Alloc(size)
	if err != nil {
		return Allocation{}, fmt.Errorf("cannot allocate %s on the GPU: %w", mem.Format(int64(size)), err)
	}
	return Allocation{Ptr: ptr, onDevice: true}, nil
}

// Pin makes host memory fast for this rank's open GPU, once. Memory that cannot be
// pinned still works, through the back end's bounce buffers.
func (a *Allocator) Pin(memory *Allocation) {
	if memory.pinTried || memory.region.Len() == 0 || !a.rank.Settings.GPU.Pinning {
		return
	}
	memory.pinTried = true
	gpu := a.backends.gpu.Device()
	err := gpu.Pin(memory.Ptr, memory.Size)
	memory.isPinned = err == nil
	// Another goroutine rank may have pinned a shared region already.
	if err != nil && !gpu.IsPinned(dense.View{Ptr: memory.Ptr, Rows: memory.Size, Cols: 1}) {
		a.rank.Log.Warn("cannot pin host memory, so transfers are slower", "bytes", memory.Size, "cause", err)
	}
}

// Free releases an allocation and leaves it empty.
func (a *Allocator) Free(memory *Allocation) (err error) {
	if memory.onDevice {
		err = a.backends.gpu.Device().Free(memory.Ptr)
	} else if memory.isPinned {
		err = a.backends.gpu.Device().Unpin(memory.Ptr)
	}
	err = errors.Join(err, memory.region.Free())
	*memory = Allocation{}
	return err
}

// RuntimeHeadroom is the address space that Go may need at any time, since its
// heap grows in large steps. Without it, it ends the process.
const RuntimeHeadroom = 128 << 20

// checkHeadroom refuses an allocation that has just taken that.
func checkHeadroom(size int) error {
	const negligible = 1 << 20
	if size < negligible {
		return nil
	}
	left := host.AddressSpace()
	if left == 0 || left >= RuntimeHeadroom {
		return nil
	}
	return fmt.Errorf("%w: allocating %s would leave only %s under ulimit -v or -d: raise the limit",
		mem.ErrExhausted, mem.Format(int64(size)), mem.Format(left))
}
