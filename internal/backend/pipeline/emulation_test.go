package pipeline_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/backend/pipeline"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	described "github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/ozaki"
	"github.com/gocosma/gocosma/internal/settings"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/sim"
)

// Package ozaki tests the error bound. These tests multiply integers, which come out exact.

var emulating = settings.GPU{Emulation: true}

func TestGPURandomEmulatedPipelines(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		longest, runs := 1500, 40
		if !gputest.IsReal(driver) {
			longest, runs = 300, 12
		}
		var total backend.Tally
		for seed := range runs {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				c := newRandomCase(seed, longest, pinned, pageable, onDevice)
				c.config.Emulation = true
				c.config.Memory *= 16
				c.problem.k += longest / 2
				if !gputest.IsReal(driver) {
					c.problem.m = 1 + c.problem.m/16
				}
				b := openWith(t, gputest.Eager(driver, gputest.SlowBus), c.config)
				b.SetLargestPatch(longest/25, longest/3)
				switch seed % 8 {
				case 3:
					newProduct[complex128](t, b.Device(), c.problem).check(t, b, c.terms)
				case 7:
					newProduct[complex64](t, b.Device(), c.problem).check(t, b, c.terms)
				case 0, 2, 5:
					newProduct[float32](t, b.Device(), c.problem).check(t, b, c.terms)
				default:
					newProduct[float64](t, b.Device(), c.problem).check(t, b, c.terms)
				}
				require.Equal(t, float64(c.problem.m*c.problem.n*c.problem.k), b.Tally().Total())
				total.Add(b.Tally())
			})
		}
		assert.Greater(t, total.Emulated, total.Total()*0.8, total)
	})
}

func TestGPUEmulatesEveryOpAndScalar(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		b := open(t, gputest.Eager(driver, gputest.FastBus), emulating)
		for _, opA := range complexOps {
			for _, opB := range complexOps {
				newProduct[complex64](t, b.Device(), problem{m: 5, n: 3, k: 130, opA: opA, opB: opB, beta: 2 - 1i}).check(t, b, 1)
			}
		}
		assert.Equal(t, b.Tally().Total(), b.Tally().Emulated)
	})
}

// Each patch has its own verdict, and one that needs more moduli has the lines converted again.
func TestGPUPatchesAreJudgedApart(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		const m, n, k = 8, 12, 128
		a := make([]float64, m*k)
		b := make([]float64, k*n)
		for at := range a {
			a[at] = float64(1 + at%3)
		}
		for at := range b {
			b[at] = float64(1 + at%5)
		}
		b[1+4*k] = math.NaN() // in the second column of patches
		b[2+8*k] = 512        // in the third, where it meets zeros
		clear(a[2*m : 3*m])
		want := make([]float64, m*n)
		for at := range want {
			for l := range k {
				want[at] += a[at%m+l*m] * b[l+at/m*k]
			}
		}

		gpu := open(t, gputest.Eager(driver, gputest.FastBus), emulating)
		gpu.SetLargestPatch(4, 4)
		c := make([]float64, m*n)
		g := dense.Gemm{Alpha: 1, A: dense.ViewOf(a, m, k, m), B: dense.ViewOf(b, k, n, k), C: dense.ViewOf(c, m, n, m)}
		require.NoError(t, gpu.Accumulate(&backend.Term{Gemm: g, First: true, Last: true}))
		assert.Equal(t, fmt.Sprint(want), fmt.Sprint(c))
		assert.Equal(t, "67% emulated with 14 to 15 moduli; 33% native: NaN or Inf", gpu.Tally().String())
	})
}

func TestEmulationSaysWhyItIsRefused(t *testing.T) {
	const m, n, k = 64, 128, 256
	for _, c := range []struct {
		machine *sim.Machine
		memory  int64
		k       int
		want    backend.Tally
	}{
		{machine: &sim.Machine{}, k: k, want: backend.Tally{Emulated: m * n * k, FewestModuli: 15, MostModuli: 15}},
		{machine: &sim.Machine{}, k: 64, want: backend.Tally{TooSmall: m * n * 64}},
		{machine: &sim.Machine{}, k: k, memory: 16 << 10, want: backend.Tally{NoMemory: m * n * k}},
		{machine: &sim.Machine{NoInt8: true}, k: k, want: backend.Tally{NoTensorCores: m * n * k}},
	} {
		c.machine.GPUs = 1
		c.machine.Memory = 1 << 30
		c.machine.Flops = 1e7
		b := open(t, c.machine, settings.GPU{Emulation: true, Memory: c.memory})
		newProduct[float64](t, b.Device(), problem{m: m, n: n, k: c.k, a: onDevice, b: onDevice, c: onDevice}).check(t, b, 1)
		assert.Equal(t, c.want, b.Tally())
		assert.Equal(t, c.want.Emulated == 0, c.machine.Counts().Int8MultiplyAdds == 0)
	}
}

func TestEmulationKeepsToTheMemoryLimit(t *testing.T) {
	const limit = 400 << 10
	machine := &sim.Machine{GPUs: 1, Memory: 1 << 30}
	b := open(t, gputest.Eager(machine, gputest.FastBus), settings.GPU{Emulation: true, Memory: limit})
	newProduct[float32](t, b.Device(), problem{m: 30, n: 40, k: 700}).check(t, b, 1)
	assert.Equal(t, b.Tally().Total(), b.Tally().Emulated)
	assert.LessOrEqual(t, machine.Counts().Peak, limit)
}

