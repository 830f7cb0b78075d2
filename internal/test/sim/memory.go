package sim

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/mem"
)

// A block is an allocation on a GPU.
type block struct {
	region  mem.Region
	ordinal int
}

func (m *Machine) unallocated(ordinal int) int {
	free := m.Memory
	for _, b := range m.blocks {
		if b.ordinal == ordinal {
			free -= b.region.Len()
		}
	}
	return free
}

func (d *gpuDevice) FreeBytes() (int, error) {
	m := d.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	return max(m.unallocated(d.ordinal), m.Claimed), nil
}

// Alloc returns memory that is full of NaN.
func (d *gpuDevice) Alloc(bytes int) (unsafe.Pointer, error) {
	if err := d.injectedFailure("Alloc"); err != nil {
		return nil, err
	}
	m := d.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	if bytes > m.unallocated(d.ordinal) {
		return nil, device.ErrOutOfMemory
	}
	region, err := mem.Private(bytes)
	if err != nil {
		return nil, err
	}
	contents := region.Bytes()
	for i := range contents {
		contents[i] = 0xff
	}
	m.blocks[region.Ptr()] = block{region: region, ordinal: d.ordinal}
	m.count.Allocated += bytes
	m.count.Peak = max(m.count.Peak, m.count.Allocated)
	return region.Ptr(), nil
}

func (d *gpuDevice) Free(p unsafe.Pointer) error {
	m := d.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	b, ok := m.blocks[p]
	if !ok {
		return errors.New("sim: freeing what was not allocated")
	}
	if anyIsWaiting(d.letters) {
		return errors.New("sim: freeing would wait for ever for NCCL")
	}
	delete(m.blocks, p)
	m.count.Allocated -= b.region.Len()
	return b.region.Free()
}

// isWithin reports whether all of v lies in some bytes.
func isWithin(v dense.View, start unsafe.Pointer, bytes int) bool {
	end := uintptr(v.Ptr) + uintptr(v.Span()*v.Kind.Size())
	return uintptr(v.Ptr) >= uintptr(start) && end <= uintptr(start)+uintptr(bytes)
}

func (m *Machine) holds(v dense.View) bool {
	for p, b := range m.blocks {
		if isWithin(v, p, b.region.Len()) {
			return true
		}
	}
	return false
}

func (d *gpuDevice) Holds(p unsafe.Pointer) bool {
	m := d.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.holds(dense.View{Ptr: p, Rows: 1, Cols: 1})
}

func (d *gpuDevice) IsPinned(v dense.View) bool {
	m := d.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.isPinned(v)
}

// isReachable reports whether a device can copy a view by itself.
func (m *Machine) isReachable(v dense.View) bool { return v.OnDevice || m.isPinned(v) }

func (m *Machine) isPinned(v dense.View) bool {
	for p, bytes := range m.pins {
		if isWithin(v, p, bytes) {
			return true
		}
	}
	return false
}

func (d *gpuDevice) Pin(p unsafe.Pointer, bytes int) error {
	if err := d.injectedFailure("Pin"); err != nil {
		return err
	}
	m := d.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pins[p] > 0 {
		return errors.New("sim: already pinned")
	}
	m.pins[p] = bytes
	return nil
}

func (d *gpuDevice) Unpin(p unsafe.Pointer) error {
	m := d.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pins[p] == 0 {
		return errors.New("sim: not pinned")
	}
	delete(m.pins, p)
	return nil
}

// handleOf returns a handle that spells an address.
func handleOf(p unsafe.Pointer) (h device.Handle) {
	binary.LittleEndian.PutUint64(h[:], uint64(uintptr(p)))
	return h
}

func (d *gpuDevice) Export(p unsafe.Pointer) (device.Handle, error) { return handleOf(p), nil }

func (d *gpuDevice) Import(h device.Handle) (unsafe.Pointer, error) {
	m := d.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	for p := range m.blocks {
		if handleOf(p) == h && !m.NoIPC {
			m.count.Imports++
			return p, nil
		}
	}
	return nil, errors.New("sim: the handle cannot be opened")
}

func (d *gpuDevice) Unimport(p unsafe.Pointer) error {
	m := d.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, ok := m.blocks[p]; !ok {
		return errors.New("sim: memory was freed while it was imported")
	}
	m.count.Imports--
	return nil
}
