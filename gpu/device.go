package gpu

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/backend/pipeline"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device/cuda"
	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/local"
)

var (
	errNoDevice  = errors.New("no GPU is available: CUDA sees no device")
	errNotOpened = errors.New("the device did not come from gpu.Open")
	errClosed    = errors.New("the device is closed")
)

// Device is an open GPU. It keeps the memory of its largest product for the next,
// until it is closed. Goroutines may share it.
type Device struct {
	name    string
	pinning bool // COSMA_GPU_MEMORY_PINNING

	mu          sync.Mutex
	backend     *pipeline.Backend
	closed      bool
	term        backend.Term // in progress, kept here so that a call allocates nothing
	allocations map[unsafe.Pointer]*allocation
}

// Open opens a GPU, set up by the COSMA_* variables and then the options. By default
// it is the one that is current on the calling thread, or else GPU 0. No call of
// this package changes which GPU is current.
func Open(options ...Option) (*Device, error) {
	s, err := local.Settings()
	if err != nil {
		return nil, err
	}
	c := config{settings: s, driver: cuda.Driver{}}
	for _, option := range options {
		if option != nil {
			option(&c)
		}
	}
	if err := c.checkMemory(); err != nil {
		return nil, err
	}

	runtime.LockOSThread() // the current GPU is a thread's
	defer runtime.UnlockOSThread()
	ordinal, err := c.chooseGPU()
	if err != nil {
		return nil, err
	}
	opened, err := c.driver.Open(ordinal)
	if err != nil {
		return nil, fmt.Errorf("cannot open GPU %d: %w", ordinal, err)
	}
	for _, note := range opened.Info().Notes {
		local.Logger(s).Warn(note)
	}

	cpus := host.CPUs()
	return &Device{
		name:    fmt.Sprintf("GPU %d: %s", ordinal, opened.Info().Name),
		pinning: s.GPU.Pinning,
		backend: pipeline.New(opened, pipeline.Config{
			GPU:     c.settings.GPU,
			ThreeM:  c.settings.ThreeM,
			Threads: host.Share(cpus, [][]int{cpus}),
			Frugal:  s.Memory > 0,
		}),
		allocations: map[unsafe.Pointer]*allocation{},
	}, nil
}

// String describes the device for people: "GPU 0: NVIDIA H100 80GB HBM3, cuBLAS 12.4".
func (d *Device) String() string {
	if d == nil || d.name == "" {
		return "no GPU"
	}
	return d.name
}

// Close waits for a call in progress, and releases the GPU. It frees what [Alloc]
// has returned, as [Free] does. Closing again does nothing.
func (d *Device) Close() error {
	err := d.enter()
	if errors.Is(err, errClosed) {
		return nil
	}
	if err != nil {
		return err
	}
	defer d.leave()
	d.closed = true
	for start := range d.allocations {
		err = errors.Join(err, d.free(start))
	}
	return errors.Join(err, d.backend.Close())
}

// enter waits for the device's turn. Unless it fails, the caller must leave.
func (d *Device) enter() error {
	if d == nil || d.backend == nil {
		return errNotOpened
	}
	d.mu.Lock()
	if d.closed {
		d.mu.Unlock()
		return errClosed
	}
	return nil
}

func (d *Device) leave() { d.mu.Unlock() }

// multiply obtains all memory first, so that a want of it leaves C untouched.
func (d *Device) multiply(g dense.Gemm) error {
	d.term = backend.Term{Gemm: g, First: true, Last: true}
	defer func() { d.term = backend.Term{} }()
	if err := d.backend.Reserve(&d.term); err != nil {
		return err
	}
	return d.backend.Accumulate(&d.term)
}
