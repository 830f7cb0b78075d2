// Package sim simulates GPUs in host memory, for tests. It runs queued work late
// and in any order that streams and events allow, so that a missing wait gives a
// wrong result, and it refuses addresses that real hardware would fault on.
package sim

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/mem"
)

// Machine is a device.Driver that all the ranks of a test share.
type Machine struct {
	GPUs int
	// Memory is the bytes of each GPU, and Claimed, if not zero, what it says is free.
	Memory, Claimed int
	// Flops and Bus are its rates. By default they are low, so that small
	// products get the pipelines of large ones.
	Flops, Bus    float64
	Seed          uint64
	NoIPC, NoNCCL bool
	// Fail, if not nil, is asked before each call that queues work, before Alloc,
	// Pin and Prepare, and for the state of a ring, as "Ring".
	Fail func(ordinal int, call string) error

	mu     sync.Mutex
	random *rand.Rand
	blocks map[unsafe.Pointer]block
	pins   map[unsafe.Pointer]int
	queues []*queue
	rings  int
	mail   map[route][]*letter
	count  Counts
	pushed map[int]int // by ordinal: the threads on which it is current
}

// Counts says what a machine has done, and what it holds.
type Counts struct {
	Opened                  map[int]int // by ordinal
	Open, Pinned            int         // devices and ranges
	Allocated, Peak         int         // bytes
	Uploaded, Downloaded    int         // bytes
	PageableCopies, Imports int
}

type block struct {
	region  mem.Region
	ordinal int
}

// Counts returns the machine's counters.
func (m *Machine) Counts() Counts {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.count.Pinned = len(m.pins)
	return m.count
}

// Devices implements device.Driver.
func (m *Machine) Devices() ([]device.Info, error) {
	if m.GPUs == 0 {
		return nil, errors.New("the simulated machine has no GPU")
	}
	infos, flops := make([]device.Info, m.GPUs), cmp.Or(m.Flops, 1e9)
	for i := range infos {
		infos[i] = device.Info{Name: "simulated GPU", UUID: fmt.Sprint("sim-", i), Single: flops, Double: flops, Bus: cmp.Or(m.Bus, 3e7)}
	}
	return infos, nil
}

// Current implements device.Driver. No program makes a simulated GPU current.
func (m *Machine) Current() (int, bool) { return 0, false }

// IsCurrent reports whether PushCurrent is in effect for a GPU.
func (m *Machine) IsCurrent(ordinal int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.pushed[ordinal] > 0
}

// Open implements device.Driver.
func (m *Machine) Open(ordinal int) (device.Device, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.random == nil {
		m.pushed = map[int]int{}
		m.random, m.count.Opened = rand.New(rand.NewPCG(m.Seed, 0)), map[int]int{}
		m.blocks, m.pins, m.mail = map[unsafe.Pointer]block{}, map[unsafe.Pointer]int{}, map[route][]*letter{}
	}
	m.count.Opened[ordinal]++
	m.count.Open++
	return &gpuDevice{Machine: m, ordinal: ordinal, streams: map[device.Stream]*queue{}, events: map[device.Event]mark{}}, nil
}

// device implements device.Device.
type gpuDevice struct {
	*Machine
	ordinal int
	streams map[device.Stream]*queue
	events  map[device.Event]mark
	letters []*letter // all that its rings have been given
}

func (d *gpuDevice) ask(call string) error {
	if d.Fail == nil {
		return nil
	}
	return d.Fail(d.ordinal, call)
}

func (d *gpuDevice) PushCurrent() error { return d.addPushed(1) }
func (d *gpuDevice) PopCurrent() error  { return d.addPushed(-1) }

func (d *gpuDevice) addPushed(change int) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pushed[d.ordinal] += change
	return nil
}

// locked calls f with the machine to itself.
func (d *gpuDevice) locked(f func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return f()
}

func (d *gpuDevice) Info() device.Info {
	infos, _ := d.Devices()
	return infos[d.ordinal]
}

