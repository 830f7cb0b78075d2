package pipeline_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/backend/cpu"
	"github.com/gocosma/gocosma/internal/backend/pipeline"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/settings"
	"github.com/gocosma/gocosma/internal/test/blastest"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/sim"
)

func open(t *testing.T, driver device.Driver, config settings.GPU, threeM bool) *pipeline.Backend {
	dev, err := driver.Open(0)
	require.NoError(t, err)
	b := pipeline.New(dev, pipeline.Config{GPU: config, ThreeM: threeM, Threads: 2, Frugal: config.Memory > 0})
	t.Cleanup(func() { assert.NoError(t, b.Close()) })
	return b
}

func TestGPUConforms(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		for name, config := range map[string]settings.GPU{
			"default":      {},
			"one stream":   {Streams: 1, TileM: 50, TileN: 8, TileK: 40},
			"many streams": {Streams: 3, TileM: 64, TileN: 5},
			"small memory": {Memory: 40 << 10},
		} {
			t.Run(name, func(t *testing.T) { blastest.Conform(t, open(t, driver, config, false)) })
		}
		t.Run("3M", func(t *testing.T) { blastest.Conform(t, open(t, driver, settings.GPU{TileK: 100}, true)) })
	})
}

// A product is one of small integers, with its result by the CPU's back end.
type product[T dense.Scalar] struct {
	dense.Gemm
	want []T
}

// newProduct places each operand in pinned memory or in a Go slice.
func newProduct[T dense.Scalar](t *testing.T, dev device.Device, r *rand.Rand, m, n, k int, opA, opB dense.Op, beta complex128, pinned func() bool) product[T] {
	array := func(op dense.Op, rows, cols int) dense.View {
		rows, cols = dense.Orient(op, rows, cols)
		stride := rows + r.IntN(2)
		data := make([]T, stride*cols)
		if pinned() {
			region, err := mem.Private(len(data) * dense.KindOf[T]().Size())
			require.NoError(t, err)
			require.NoError(t, dev.Pin(region.Ptr(), region.Len()))
			t.Cleanup(func() { assert.NoError(t, errors.Join(dev.Unpin(region.Ptr()), region.Free())) })
			data = unsafe.Slice((*T)(region.Ptr()), len(data))
		}
		const period = 65537 // a prime, and longer than any column
		for i := range min(period, len(data)) {
			data[i] = dense.Narrow[T](complex(float64(r.IntN(5)-2), float64(r.IntN(5)-2)))
		}
		for at := period; at < len(data); at += period {
			copy(data[at:], data[:period])
		}
		return dense.ViewOf(data, rows, cols, stride)
	}
	p := product[T]{Gemm: dense.Gemm{Alpha: 2, Beta: beta, OpA: opA, OpB: opB, A: array(opA, m, k), B: array(opB, k, n), C: array(0, m, n)}}
	p.want = append(p.want, dense.Slice[T](p.C)...)
	reference := p.Gemm
	reference.C = dense.ViewOf(p.want, m, n, p.C.Stride)
	library, err := cpu.Vendor("")
	if err != nil {
		library = cpu.Gonum()
	}
	require.NoError(t, library.Accumulate(&backend.Panel{Gemm: reference, First: true, Last: true}))
	return p
}

// run multiplies in some panels, and reports whether the result is exact.
func (p product[T]) run(b *pipeline.Backend, panels int) (exact bool, err error) {
	m, n, k := p.Dims()
	width := (k + panels - 1) / panels
	for l := 0; l < k && err == nil; l += width {
		err = b.Accumulate(&backend.Panel{Gemm: p.Sub(0, 0, l, m, n, min(width, k-l)), First: l == 0, Last: l+width >= k})
	}
	for i, x := range dense.Slice[T](p.C) {
		if x != p.want[i] {
			return false, err
		}
	}
	return true, err
}

func (p product[T]) check(t *testing.T, b *pipeline.Backend, panels int) {
	t.Helper()
	exact, err := p.run(b, panels)
	require.NoError(t, err)
	require.True(t, exact, "%+v", p.Gemm)
}

func always() bool { return true }

var ops = []dense.Op{dense.NoTrans, dense.Trans, dense.ConjTrans}

