package gpu_test

import (
	"runtime"
	"slices"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/gpu"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/localtest"
	"github.com/gocosma/gocosma/layout"
)

// pinned returns a product whose arrays are copies in memory from Alloc.
func pinned[T layout.Scalar](t testing.TB, d *gpu.Device, p localtest.Product[T]) localtest.Product[T] {
	for _, a := range []*layout.Array[T]{&p.A, &p.B, &p.C} {
		data, err := gpu.Alloc[T](d, len(a.Data))
		require.NoError(t, err)
		copy(data, a.Data)
		a.Data = data
	}
	return p
}

func TestGPUPinsFromAllocToFree(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		d := open(t, driver)
		witness, err := driver.Open(0)
		require.NoError(t, err)
		defer func() { assert.NoError(t, witness.Close()) }()
		isPinned := func(data []complex128) bool { return witness.IsPinned(dense.ViewOf(data, len(data), 1, len(data))) }

		var all [][]complex128
		for _, n := range []int{1, 1, 255, 256, 257, 1 << 18} {
			data, err := gpu.Alloc[complex128](d, n)
			require.NoError(t, err)
			assert.True(t, slices.Equal(make([]complex128, n), data))
			assert.Equal(t, n, cap(data))
			all = append(all, data)
		}
		runtime.GC()
		for _, data := range all {
			assert.True(t, isPinned(data))
			assert.NoError(t, gpu.Free(d, data))
			assert.False(t, isPinned(data))
		}
	})
}

func TestPinnedMatricesNeedNoBuffers(t *testing.T) {
	machine := simulated()
	d := open(t, machine)
	require.NoError(t, pinned(t, d, localtest.Plain[float32](70, 60, 50)).Check(on[float32](d)))
	assert.Equal(t, 3, machine.Counts().Pinned)
	assert.Zero(t, machine.Counts().PageableCopies)

	require.NoError(t, d.Close())
	counts := machine.Counts()
	assert.Zero(t, counts.Pinned)
	assert.Zero(t, counts.Allocated)
	assert.Zero(t, counts.Open)
}

func TestGPUSlicesOutliveFreeAndClose(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		d := open(t, driver)
		p := pinned(t, d, localtest.Plain[float64](70, 60, 50))
		require.NoError(t, gpu.Free(d, p.A.Data))
		assert.ErrorContains(t, gpu.Free(d, p.A.Data), "freed already")
		runtime.GC()
		assert.NoError(t, p.Check(on[float64](d)))

		result := slices.Clone(p.C.Data)
		require.NoError(t, d.Close())
		runtime.GC()
		assert.Equal(t, result, p.C.Data)
	})
}

func TestBadAllocationsAreRefused(t *testing.T) {
	d := open(t, simulated())
	_, err := gpu.Alloc[float64](d, -1)
	assert.ErrorContains(t, err, "cannot allocate -1 elements")
	_, err = gpu.Alloc[complex128](d, 1<<62)
	assert.ErrorContains(t, err, "want 0 to 2^40")
	_, err = gpu.Alloc[complex128](d, 1<<40)
	assert.ErrorIs(t, err, gpu.ErrMemory)

	none, err := gpu.Alloc[float64](d, 0)
	require.NoError(t, err)
	assert.Empty(t, none)
	assert.NoError(t, gpu.Free(d, none))

	data, err := gpu.Alloc[float64](d, 10)
	require.NoError(t, err)
	const complaint = "not one that Alloc returned for this device"
	assert.ErrorContains(t, gpu.Free(d, make([]float64, 10)), complaint)
	assert.ErrorContains(t, gpu.Free(d, data[1:]), complaint)
	assert.ErrorContains(t, gpu.Free(open(t, simulated()), data), complaint)
	assert.NoError(t, gpu.Free(d, data))
}

func TestMemoryThatCannotBePinned(t *testing.T) {
	machine := simulated()
	machine.Fail = func(_ int, call string) error {
		if call == "Pin" {
			return device.ErrOutOfMemory
		}
		return nil
	}
	_, err := gpu.Alloc[float64](open(t, machine), 128)
	assert.ErrorIs(t, err, gpu.ErrMemory)
	assert.ErrorContains(t, err, "cannot pin 1.0 KiB")

	t.Setenv("COSMA_GPU_MEMORY_PINNING", "OFF")
	d := open(t, machine)
	p := pinned(t, d, localtest.Plain[float64](7, 6, 5))
	assert.NoError(t, p.Check(on[float64](d)))
	assert.NoError(t, gpu.Free(d, p.A.Data))
}

// A runtime.Pinner that is collected while it pins something ends the program.
func TestADroppedDeviceKeepsItsMemoryPinned(t *testing.T) {
	machine := simulated()
	d, err := gpu.Open(gpu.WithDriver(machine))
	require.NoError(t, err)
	data, err := gpu.Alloc[float64](d, 1<<16)
	require.NoError(t, err)
	pages := weak.Make(&data[0])
	for range 3 {
		runtime.GC()
	}
	assert.NotNil(t, pages.Value())
	assert.Equal(t, 1, machine.Counts().Pinned)
}
