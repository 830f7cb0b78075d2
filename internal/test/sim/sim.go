// Package sim simulates GPUs in host memory, for tests. It runs queued work late
// and in any order that streams and events allow, so that a missing wait gives a
// wrong result, and it refuses addresses that real hardware would fault on.
package sim

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"unsafe"

	"github.com/gocosma/gocosma/internal/device"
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
	// NoInt8 takes away its tensor cores, which are 100 times as fast as Flops.
	NoInt8 bool
	// Fail, if not nil, is asked before each call that queues work, before Alloc,
	// Pin, Prepare, PreparePlanes and PrepareResidues, and for the state of a ring, as "Ring".
	Fail func(ordinal int, call string) error

	mu     sync.Mutex
	random *rand.Rand
	blocks map[unsafe.Pointer]block
	pins   map[unsafe.Pointer]int // their bytes
	queues []*queue
	rings  int                 // so far
	mail   map[route][]*letter // those that wait for their counterparts
	count  Counts
	pushed map[int]int // by ordinal: the threads on which it is current
}

// Counts says what a machine has done, and what it holds.
type Counts struct {
	Opened          map[int]int // how often each GPU has been, by ordinal
	Open            int         // devices
	Pinned          int         // ranges of host memory
	Imports         int         // allocations that are mapped by another device
	Allocated, Peak int         // bytes

	// These count work that has run, not work that is queued.
	Uploaded, Downloaded int // bytes
	PageableCopies       int
	MultiplyAdds         int // in floating point
	Int8MultiplyAdds     int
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
	infos := make([]device.Info, m.GPUs)
	flops := cmp.Or(m.Flops, 1e9)
	for i := range infos {
		infos[i] = device.Info{Name: "simulated GPU", UUID: fmt.Sprint("sim-", i), Single: flops, Double: flops, PlainDouble: flops, Memory: 100 * flops, Bus: cmp.Or(m.Bus, 3e7)}
		if !m.NoInt8 {
			infos[i].Int8 = 100 * flops
		}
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
	if m.random == nil { // the first device is being opened
		m.pushed = map[int]int{}
		m.random = rand.New(rand.NewPCG(m.Seed, 0))
		m.count.Opened = map[int]int{}
		m.blocks = map[unsafe.Pointer]block{}
		m.pins = map[unsafe.Pointer]int{}
		m.mail = map[route][]*letter{}
	}
	m.count.Opened[ordinal]++
	m.count.Open++
	return &gpuDevice{machine: m, ordinal: ordinal, streams: map[device.Stream]*queue{}, events: map[device.Event]mark{}}, nil
}
