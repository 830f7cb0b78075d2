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

// room returns the bytes that an operand takes in the arena.
func room(onHost bool, kind dense.Kind, rows, cols int) int {
	if !onHost {
		return 0
	}
	return roundUp(pitch(rows)*cols*kind.Size(), alignment)
}

// makeRoom arranges a shape, and grows the arena to hold it.
func (b *Backend) makeRoom(s shape) (arrangement, error) {
	a, isKnown := b.arrangements.Get(s)
	if isKnown && a.bytes() <= b.arena.size {
		return a, nil
	}
	err := b.growArena(func(budget int) (bytes int, fits bool) {
		a, fits = b.arrangeFastest(s, budget)
		return a.bytes(), fits
	})
	if err == nil && a.arithmetic != s.arithmetic {
		err = b.prepare(&a.shape)
		if errors.Is(err, mem.ErrExhausted) {
			return b.fallBack(s, noMemory), nil
		}
	}
	if err != nil {
		return arrangement{}, err
	}
	b.arrangements.Add(s, a)
	return a, nil
}

// growArena makes the arena hold what its last call of fit has asked for. If the
// device has less room than it claimed, because other processes use it too, fit
// gets smaller budgets. The arena shrinks only if they take what it has just freed.
func (b *Backend) growArena(fit func(budget int) (bytes int, fits bool)) error {
	budget := b.config.memoryLimit()
	bytes, fits := fit(budget)
	if bytes > b.arena.size {
		free, err := b.device.FreeBytes()
		if err != nil {
			return err
		}
		share := free / 10 * 9 / max(1, b.config.Sharers) // the last tenth is for cuBLAS
		budget = min(budget, b.arena.size+share)
		bytes, fits = fit(budget)
	}

	former := b.arena.size
	for fits && bytes > b.arena.size {
		err := b.replaceArena(max(bytes, former))
		switch {
		case !errors.Is(err, device.ErrOutOfMemory):
			return err
		case bytes > former:
			budget = max(bytes/2, former)
			bytes, fits = fit(budget)
		default:
			former = 0
		}
	}
	if fits {
		return nil
	}
	err := fmt.Errorf("%w: the smallest tiles need %s, and %s is available",
		device.ErrOutOfMemory, mem.Format(int64(bytes)), mem.Format(int64(budget)))
	if b.arena.size < former {
		return errors.Join(err, b.replaceArena(former))
	}
	return err
}

func (b *Backend) replaceArena(bytes int) error {
	err := b.freeArena()
	if err != nil {
		return err
	}
	ptr, err := b.device.Alloc(bytes)
	if err != nil {
		return err
	}
	b.arena = arena{ptr: ptr, size: bytes}
	return nil
}

func (b *Backend) freeArena() error {
	err := b.settle()
	if b.arena.size > 0 {
		err = errors.Join(err, b.device.Free(b.arena.ptr))
	}
	b.arena = arena{}
	return err
}
