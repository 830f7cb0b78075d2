package pipeline

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/mem"
)

// arena is the back end's device memory. It is kept from tile to tile.
type arena struct {
	ptr  unsafe.Pointer
	size int
}

// array returns a device array of the size of v, at an offset in the arena.
func (a arena) array(offset int, v dense.View) dense.View {
	v.Ptr = unsafe.Add(a.ptr, offset)
	v.Stride = pitch(v.Rows)
	v.OnDevice = true
	return v
}

// makeRoom arranges a shape, and grows the arena to hold it. If the device has less
// room than it claimed, because other processes use it too, the boxes shrink.
func (b *Backend) makeRoom(s shape) (arrangement, error) {
	a, isKnown := b.arrangements.Get(s)
	if isKnown && a.bytes() <= b.arena.size {
		return a, nil
	}

	budget := b.config.memoryLimit()
	a, fits := arrange(s, b.config, budget)
	if a.bytes() > b.arena.size {
		free, err := b.device.FreeBytes()
		if err != nil {
			return arrangement{}, err
		}
		share := free / 10 * 9 / max(1, b.config.Sharers) // the last tenth is for cuBLAS
		budget = min(budget, b.arena.size+share)
		a, fits = arrange(s, b.config, budget)
	}

	for fits && a.bytes() > b.arena.size {
		if err := b.freeArena(); err != nil {
			return arrangement{}, err
		}
		ptr, err := b.device.Alloc(a.bytes())
		switch {
		case err == nil:
			b.arena = arena{ptr: ptr, size: a.bytes()}
		case errors.Is(err, device.ErrOutOfMemory):
			budget = a.bytes() / 2
			a, fits = arrange(s, b.config, budget)
		default:
			return arrangement{}, err
		}
	}
	if !fits {
		return arrangement{}, fmt.Errorf("%w: the smallest tiles need %s, and %s is available",
			device.ErrOutOfMemory, mem.Format(int64(a.bytes())), mem.Format(int64(budget)))
	}
	b.arrangements.Add(s, a)
	return a, nil
}

func (b *Backend) freeArena() error {
	err := b.settle()
	if b.arena.size > 0 {
		err = errors.Join(err, b.device.Free(b.arena.ptr))
	}
	b.arena = arena{}
	return err
}
