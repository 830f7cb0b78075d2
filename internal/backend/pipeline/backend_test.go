package pipeline_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/backend/pipeline"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/settings"
	"github.com/gocosma/gocosma/internal/test/blastest"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/sim"
)

func TestGPUConforms(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		for name, config := range map[string]pipeline.Config{
			"default":      {},
			"one stream":   {GPU: settings.GPU{Streams: 1, TileM: 50, TileN: 8, TileK: 40}},
			"many streams": {GPU: settings.GPU{Streams: 3, TileM: 64, TileN: 5}},
			"small memory": {GPU: settings.GPU{Memory: 40 << 10}},
			"3M":           {GPU: settings.GPU{TileK: 100}, ThreeM: true},
		} {
			t.Run(name, func(t *testing.T) { blastest.Conform(t, openWith(t, driver, config)) })
		}
	})
}

func TestGPURandomPipelines(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		longest := 500
		runs := 40
		if gputest.IsReal(driver) {
			longest = 2500
			runs = 24
		}
		for seed := range runs {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				c := newRandomCase(seed, longest, pinned, pageable)
				b := openWith(t, driver, c.config)
				if c.isComplex {
					newProduct[complex64](t, b.Device(), c.problem).check(t, b, c.terms)
				} else {
					newProduct[float64](t, b.Device(), c.problem).check(t, b, c.terms)
				}
			})
		}
	})
}

func TestGPURaggedLastBox(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		tiny := open(t, driver, settings.GPU{TileM: 4, TileN: 2, TileK: 1})
		large := open(t, driver, settings.GPU{TileM: 5000, TileN: 5000, TileK: 5000})
		for _, opA := range realOps {
			for _, opB := range realOps {
				newProduct[float64](t, tiny.Device(), problem{m: 5, n: 2, k: 1, opA: opA, opB: opB}).check(t, tiny, 1)
				newProduct[float32](t, large.Device(), problem{m: 5427, n: 217, k: 2170, opA: opA, opB: opB}).check(t, large, 1)
			}
		}
	})
}

func TestGPUKeepsSinglePrecision(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		const n = 256
		const pastTF32 = 1<<20 + 1 // which TF32 would round
		a := slices.Repeat([]float32{pastTF32}, n*n)
		identity := make([]float32, n*n)
		for i := range n {
			identity[i+i*n] = 1
		}
		c := make([]float32, n*n)
		g := dense.Gemm{Alpha: 1, A: dense.ViewOf(a, n, n, n), B: dense.ViewOf(identity, n, n, n), C: dense.ViewOf(c, n, n, n)}
		product[float32]{gemm: g, want: a}.check(t, open(t, driver, settings.GPU{}), 1)
	})
}

func TestEachOperandCrossesTheBusOnce(t *testing.T) {
	machine := &sim.Machine{GPUs: 1, Memory: 1 << 30}
	b := open(t, machine, settings.GPU{})
	newProduct[float64](t, b.Device(), problem{m: 400, n: 300, k: 200, a: pageable, b: pageable, c: pageable}).check(t, b, 4)
	counts := machine.Counts()
	assert.Equal(t, 8*(400*200+200*300), counts.Uploaded)
	assert.Equal(t, 8*400*300, counts.Downloaded)
	assert.Zero(t, counts.PageableCopies)
	assert.LessOrEqual(t, counts.Peak, counts.Uploaded+counts.Downloaded, "buffers are no larger than the problem")
}

func TestScarceMemoryGivesSmallerBoxesOrAnError(t *testing.T) {
	b := open(t, &sim.Machine{GPUs: 1, Memory: 100 << 10, Claimed: 1 << 30}, settings.GPU{})
	newProduct[float64](t, b.Device(), problem{m: 200, n: 200, k: 200, beta: 1}).check(t, b, 2)

	b = open(t, &sim.Machine{GPUs: 1, Memory: 100}, settings.GPU{})
	err := newProduct[float64](t, b.Device(), problem{m: 20, n: 20, k: 20, beta: 1}).run(b, 1, nil)
	assert.ErrorIs(t, err, device.ErrOutOfMemory)
}

// forgetful drops the waits of one stream.
type forgetful struct {
	device.Device
	stream device.Stream
}

func (f forgetful) Await(s device.Stream, e device.Event) error {
	if s == f.stream {
		return nil
	}
	return f.Device.Await(s, e)
}

func TestTheSimulatorExposesAMissingWait(t *testing.T) {
	for _, stream := range []device.Stream{device.Uploads, device.Downloads, device.FirstCompute} {
		dev, err := (&sim.Machine{GPUs: 1, Memory: 1 << 30}).Open(0)
		require.NoError(t, err)
		b := pipeline.New(forgetful{Device: dev, stream: stream}, pipeline.Config{GPU: settings.GPU{TileM: 8, TileN: 8}})
		p := newProduct[float64](t, dev, problem{m: 64, n: 64, k: 16})
		require.NoError(t, p.run(b, 1, nil))
		require.NoError(t, b.Close())
		assert.False(t, p.isExact(t), "stream %d", stream)
	}
}

// idle drops all queued work, for which the simulator would allocate.
type idle struct{ device.Device }

func (idle) Copy(device.Stream, dense.View, dense.View) error            { return nil }
func (idle) Gemm(device.Stream, dense.Gemm) error                        { return nil }
func (idle) Split(device.Stream, unsafe.Pointer, dense.View, bool) error { return nil }
func (idle) Merge(device.Stream, complex128, unsafe.Pointer, complex128, dense.View) error {
	return nil
}
func (idle) Await(device.Stream, device.Event) error { return nil }

func TestRepeatedCallsAllocateNothing(t *testing.T) {
	for _, where := range []place{pinned, pageable, onDevice} {
		for _, threeM := range []bool{false, true} {
			dev, err := (&sim.Machine{GPUs: 1, Memory: 1 << 30}).Open(0)
			require.NoError(t, err)
			b := pipeline.New(idle{dev}, pipeline.Config{GPU: settings.GPU{TileN: 150}, ThreeM: threeM})
			p := newProduct[complex64](t, dev, problem{m: 200, n: 400, k: 100, a: where, b: where, c: where})
			for _, receiver := range []backend.Receiver{nil, receiverFunc(func(int, int) {})} {
				term := &backend.Term{Gemm: p.gemm, First: true, Last: true, Receiver: receiver}
				allocations := testing.AllocsPerRun(5, func() { err = cmp.Or(err, b.Reserve(term), b.Accumulate(term)) })
				assert.Zero(t, allocations, "%v, 3M %t, receiver %t", where, threeM, term.HandsBack())
			}
			require.NoError(t, err)
			require.NoError(t, b.Close())
		}
	}
}