func (d *gpuDevice) Close() error { return d.locked(func() error { d.count.Open--; return nil }) }

func (d *gpuDevice) free() int {
	free := d.Memory
	for _, b := range d.blocks {
		if b.ordinal == d.ordinal {
			free -= b.region.Len()
		}
	}
	return free
}

func (d *gpuDevice) FreeBytes() (free int, err error) {
	err = d.locked(func() error { free = max(d.free(), d.Claimed); return nil })
	return free, err
}

// Alloc returns memory that is full of NaN.
func (d *gpuDevice) Alloc(bytes int) (p unsafe.Pointer, err error) {
	if err := d.ask("Alloc"); err != nil {
		return nil, err
	}
	err = d.locked(func() error {
		if bytes > d.free() {
			return device.ErrOutOfMemory
		}
		region, err := mem.Private(bytes)
		for i := range region.Bytes() {
			region.Bytes()[i] = 0xff
		}
		p, d.blocks[region.Ptr()] = region.Ptr(), block{region, d.ordinal}
		d.count.Allocated += bytes
		d.count.Peak = max(d.count.Peak, d.count.Allocated)
		return err
	})
	return p, err
}

func (d *gpuDevice) Free(p unsafe.Pointer) error {
	return d.locked(func() error {
		b, ok := d.blocks[p]
		if !ok {
			return errors.New("sim: freeing what was not allocated")
		}
		if d.isHeldUp() {
			return errors.New("sim: freeing would wait for ever for NCCL")
		}
		delete(d.blocks, p)
		d.count.Allocated -= b.region.Len()
		return b.region.Free()
	})
}

func within(v dense.View, start unsafe.Pointer, bytes int) bool {
	return uintptr(v.Ptr) >= uintptr(start) && uintptr(v.Ptr)+uintptr(v.Span()*v.Kind.Size()) <= uintptr(start)+uintptr(bytes)
}

func (m *Machine) holds(v dense.View) bool {
	for p, b := range m.blocks {
		if within(v, p, b.region.Len()) {
			return true
		}
	}
	return false
}

func (m *Machine) isPinned(v dense.View) bool {
	for p, bytes := range m.pins {
		if within(v, p, bytes) {
			return true
		}
	}
	return false
}

func (d *gpuDevice) Holds(p unsafe.Pointer) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.holds(dense.View{Ptr: p, Rows: 1, Cols: 1})
}

func (d *gpuDevice) IsPinned(v dense.View) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.isPinned(v)
}

func (d *gpuDevice) Pin(p unsafe.Pointer, bytes int) error {
	if err := d.ask("Pin"); err != nil {
		return err
	}
	return d.locked(func() error {
		if d.pins[p] > 0 {
			return errors.New("sim: already pinned")
		}
		d.pins[p] = bytes
		return nil
	})
}

func (d *gpuDevice) Unpin(p unsafe.Pointer) error {
	return d.locked(func() error {
		if d.pins[p] == 0 {
			return errors.New("sim: not pinned")
		}
		delete(d.pins, p)
		return nil
	})
}

func (d *gpuDevice) Export(p unsafe.Pointer) (h device.Handle, err error) {
	binary.LittleEndian.PutUint64(h[:], uint64(uintptr(p)))
	return h, nil
}

func (d *gpuDevice) Import(h device.Handle) (p unsafe.Pointer, err error) {
	err = d.locked(func() error {
		for p = range d.blocks {
			if uint64(uintptr(p)) == binary.LittleEndian.Uint64(h[:]) && !d.NoIPC {
				d.count.Imports++
				return nil
			}
		}
		return errors.New("sim: the handle cannot be opened")
	})
	return p, err
}

func (d *gpuDevice) Unimport(p unsafe.Pointer) error {
	return d.locked(func() error {
		if _, ok := d.blocks[p]; !ok {
			return errors.New("sim: memory was freed while it was imported")
		}
		d.count.Imports--
		return nil
	})
}