func TestWithoutPinnedMemoryAProductIsNative(t *testing.T) {
	machine := &sim.Machine{GPUs: 1, Memory: 1 << 30}
	machine.Fail = func(_ int, call string) error {
		if call == "Pin" {
			return errors.New("not allowed")
		}
		return nil
	}
	b := open(t, gputest.Eager(machine, gputest.FastBus), emulating)
	newProduct[float64](t, b.Device(), problem{m: 3, n: 4, k: 256, a: pageable, b: pageable, c: pageable}).check(t, b, 1)
	assert.Equal(t, backend.Tally{NoMemory: 3 * 4 * 256}, b.Tally())
}

func TestAScoutSparesTheDeviceWhatItWouldRefuse(t *testing.T) {
	const n = 256
	for _, op := range realOps {
		banded := make([]float64, n*n)
		for i := range n {
			banded[i+i*n] = 2
		}
		want := make([]float64, n*n)
		for at, x := range banded {
			want[at] = x * x
		}
		machine := &sim.Machine{GPUs: 1, Memory: 1 << 30}
		b := open(t, gputest.Eager(machine, gputest.FastBus), emulating)
		b.SetLargestPatch(n, n)
		a := dense.ViewOf(banded, n, n, n)
		g := dense.Gemm{Alpha: 1, OpA: op, OpB: op, A: a, B: a, C: dense.ViewOf(make([]float64, n*n), n, n, n)}
		product[float64]{gemm: g, want: want}.check(t, b, 1)
		assert.Equal(t, backend.Tally{WideRange: n * n * n}, b.Tally())
		assert.Zero(t, machine.Counts().Int8MultiplyAdds)
	}
}

func TestOnlyWideAndDeepProductsGainOnAnH100(t *testing.T) {
	h100 := described.OnPaper(described.Paper{Ranks: 1, HasGPUs: true})
	speedup := func(m, n, k int, kind dense.Kind) float64 {
		return pipeline.Speedup(dense.MNK{M: m, N: n, K: k}, kind, h100.GPUOf(0))
	}
	assert.Greater(t, speedup(16384, 16384, 16384, dense.Float64), 1.35)
	assert.Equal(t, 1.0, speedup(16384, 16384, 256, dense.Float64))
	assert.Equal(t, 1.0, speedup(16384, 256, 16384, dense.Float64))
	for _, side := range []int{1, 16, 64, 256} {
		assert.Equal(t, 1.0, speedup(side, side, 1<<20, dense.Complex64), side)
	}
}

func TestAFailureInEmulationIsReportedAndForgotten(t *testing.T) {
	broken := errors.New("broken")
	for _, call := range []string{"PrepareResidues", "Copy", "Measure", "Magnitudes", "LeastCosines", "Residues", "MultiplyPlanes", "Rebuild"} {
		var failing string
		machine := &sim.Machine{GPUs: 1, Memory: 1 << 30}
		machine.Fail = func(_ int, asked string) error {
			if asked == failing {
				return broken
			}
			return nil
		}
		b := open(t, gputest.Eager(machine, gputest.SlowBus), emulating)
		p := newProduct[float32](t, b.Device(), problem{m: 3, n: 4, k: 256})
		dense.Slice[float32](p.gemm.A)[0] = 100 // so that the guard multiplies magnitudes
		failing = call
		require.ErrorIs(t, p.run(b, 1, nil), broken, call)
		failing = ""
		newProduct[float32](t, b.Device(), problem{m: 3, n: 4, k: 256}).check(t, b, 1)
	}
}

// idleEmulation is idle, and finds that all lines are flat.
type idleEmulation struct{ idle }

func (idleEmulation) Measure(_ device.Stream, lines device.Lines, report []ozaki.Norms) error {
	for i := range report {
		report[i] = ozaki.Norms{One: float64(lines.Depth()), Two: math.Sqrt(float64(lines.Depth()))}
	}
	return nil
}
func (idleEmulation) Residues(device.Stream, device.Lines, *ozaki.Basis) error { return nil }
func (idleEmulation) MultiplyPlanes(device.Stream, device.Products, int) error { return nil }
func (idleEmulation) Rebuild(device.Stream, device.Products, *ozaki.Basis, complex128, complex128, dense.View) error {
	return nil
}

func TestRepeatedEmulationAllocatesNothing(t *testing.T) {
	dev, err := gputest.Eager(&sim.Machine{GPUs: 1, Memory: 1 << 30}, gputest.SlowBus).Open(0)
	require.NoError(t, err)
	b := pipeline.New(idleEmulation{idle: idle{Device: dev}}, pipeline.Config{GPU: emulating})
	term := &backend.Term{Gemm: newProduct[float32](t, dev, problem{m: 20, n: 300, k: 300}).gemm, First: true, Last: true}
	assert.Zero(t, testing.AllocsPerRun(5, func() { err = cmp.Or(err, b.Reserve(term), b.Accumulate(term)) }))
	assert.Positive(t, b.Tally().Emulated)
	require.NoError(t, errors.Join(err, b.Close()))
}
