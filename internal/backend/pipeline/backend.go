// Package pipeline is the back end on a GPU. It is plain Go over [device.Device].
package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"unsafe"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/parallel"
	"github.com/gocosma/gocosma/internal/settings"
)

// Backend multiplies on a device. Each operand may lie on it, in pinned host
// memory or in ordinary host memory, and may be larger than the device's memory.
type Backend struct {
	device device.Device
	config Config

	arena     arena
	promised  int // the bytes of it that Reserve has found necessary
	plans     *simplelru.LRU[shape, plan]
	pipelines *simplelru.LRU[job, []task]
	uploader  bounce
	drainer   drainer

	// The tile in progress.
	device.FirstError
	plan            plan
	inputs, outputs int // boxes so far
	pageable        [3]bool
	splitA          dense.View // whose planes the 3M scratch holds
}

// Config sets up a Backend.
type Config struct {
	settings.GPU
	ThreeM bool
	// Threads copy unpinned memory, through smaller buffers if Frugal.
	Threads int
	Frugal  bool
	// Sharers counts the processes that compute on the device.
	Sharers int
}

// New takes over a device.
func New(dev device.Device, config Config) *Backend {
	const remembered = 64
	b := &Backend{device: dev, config: config}
	b.plans, _ = simplelru.NewLRU[shape, plan](remembered, nil) // fails only for a size below 1
	b.pipelines, _ = simplelru.NewLRU[job, []task](remembered, nil)
	chunk := largestChunk
	if config.Frugal {
		chunk = frugalChunk
	}
	pool := parallel.NewPool(config.Threads - config.Threads/8) // leave cores to the threads that wait for the device
	b.uploader = bounce{device: dev, stream: device.Uploads, events: firstBounceEvent, pool: pool, largest: chunk}
	b.drainer.start(bounce{device: dev, stream: device.Downloads, events: firstBounceEvent + bounceChunks, pool: pool, largest: chunk})
	return b
}

// Device returns the device.
func (b *Backend) Device() device.Device { return b.device }

// Alloc allocates device memory, giving up the back end's own if it must.
func (b *Backend) Alloc(bytes int) (unsafe.Pointer, error) {
	ptr, err := b.device.Alloc(bytes)
	if errors.Is(err, device.ErrOutOfMemory) && b.arena.size > 0 && b.Trim() == nil {
		return b.device.Alloc(bytes)
	}
	return ptr, err
}

// Trim releases the memory that the back end keeps between tiles.
func (b *Backend) Trim() error {
	return errors.Join(b.freeArena(), b.uploader.release(), b.drainer.release())
}

// Close releases everything, and closes the device.
func (b *Backend) Close() error {
	err := b.Trim()
	b.drainer.stop()
	b.uploader.pool.Close()
	return errors.Join(err, b.device.Close())
}

// Reserve implements backend.Backend.
func (b *Backend) Reserve(first *backend.Panel) error {
	s := b.shapeOf(first)
	for stream := range device.Stream(b.streamsFor(s)) {
		if err := b.device.Prepare(device.FirstCompute+stream, s.kind, s.threeM); err != nil {
			return err
		}
	}
	p, err := b.reserve(s)
	if err != nil {
		return err
	}
	// On a device that is all but full, tiles would be so small that a product seemed to hang.
	const leastWorthwhile = 4 << 20
	wanted, _ := b.fit(s, int(cmp.Or(b.config.Memory, math.MaxInt64)))
	if p.box != wanted.box && b.arena.size < leastWorthwhile {
		return fmt.Errorf("%w: only %s is left for tiles", device.ErrOutOfMemory, mem.Format(int64(b.arena.size)))
	}
	b.promised = max(b.promised, p.total())
	return nil
}

// HasShrunk reports whether memory that Reserve obtained has been given up, since
// the last call of ForgetReserved.
func (b *Backend) HasShrunk() bool { return b.arena.size < b.promised }

// ForgetReserved releases the back end from what Reserve has promised so far.
func (b *Backend) ForgetReserved() { b.promised = 0 }

func (b *Backend) shapeOf(first *backend.Panel) shape {
	m, n, k := first.Dims()
	return shape{
		size:        dense.MNK{M: m, N: n, K: k},
		kind:        first.C.Kind,
		hostA:       !first.A.OnDevice,
		hostB:       !first.B.OnDevice,
		hostC:       !first.C.OnDevice,
		threeM:      b.config.ThreeM && first.C.Kind.IsComplex(),
		singlePanel: first.Last,
	}
}

// Accumulate implements backend.Backend.
func (b *Backend) Accumulate(p *backend.Panel) error {
	m, n, k := p.Dims()
	size := dense.MNK{M: m, N: n, K: k}
	if p.First {
		var err error
		b.plan, err = b.reserve(b.shapeOf(p))
		if b.inputs, b.outputs = 0, 0; err != nil {
			return err
		}
	}
	for i, v := range [...]dense.View{p.A, p.B, p.C} {
		b.pageable[i] = !v.OnDevice && !b.device.IsPinned(v)
	}
	opens, closes := p.First || !b.plan.keepsC(), p.Last || !b.plan.keepsC()
	for t := range boxes(size, b.plan.box) {
		if b.Err() == nil {
			b.queueBox(p.Sub(t.i, t.j, t.l, t.m, t.n, t.k), opens && t.l == 0, closes && t.l+t.k == k)
		}
	}
	if !closes && b.plan.hostA && b.plan.hostB {
		b.Note(b.device.Sync(device.Uploads)) // the panel is on the device, and the multiply goes on
		if b.Err() == nil {
			return nil
		}
	}
	b.Note(b.settle())
	return b.Take()
}

// boxes yields the parts of a product, with k varying fastest.
func boxes(size, box dense.MNK) iter.Seq[task] {
	return func(yield func(task) bool) {
		for j := 0; j < size.N; j += box.N {
			for i := 0; i < size.M; i += box.M {
				for l := 0; l < size.K; l += box.K {
					if !yield(task{multiply, i, j, l, min(box.M, size.M-i), min(box.N, size.N-j), min(box.K, size.K-l)}) {
						return
					}
				}
			}
		}
	}
}

// settle waits until the device is idle.
func (b *Backend) settle() error {
	err := cmp.Or(b.drainer.wait(), b.device.Sync(device.Downloads))
	for s := range device.Stream(b.streams()) {
		err = cmp.Or(err, b.device.Sync(device.FirstCompute+s))
	}
	return cmp.Or(err, b.device.Sync(device.Uploads))
}

// streams returns the number of streams that multiply. With two, the next
// multiply fills the cores that the end of the last leaves idle. The 3M method
// has one scratch area, and so one stream.
func (b *Backend) streams() int { return b.streamsFor(b.plan.shape) }

func (b *Backend) streamsFor(s shape) int {
	if s.threeM {
		return 1
	}
	return cmp.Or(b.config.Streams, 2)
}
