package pipeline_test

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/backend/pipeline"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/settings"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/sim"
)

type receiverFunc func(from, to int)

func (f receiverFunc) Finished(from, to int) { f(from, to) }

// checker is a receiver that requires its columns to be in order and final.
type checker[T dense.Scalar] struct {
	t          *testing.T
	product    product[T]
	nextColumn int
}

func (c *checker[T]) Finished(from, to int) {
	assert.Equal(c.t, c.nextColumn, from)
	assert.Less(c.t, from, to)
	assert.True(c.t, c.product.hasColumns(c.t, from, to), "columns [%d, %d) are not final", from, to)
	c.nextColumn = to
}

func checkHandBack[T dense.Scalar](t *testing.T, b *pipeline.Backend, p problem, terms int) {
	c := &checker[T]{t: t, product: newProduct[T](t, b.Device(), p)}
	require.NoError(t, c.product.run(b, terms, c))
	assert.Equal(t, p.n, c.nextColumn)
	assert.True(t, c.product.isExact(t))
}

func TestGPUHandsBackFinalColumns(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		longest := 450
		if gputest.IsReal(driver) {
			longest = 2500
		}
		for seed := range 40 {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				c := newRandomCase(seed, longest, pinned, pageable, onDevice)
				b := openWith(t, driver, c.config)
				if c.isComplex {
					checkHandBack[complex64](t, b, c.problem, c.terms)
				} else {
					checkHandBack[float64](t, b, c.problem, c.terms)
				}
			})
		}
		for _, where := range []place{pinned, pageable, onDevice} {
			t.Run("hundreds of ranges, "+where.String(), func(t *testing.T) {
				b := open(t, driver, settings.GPU{Streams: 64, TileM: 5, TileN: 1})
				checkHandBack[float64](t, b, problem{m: 8, n: 300, k: 4, c: where}, 1)
			})
		}
	})
}

// wide is a product of one box, which the bus limits. So it is done in strips.
var wide = problem{m: 256, n: 4096, k: 64}

func TestEarlyColumnsComeBackBeforeTheLastMultiplies(t *testing.T) {
	for _, where := range []place{pinned, onDevice} {
		t.Run(where.String(), func(t *testing.T) {
			machine := &sim.Machine{GPUs: 1, Memory: 1 << 30}
			b := open(t, machine, settings.GPU{})
			p := wide
			p.c = where
			var done []int // multiply-adds, when each range came back
			note := func(int, int) { done = append(done, machine.Counts().MultiplyAdds) }
			require.NoError(t, newProduct[float64](t, b.Device(), p).run(b, 1, receiverFunc(note)))
			all := p.m * p.n * p.k
			assert.Less(t, done[0], all/2)
			assert.Equal(t, all, done[len(done)-1])
		})
	}
}

// gated holds up all downloads but the first few, until the test lifts its gate.
type gated struct {
	device.Device
	passes int
	gate   chan struct{}
}

func (g *gated) Copy(s device.Stream, dst, src dense.View) error {
	if s == device.Downloads {
		g.passes--
		if g.passes < 0 {
			select {
			case <-g.gate:
			case <-time.After(time.Minute):
				return errors.New("the gate was never lifted")
			}
		}
	}
	return g.Device.Copy(s, dst, src)
}

// Pageable memory is filled by another goroutine, which could finish before the
// receiver got its turn. So here the later downloads wait for the first range.
func TestEarlyColumnsComeBackBeforeTheLastPageableDownloads(t *testing.T) {
	machine := &sim.Machine{GPUs: 1, Memory: 1 << 30}
	dev, err := machine.Open(0)
	require.NoError(t, err)
	slow := &gated{Device: dev, passes: 4, gate: make(chan struct{})}
	b := pipeline.New(slow, pipeline.Config{})
	p := wide
	p.c = pageable
	var downloaded []int // bytes, when each range came back
	note := func(from, _ int) {
		downloaded = append(downloaded, machine.Counts().Downloaded)
		if from == 0 {
			close(slow.gate)
		}
	}
	require.NoError(t, newProduct[float64](t, dev, p).run(b, 1, receiverFunc(note)))
	require.NoError(t, b.Close())
	all := 8 * p.m * p.n
	assert.Less(t, downloaded[0], all/2)
	assert.Equal(t, all, downloaded[len(downloaded)-1])
}

func TestNoWrongColumnIsHandedBackAfterAFailure(t *testing.T) {
	errInjected := errors.New("injected")
	for _, where := range []place{pinned, pageable, onDevice} {
		t.Run(where.String(), func(t *testing.T) {
			var callsLeft atomic.Int64
			machine := &sim.Machine{GPUs: 1, Memory: 1 << 30}
			machine.Fail = func(_ int, call string) error {
				isOurs := call == "Gemm" || call == "Copy" && where != onDevice // the checker copies from the device
				if isOurs && callsLeft.Add(-1) == 0 {
					return errInjected
				}
				return nil
			}
			b := open(t, machine, settings.GPU{TileM: 8, TileN: 4})
			small := problem{m: 16, n: 24, k: 4, c: where}

			// Fail each call in turn, until there is none left to fail.
			for failing := int64(1); ; failing++ {
				callsLeft.Store(0)
				c := &checker[float64]{t: t, product: newProduct[float64](t, b.Device(), small)}
				callsLeft.Store(failing)
				err := c.product.run(b, 1, c)
				if callsLeft.Load() > 0 {
					require.NoError(t, err)
					assert.Equal(t, small.n, c.nextColumn)
					assert.Greater(t, failing, int64(12), "each box has a call")
					return
				}
				require.ErrorIs(t, err, errInjected)
				assert.Less(t, c.nextColumn, small.n)
			}
		})
	}
}

func TestColumnsComeBackWithoutChunks(t *testing.T) {
	machine := &sim.Machine{GPUs: 1, Memory: 1 << 30}
	machine.Fail = func(_ int, call string) error {
		if call == "Pin" {
			return device.ErrOutOfMemory
		}
		return nil
	}
	b := open(t, machine, settings.GPU{TileN: 10})
	checkHandBack[float64](t, b, problem{m: 30, n: 50, k: 20, a: pageable, b: pageable, c: pageable}, 2)
	assert.Positive(t, machine.Counts().PageableCopies)
}
