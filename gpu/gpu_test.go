package gpu_test

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/gpu"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/localtest"
	"github.com/gocosma/gocosma/internal/test/sim"
	"github.com/gocosma/gocosma/layout"
)

func simulated() *sim.Machine { return &sim.Machine{GPUs: 1, Memory: 1 << 30} }

func open(t testing.TB, driver device.Driver, options ...gpu.Option) *gpu.Device {
	d, err := gpu.Open(append(options, gpu.WithDriver(driver))...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	return d
}

// on returns Gemm on a device.
func on[T layout.Scalar](d *gpu.Device) localtest.Gemm[T] {
	return func(tA, tB gpu.Transpose, alpha T, a, b layout.Array[T], beta T, c layout.Array[T]) error {
		return gpu.Gemm(d, tA, tB, alpha, a, b, beta, c)
	}
}

func conform(t *testing.T, d *gpu.Device) {
	localtest.Conform(t, on[float32](d))
	localtest.Conform(t, on[float64](d))
	localtest.Conform(t, on[complex64](d))
	localtest.Conform(t, on[complex128](d))
}

func TestGPUConforms(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		t.Run("default", func(t *testing.T) { conform(t, open(t, driver)) })
		t.Run("3M", func(t *testing.T) {
			d := open(t, driver, gpu.With3M(true))
			localtest.Conform(t, on[complex64](d))
			localtest.Conform(t, on[complex128](d))
		})
	})
}

func TestGPUEmulatesIfAsked(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		eager := gputest.Eager(driver, gputest.FastBus)
		deep := localtest.Plain[complex128](5, 4, 200)
		d := open(t, eager, gpu.WithEmulation(true))
		require.NoError(t, deep.Check(on[complex128](d)))
		assert.Regexp(t, `^100% emulated with \d+ moduli$`, d.Emulation().String())
		require.NoError(t, localtest.Plain[float64](5, 4, 3).Check(on[float64](d)))
		assert.Equal(t, gpu.Emulation{TooSmall: 5 * 4 * 3}, d.Emulation())

		d = open(t, eager)
		require.NoError(t, deep.Check(on[complex128](d)))
		assert.Zero(t, d.Emulation())
	})
}

func TestGPUTakesMatricesLargerThanItsMemory(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		d := open(t, driver, gpu.WithMemory(1<<20))
		p := localtest.Plain[float64](700, 600, 11)
		assert.NoError(t, p.Check(on[float64](d)), "pageable")
		assert.NoError(t, pinned(t, d, p).Check(on[float64](d)), "pinned")
	})
}

func TestTheGPUsOwnMemoryIsALimitToo(t *testing.T) {
	machine := &sim.Machine{GPUs: 1, Memory: 10 << 20}
	assert.NoError(t, localtest.Plain[float64](1300, 1200, 2).Check(on[float64](open(t, machine))))
	assert.Greater(t, machine.Counts().Downloaded, machine.Memory)
}

func TestAFullGPULeavesCAsItWas(t *testing.T) {
	d := open(t, &sim.Machine{GPUs: 1, Memory: 20 << 10})
	p := localtest.Plain[float64](100, 100, 100)
	before := slices.Clone(p.C.Data)
	err := p.Run(on[float64](d))
	assert.ErrorIs(t, err, gpu.ErrMemory)
	assert.ErrorContains(t, err, "on the GPU")
	assert.Equal(t, before, p.C.Data)
	assert.NoError(t, localtest.Plain[float64](5, 5, 5).Check(on[float64](d)), "what fits still works")
}

func TestAFailureIsReturnedAndTheDeviceGoesOn(t *testing.T) {
	errInjected := errors.New("injected")
	for _, failing := range []string{"Prepare", "Alloc", "Copy", "Gemm"} {
		var isMended atomic.Bool
		machine := simulated()
		machine.Fail = func(_ int, call string) error {
			if call == failing && !isMended.Load() {
				return errInjected
			}
			return nil
		}
		d := open(t, machine)
		assert.ErrorIs(t, localtest.Plain[float64](9, 8, 7).Run(on[float64](d)), errInjected, failing)
		isMended.Store(true)
		assert.NoError(t, localtest.Plain[float64](9, 8, 7).Check(on[float64](d)), failing)
	}
}

func TestADeviceThatIsNotOpenIsRefused(t *testing.T) {
	closed := open(t, simulated())
	require.NoError(t, closed.Close())
	for d, complaint := range map[*gpu.Device]string{
		closed:          "the device is closed",
		nil:             "did not come from gpu.Open",
		new(gpu.Device): "did not come from gpu.Open",
	} {
		assert.ErrorContains(t, localtest.Plain[float64](2, 2, 2).Run(on[float64](d)), complaint)
		_, err := gpu.Alloc[float64](d, 1)
		assert.ErrorContains(t, err, complaint)
		assert.ErrorContains(t, gpu.Free(d, []float64{1}), complaint)
		assert.Contains(t, d.String(), "GPU")
		if d != closed {
			assert.ErrorContains(t, d.Close(), complaint)
		}
	}
}

func TestGPUCanBeClosedDuringCalls(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		d := open(t, driver)
		var started, callers sync.WaitGroup
		for range 4 {
			started.Add(1)
			callers.Go(func() {
				err := localtest.Plain[float64](20, 20, 20).Check(on[float64](d))
				started.Done()
				for err == nil {
					err = localtest.Plain[float64](20, 20, 20).Check(on[float64](d))
				}
				assert.EqualError(t, err, "the device is closed")
			})
		}
		started.Wait()
		assert.NoError(t, d.Close())
		callers.Wait()
	})
}

// The simulator allocates for all that it queues, so this needs CUDA or its mock.
func checkRepeatedCallsAllocateNothing(t *testing.T, d *gpu.Device) {
	p := localtest.Plain[float64](50, 40, 30)
	p.Beta = 0
	gemm := on[float64](d)
	var err error
	assert.Zero(t, testing.AllocsPerRun(10, func() { err = p.Run(gemm) }))
	assert.NoError(t, err)
}

func TestGPURepeatedCallsAllocateNothing(t *testing.T) {
	checkRepeatedCallsAllocateNothing(t, open(t, gputest.Real(t)))
}
