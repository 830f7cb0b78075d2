package pipeline_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/backend/pipeline"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/settings"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/sim"
)

// watched notes what is pinned, and can refuse one array.
type watched struct {
	device.Device
	refused unsafe.Pointer

	mu     sync.Mutex
	pinned map[unsafe.Pointer]int // how often
}

func (w *watched) Pin(p unsafe.Pointer, bytes int) error {
	if p == w.refused {
		return errors.New("a read-only mapping")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pinned[p]++
	return w.Device.Pin(p, bytes)
}

func borrower(t *testing.T, driver device.Driver, config pipeline.Config) (*pipeline.Backend, *watched) {
	dev, err := driver.Open(0)
	require.NoError(t, err)
	w := &watched{Device: dev, pinned: map[unsafe.Pointer]int{}}
	b := pipeline.New(w, config)
	b.BorrowAnySize()
	t.Cleanup(func() { assert.NoError(t, b.Close()) })
	return b, w
}

var oneCore = pipeline.Config{GPU: settings.GPU{Pinning: true}, Threads: 1}

func arraysOf(g dense.Gemm) []dense.View { return []dense.View{g.A, g.B, g.C} }

func TestGPUOneCorePinsOperandsOnlyForTheCall(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		for seed := range 12 {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				c := newRandomCase(seed, 300, pageable)
				c.config.Pinning = true
				c.config.Threads = 1
				c.problem.opA = realOps[seed%2]
				c.problem.opB = realOps[seed/2%2]
				b, w := borrower(t, driver, c.config)
				p := newProduct[float64](t, w, c.problem)
				if seed%3 == 0 {
					w.refused = arraysOf(p.gemm)[seed/3%3].Ptr
				}
				p.check(t, b, c.terms)
				for _, v := range arraysOf(p.gemm) {
					assert.False(t, w.IsPinned(v))
				}
				assert.Equal(t, p.gemm.C.Ptr != w.refused, w.pinned[p.gemm.C.Ptr] > 0)
			})
		}
	})
}

func TestOnlyFewCoresBorrow(t *testing.T) {
	for name, c := range map[string]struct {
		config pipeline.Config
		pins   int
	}{
		"one core":    {config: oneCore, pins: 1},
		"many cores":  {config: pipeline.Config{GPU: oneCore.GPU, Threads: 4}},
		"pinning off": {config: pipeline.Config{Threads: 1}},
	} {
		b, w := borrower(t, &sim.Machine{GPUs: 1, Memory: 1 << 30}, c.config)
		p := newProduct[float64](t, w, problem{m: 30, n: 20, k: 10, a: pageable, b: pageable, c: pageable})
		p.check(t, b, 1)
		for _, v := range arraysOf(p.gemm) {
			assert.Equal(t, c.pins, w.pinned[v.Ptr], name)
		}
	}
}

func TestLoansEndAfterAFailure(t *testing.T) {
	broken := errors.New("broken")
	machine := &sim.Machine{GPUs: 1, Memory: 1 << 30}
	machine.Fail = func(_ int, call string) error {
		if call == "Gemm" {
			return broken
		}
		return nil
	}
	b, w := borrower(t, machine, oneCore)
	p := newProduct[float64](t, w, problem{m: 30, n: 20, k: 10, a: pageable, b: pageable, c: pageable})
	require.ErrorIs(t, p.run(b, 1, nil), broken)
	assert.NotEmpty(t, w.pinned)
	assert.Zero(t, machine.Counts().Pinned)
}

// Each back end's loan may end at any time, so the other must not copy from it directly.
func TestGPUBackEndsShareTheirOperands(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		const n = 64
		ones := make([]float64, n*n)
		for i := range ones {
			ones[i] = 1
		}
		a := dense.ViewOf(ones, n, n, n)
		var group sync.WaitGroup
		for range 3 {
			b, _ := borrower(t, driver, oneCore)
			group.Go(func() {
				c := make([]float64, n*n)
				p := product[float64]{gemm: dense.Gemm{Alpha: 1.0 / n, A: a, B: a, C: dense.ViewOf(c, n, n, n)}, want: ones}
				for range 30 {
					clear(c)
					assert.NoError(t, p.run(b, 1, nil))
					assert.True(t, p.isExact(t))
				}
			})
		}
		group.Wait()
	})
}
