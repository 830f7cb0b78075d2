package pipeline

import (
	"cmp"
	"errors"
	"fmt"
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

// Config sets up a Backend.
type Config struct {
	settings.GPU
	// ThreeM asks for the 3M arithmetic in complex products.
	ThreeM bool
	// Threads is how many threads copy pageable memory.
	Threads int
	// Frugal makes the chunks that they copy it through small.
	Frugal bool
	// Sharers counts the processes that compute on the device.
	Sharers int
}

// streams returns the most streams that multiply, and the most slots of each sort.
// With two, the next multiply fills the cores that the end of the last leaves idle.
func (c Config) streams() int { return cmp.Or(c.Streams, 2) }

// unlimited is the budget of an arena without a limit.
const unlimited = math.MaxInt64

// memoryLimit returns the most bytes that the settings allow the arena.
func (c Config) memoryLimit() int { return int(cmp.Or(c.Memory, unlimited)) }

// Backend multiplies on a device. Each operand may lie on it, in pinned host
// memory or in pageable host memory, and may be larger than the device's memory.
type Backend struct {
	device  device.Device
	config  Config
	natives [dense.Complex128 + 1]arithmetic // by kind

	// These serve emulation.
	emulations [dense.Complex128 + 1]*emulated
	reports    reports
	scout      scout
	feeder     *feeder
	tally      backend.Tally

	arena    arena
	promised int // the bytes of it that Reserve has found necessary

	// The caches that spare a repeated call from choosing again.
	arrangements *simplelru.LRU[shape, arrangement]
	courses      *simplelru.LRU[boxSpec, course]
	slabs        *simplelru.LRU[triangleShape, slabs]

	// The way of pageable memory.
	pool         *parallel.Pool
	uploader     bounce
	drainer      *drainer
	loans        []loan
	smallestLoan int // bytes

	ofShares        []dense.Total  // what comes back from the notepad
	notepad         unsafe.Pointer // a little device memory, for totals and factors
	copiesAreMarked bool           // whether an event follows all of the engine's copies

	box      box // in progress, kept here so that a call allocates nothing
	tile     tile
	handBack handBack
	failure  device.FirstError // of the term in progress
}

// tile is the state of the tile in progress.
type tile struct {
	arrangement arrangement
	streams     int        // that multiply
	pageable    operands   // of the current term
	toBorrow    dense.View // its C, until the first download
	// How often a slot of A and B has been filled so far, and one of C emptied.
	inputs, outputs int
}

// New takes over a device.
func New(dev device.Device, config Config) *Backend {
	b := &Backend{device: dev, config: config, smallestLoan: smallestLoan}
	for kind := dense.Float32; kind <= dense.Complex128; kind++ {
		b.natives[kind] = nativeArithmetic(kind, config)
		b.emulations[kind] = &emulated{kind: kind, patch: largestPatch, reports: &b.reports, tally: &b.tally}
	}
	b.feeder = startFeeder(b)
	b.tile.streams = config.streams()

	const remembered = 64 // NewLRU fails only for a size below 1
	b.arrangements, _ = simplelru.NewLRU[shape, arrangement](remembered, nil)
	b.courses, _ = simplelru.NewLRU[boxSpec, course](remembered, nil)
	b.slabs, _ = simplelru.NewLRU[triangleShape, slabs](remembered, nil)

	chunk := largestChunk
	if config.Frugal {
		chunk = frugalChunk
	}
	b.pool = parallel.NewPool(config.Threads - config.Threads/8) // leave cores to the threads that wait for the device
	b.uploader = bounce{device: dev, stream: device.Uploads, firstEvent: firstUploadChunkEvent, pool: b.pool, largestChunk: chunk}
	b.drainer = startDrainer(bounce{device: dev, stream: device.Downloads, firstEvent: firstDownloadChunkEvent, pool: b.pool, largestChunk: chunk})
	return b
}

// Device returns the device.
func (b *Backend) Device() device.Device { return b.device }

// Alloc allocates device memory, giving up the back end's own if it must.
func (b *Backend) Alloc(bytes int) (unsafe.Pointer, error) {
	ptr, err := b.device.Alloc(bytes)
	if !errors.Is(err, device.ErrOutOfMemory) || b.arena.size == 0 {
		return ptr, err
	}
	if b.Trim() != nil {
		return nil, err
	}
	return b.device.Alloc(bytes)
}

// Trim releases the memory that the back end keeps between tiles.
func (b *Backend) Trim() error {
	return errors.Join(b.freeArena(), b.freeNotepad(), b.uploader.release(), b.drainer.bounce.release())
}

// Close releases everything, and closes the device.
func (b *Backend) Close() error {
	err := errors.Join(b.Trim(), b.reports.memory.Release(b.device))
	b.feeder.stop()
	b.drainer.stop()
	b.pool.Close()
	return errors.Join(err, b.device.Close())
}

// Reserve implements [backend.Backend].
func (b *Backend) Reserve(first *backend.Term) error {
	s := b.shapeOf(first)
	err := b.prepare(&s) // before the arena takes the memory that cuBLAS needs
	if err != nil {
		return err
	}
	got, err := b.makeRoom(s)
	if err != nil {
		return err
	}
	wanted, _ := arrange(got.shape, b.config, b.config.memoryLimit())
	return b.promise(got.bytes(), got.box != wanted.box)
}

// prepare obtains what a shape's arithmetic needs besides the arena.
func (b *Backend) prepare(s *shape) error {
	for i := range s.streams(b.config) {
		if err := s.arithmetic.prepare(b.device, computeStream(i)); err != nil {
			return err
		}
	}
	return nil
}

// promise notes that some bytes of the arena are reserved. They are cramped if the
// settings allow more than the device has room for.
func (b *Backend) promise(bytes int, areCramped bool) error {
	// On a device that is all but full, boxes would be so small that a product seemed to hang.
	const leastWorthwhile = 4 << 20
	if areCramped && b.arena.size < leastWorthwhile {
		return fmt.Errorf("%w: only %s is left for tiles", device.ErrOutOfMemory, mem.Format(int64(b.arena.size)))
	}
	b.promised = max(b.promised, bytes)
	return nil
}

// HasShrunk reports whether memory that Reserve obtained has been given up, since
// the last call of ForgetReserved.
func (b *Backend) HasShrunk() bool { return b.arena.size < b.promised }

// ForgetReserved releases the back end from what Reserve has promised so far.
func (b *Backend) ForgetReserved() { b.promised = 0 }

func (b *Backend) shapeOf(first *backend.Term) shape {
	size := sizeOf(&first.Gemm)
	size.K = max(size.K, first.DeepestTerm)
	return shape{
		size:       size,
		wholeDepth: max(first.Depth, size.K),
		kind:       first.C.Kind,
		arithmetic: b.natives[first.C.Kind],
		onHost:     operands{a: !first.A.OnDevice, b: !first.B.OnDevice, c: !first.C.OnDevice},
		singleTerm: first.Last,
	}
}

// Accumulate implements [backend.Backend].
func (b *Backend) Accumulate(p *backend.Term) error {
	if p.First {
		if err := b.beginTile(p); err != nil {
			return err
		}
	}
	b.tile.pageable = operands{a: b.isPageable(p.A), b: b.isPageable(p.B), c: b.isPageable(p.C)}
	b.handBack.begin(p)

	// A tile that the device cannot keep goes up and down with every term.
	a := &b.tile.arrangement
	opensC := p.First || !a.keepsC()
	closesC := p.Last || !a.keepsC()
	if closesC {
		b.borrowOperands(&p.Gemm) // ending a loan sooner would wait for the device
	}
	size := sizeOf(&p.Gemm)
	a.refusal.count(&b.tally, part{m: size.M, n: size.N, k: size.K}.multiplyAdds())
	for place := range partsOf(size, a.box) {
		if b.failure.Err() != nil {
			break
		}
		b.box = box{
			place:   place,
			given:   place.of(&p.Gemm),
			opensC:  opensC && place.l == 0,
			closesC: closesC && place.endsSum(size),
		}
		b.queueBox(&b.box)
	}
	b.box = box{} // so that the caller's memory can be collected
	b.tile.toBorrow = dense.View{}

	if !closesC && a.onHost.a && a.onHost.b {
		// Once A and B are uploaded the caller may have them back, while the device goes on.
		b.failure.Note(b.device.Sync(device.Uploads))
		if b.failure.Err() == nil {
			return nil
		}
	}
	b.handBackRest()
	b.failure.Note(b.settle())
	b.failure.Note(b.endLoans())
	return b.failure.Take()
}

func (b *Backend) beginTile(first *backend.Term) error {
	s := b.shapeOf(first)
	a, err := b.makeRoom(s)
	if err != nil {
		return err
	}
	if e, isEmulated := a.arithmetic.(*emulated); isEmulated {
		why := b.scout.look(&first.Gemm, &a, e.patch)
		if why != notRefused {
			a = b.fallBack(s, why)
		}
	}
	b.tile = tile{arrangement: a, streams: a.streams(b.config)}
	return nil
}

// settle waits until the device is idle.
func (b *Backend) settle() error {
	var failure device.FirstError
	failure.Note(b.drainer.wait())
	failure.Note(b.device.Sync(device.Downloads))
	for i := range b.tile.streams {
		failure.Note(b.device.Sync(computeStream(i)))
	}
	failure.Note(b.device.Sync(device.Uploads))
	return failure.Err()
}