func TestGPURandomPipelines(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		longest, runs := 500, 40
		if gputest.IsReal(driver) {
			longest, runs = 2500, 24
		}
		for seed := range runs {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				r := rand.New(rand.NewPCG(uint64(seed), 7))
				size := func() int { return 1 + r.IntN(longest) }
				config := settings.GPU{Streams: r.IntN(4)}
				if r.IntN(2) == 0 {
					config.TileM, config.TileN, config.TileK = 50+size()/2, 50+size()/2, 50+size()
				} else if r.IntN(2) == 0 {
					config.Memory = int64(2 * longest * longest)
				}
				b, mostly := open(t, driver, config, seed%8 == 7), r.IntN(3) > 0
				pinned := func() bool { return mostly == (r.IntN(5) > 0) }
				if beta := complex(float64(r.IntN(2)*3), 0); seed%4 == 3 {
					newProduct[complex64](t, b.Device(), r, size(), size(), size(), ops[r.IntN(3)], ops[r.IntN(3)], beta, pinned).check(t, b, 1+r.IntN(3))
				} else {
					newProduct[float64](t, b.Device(), r, size(), size(), size(), ops[r.IntN(2)], ops[r.IntN(2)], beta, pinned).check(t, b, 1+r.IntN(3))
				}
			})
		}
	})
}

func TestGPURaggedLastTile(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		r := rand.New(rand.NewPCG(1, 1))
		tiny := open(t, driver, settings.GPU{TileM: 4, TileN: 2, TileK: 1}, false)
		large := open(t, driver, settings.GPU{TileM: 5000, TileN: 5000, TileK: 5000}, false)
		for _, opA := range ops[:2] {
			for _, opB := range ops[:2] {
				newProduct[float64](t, tiny.Device(), r, 5, 2, 1, opA, opB, 0, always).check(t, tiny, 1)
				newProduct[float32](t, large.Device(), r, 5427, 217, 2170, opA, opB, 0, always).check(t, large, 1)
			}
		}
	})
}

func TestGPUKeepsSinglePrecision(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		const n, x = 256, 1<<20 + 1 // TF32 would round x
		a, identity, c := make([]float32, n*n), make([]float32, n*n), make([]float32, n*n)
		for i := range a {
			a[i], identity[i%n*(n+1)] = x, 1
		}
		g := dense.Gemm{Alpha: 1, A: dense.ViewOf(a, n, n, n), B: dense.ViewOf(identity, n, n, n), C: dense.ViewOf(c, n, n, n)}
		product[float32]{g, a}.check(t, open(t, driver, settings.GPU{}, false), 1)
	})
}

func TestEachOperandCrossesTheBusOnce(t *testing.T) {
	machine := &sim.Machine{GPUs: 1, Memory: 1 << 30}
	b := open(t, machine, settings.GPU{}, false)
	newProduct[float64](t, b.Device(), rand.New(rand.NewPCG(1, 1)), 400, 300, 200, 0, 0, 0, func() bool { return false }).check(t, b, 4)
	counts := machine.Counts()
	assert.Equal(t, 8*(400*200+200*300), counts.Uploaded)
	assert.Equal(t, 8*400*300, counts.Downloaded)
	assert.Zero(t, counts.PageableCopies)
	assert.LessOrEqual(t, counts.Peak, counts.Uploaded+counts.Downloaded, "buffers are no larger than the problem")
}

func TestScarceMemoryGivesSmallerTilesOrAnError(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	b := open(t, &sim.Machine{GPUs: 1, Memory: 100 << 10, Claimed: 1 << 30}, settings.GPU{}, false)
	newProduct[float64](t, b.Device(), r, 200, 200, 200, 0, 0, 1, always).check(t, b, 2)

	b = open(t, &sim.Machine{GPUs: 1, Memory: 100}, settings.GPU{}, false)
	_, err := newProduct[float64](t, b.Device(), r, 20, 20, 20, 0, 0, 1, always).run(b, 1)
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
	for _, stream := range pipeline.WaitingStreams {
		dev, err := (&sim.Machine{GPUs: 1, Memory: 1 << 30}).Open(0)
		require.NoError(t, err)
		b := pipeline.New(forgetful{dev, stream}, pipeline.Config{GPU: settings.GPU{TileM: 8, TileN: 8}})
		exact, err := newProduct[float64](t, dev, rand.New(rand.NewPCG(1, 1)), 64, 64, 16, 0, 0, 0, always).run(b, 1)
		require.NoError(t, errors.Join(err, b.Close()))
		assert.False(t, exact, "stream %d", stream)
	}
}
