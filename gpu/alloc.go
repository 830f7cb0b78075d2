package gpu

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/layout"
)

// Alloc returns n zeros in pinned host memory, which the GPU reads and writes
// directly. An ordinary slice is first copied, by all of the process's CPUs.
// Pinning takes longer than such a copy, so it pays for matrices that are used again.
//
// The memory stays pinned until [Free] or [Device.Close].
func Alloc[T layout.Scalar](d *Device, n int) ([]T, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.leave()
	if n < 0 || n > mem.MaxSide {
		return nil, fmt.Errorf("cannot allocate %d elements: want 0 to 2^40", n)
	}
	if n == 0 {
		return nil, nil
	}
	start, err := d.allocate(n * dense.KindOf[T]().Size())
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*T)(start), n), nil
}

// Free unpins a slice that [Alloc] returned. From then on it is an ordinary slice:
// it keeps its values, may still be used, and is collected like any other.
// Freeing it again is an error. Freeing nil does nothing.
func Free[T layout.Scalar](d *Device, data []T) error {
	if data == nil {
		return nil
	}
	if err := d.enter(); err != nil {
		return err
	}
	defer d.leave()
	return d.free(unsafe.Pointer(unsafe.SliceData(data)))
}

// An allocation is whole pages of Go's heap. Memory that was mapped apart from it
// would crash a program that read its result after a deferred Close.
type allocation struct {
	// inPlace keeps the pages alive and at their address, while CUDA knows them.
	inPlace runtime.Pinner
}

// unfreed keeps allocations alive, even those of a Device that the program has
// dropped without closing it.
var unfreed sync.Map // *allocation to nothing

func (d *Device) allocate(bytes int) (unsafe.Pointer, error) {
	pages, err := newPages(bytes)
	if err != nil {
		return nil, err
	}
	start := unsafe.Pointer(&pages[0])
	a := new(allocation)
	a.inPlace.Pin(start)
	if d.pinning {
		if err := d.backend.Device().Pin(start, len(pages)); err != nil {
			a.inPlace.Unpin()
			return nil, fmt.Errorf("cannot pin %s of host memory: %w", mem.Format(int64(bytes)), err)
		}
	}
	unfreed.Store(a, nil)
	d.allocations[start] = a
	return start, nil
}

func (d *Device) free(start unsafe.Pointer) error {
	a, ok := d.allocations[start]
	if !ok {
		return errors.New("the slice is not one that Alloc returned for this device, or it has been freed already")
	}
	delete(d.allocations, start)
	if d.pinning {
		if err := d.backend.Device().Unpin(start); err != nil {
			return fmt.Errorf("cannot unpin host memory: %w", err) // so Go must never reuse it
		}
	}
	a.inPlace.Unpin()
	unfreed.Delete(a)
	return nil
}

// newPages returns enough pages for some bytes. They are shared with no other
// object, since CUDA pins whole pages.
func newPages(bytes int) ([]byte, error) {
	if err := checkRoom(bytes); err != nil {
		return nil, err
	}
	page := os.Getpagesize()
	length := dense.Ceil(bytes, page) * page
	padded := make([]byte, length+page)
	skipped := int(-uintptr(unsafe.Pointer(&padded[0])) % uintptr(page))
	pages := padded[skipped : skipped+length]
	preferHugePages(pages)
	return pages, nil
}

// checkRoom refuses what the host does not have, for which Go would end the program.
func checkRoom(bytes int) error {
	const heapGrowth = 128 << 20 // Go maps address space in large steps
	available := host.AvailableMemory()
	if available != 0 && int64(bytes) > available {
		return fmt.Errorf("%w: cannot allocate %s, as the host has %s", ErrMemory, mem.Format(int64(bytes)), mem.Format(available))
	}
	addresses := host.AddressSpace()
	if addresses != 0 && int64(bytes)+heapGrowth > addresses {
		return fmt.Errorf("%w: cannot allocate %s, as ulimit -v or -d leaves %s", ErrMemory, mem.Format(int64(bytes)), mem.Format(addresses))
	}
	return nil
}
