package gpu_test

import (
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/gpu"
	"github.com/gocosma/gocosma/internal/device/cuda"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/localtest"
	"github.com/gocosma/gocosma/internal/test/sim"
)

func TestOpenRefusesWhatCannotWork(t *testing.T) {
	for complaint, option := range map[string]gpu.Option{
		"no GPU is available: the simulated machine has no GPU": gpu.WithDriver(&sim.Machine{}),
		"there is no GPU 1: CUDA sees 1":                        gpu.WithOrdinal(1),
		"there is no GPU -1":                                    gpu.WithOrdinal(-1),
		"is -5 bytes":                                           gpu.WithMemory(-5),
		"is 4096 bytes: it must be at least 1.0 MiB":            gpu.WithMemory(4096),
	} {
		machine := simulated()
		_, err := gpu.Open(gpu.WithDriver(machine), nil, option)
		assert.ErrorContains(t, err, complaint)
		assert.Zero(t, machine.Counts().Open)
	}
	t.Setenv("COSMA_GPU_STREAMS", "many")
	_, err := gpu.Open(gpu.WithDriver(simulated()))
	assert.ErrorContains(t, err, "COSMA_GPU_STREAMS")
}

func TestLimitsOnMemoryAreKept(t *testing.T) {
	peak := func(t *testing.T, options ...gpu.Option) int {
		machine := simulated()
		require.NoError(t, localtest.Plain[float64](600, 600, 2).Check(on[float64](open(t, machine, options...))))
		return machine.Counts().Peak
	}
	const allOfC = 8 * 600 * 600
	assert.Greater(t, peak(t), allOfC)
	assert.LessOrEqual(t, peak(t, gpu.WithMemory(1<<20)), 1<<20)
	t.Run("variable", func(t *testing.T) {
		t.Setenv("COSMA_GPU_MAX_MEMORY", "1")
		assert.LessOrEqual(t, peak(t), 1<<20)
		assert.Greater(t, peak(t, gpu.WithMemory(0)), allOfC, "the option wins")
	})
	t.Run("tile", func(t *testing.T) {
		t.Setenv("COSMA_GPU_MAX_TILE_N", "60")
		assert.Less(t, peak(t), allOfC/4)
	})
}

func Test3MIsOnlyUsedWhenAskedFor(t *testing.T) {
	uses3M := func(options ...gpu.Option) bool {
		var hasSplit atomic.Bool
		machine := simulated()
		machine.Fail = func(_ int, call string) error {
			if call == "Split" {
				hasSplit.Store(true)
			}
			return nil
		}
		require.NoError(t, localtest.Plain[complex64](3, 3, 3).Check(on[complex64](open(t, machine, options...))))
		return hasSplit.Load()
	}
	assert.False(t, uses3M())
	assert.True(t, uses3M(gpu.With3M(true)))
	t.Setenv("COSMA_3M", "ON")
	assert.True(t, uses3M())
	assert.False(t, uses3M(gpu.With3M(false)))
}

func TestOnMockCUDA(t *testing.T) {
	if !localtest.InOwnProcess(t, gputest.MockMachine(t, 1)...) {
		return
	}
	d, err := gpu.Open()
	require.NoError(t, err)
	assert.Equal(t, "GPU 0: Mock GPU 0, cuBLAS 12.0", d.String())
	conform(t, d)
	checkRepeatedCallsAllocateNothing(t, d)
	assert.NoError(t, d.Close())
}

func TestMockCUDAWithNoDevice(t *testing.T) {
	if localtest.InOwnProcess(t, gputest.MockMachine(t, 0)...) {
		_, err := gpu.Open()
		assert.EqualError(t, err, "no GPU is available: CUDA sees no device")
	}
}

func TestTheCurrentGPUIsTheDefaultAndStaysCurrent(t *testing.T) {
	if !localtest.InOwnProcess(t, gputest.MockMachine(t, 3)...) {
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// use goes through all of the package's calls, and returns the device's name.
	use := func(options ...gpu.Option) string {
		d, err := gpu.Open(options...)
		require.NoError(t, err)
		require.NoError(t, pinned(t, d, localtest.Plain[float64](5, 4, 3)).Check(on[float64](d)))
		require.NoError(t, d.Close())
		return d.String()
	}
	assert.Contains(t, use(), "Mock GPU 0")
	_, hasCurrent := cuda.Driver{}.Current()
	assert.False(t, hasCurrent)

	programs, err := cuda.Driver{}.Open(1)
	require.NoError(t, err)
	require.NoError(t, programs.PushCurrent())
	assert.Contains(t, use(), "Mock GPU 1")
	assert.Contains(t, use(gpu.WithOrdinal(2)), "Mock GPU 2")
	current, _ := cuda.Driver{}.Current()
	assert.Equal(t, 1, current)
}
