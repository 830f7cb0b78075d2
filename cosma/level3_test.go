package cosma_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/test/cases"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/sim"
	"github.com/gocosma/gocosma/internal/test/testenv"
	"github.com/gocosma/gocosma/layout"
)

// withLeaves adds a size of leaf that varies with the seed.
func withLeaves(seed uint64, options []cosma.Option) []cosma.Option {
	orders := []int{1000, 3, 7, 1000, 16}
	return append(slices.Clone(options), cosma.WithLargestLeaf(orders[seed%uint64(len(orders))]))
}

func TestRandomRoutinesOnGoroutines(t *testing.T) {
	t.Parallel()
	for seed := range testenv.Seeds(600) {
		ranks := []int{1, 2, 3, 4, 6, 7, 8, 12}[seed%8]
		runCase(t, cases.RandomRoutine(seed, ranks), ranks, withLeaves(seed, onCPU)...)
	}
}

func TestRandomRoutinesOnMPI(t *testing.T) {
	t.Parallel()
	testenv.EachMPI(t, func(t *testing.T, launcher func(testing.TB) testenv.Launcher) {
		const ranks = 2
		onMPI(t, launcher, ranks, func(world comm.Comm) {
			for seed := range testenv.Seeds(100) {
				c := cases.RandomRoutine(seed, ranks)
				require.NoError(t, c.Run(world, withLeaves(seed, onCPU)...), "%+v", c)
			}
		})
	})
}

// deviceRoutine returns a random routine with some or all of its operands on the GPU.
func deviceRoutine(seed uint64, ranks int) cases.Case {
	c := cases.RandomRoutine(seed, ranks)
	c.Memory = 0
	c.A.OnDevice = seed%7 != 1
	c.B.OnDevice = seed%7 != 2
	c.C.OnDevice = seed%7 != 3
	if c.Routine.Name == "RedistributeTriangle" {
		c.A.OnDevice = c.C.OnDevice
	}
	return c
}

func TestRandomRoutinesOnSimulatedGPUs(t *testing.T) {
	t.Parallel()
	for seed := range testenv.Seeds(150) {
		ranks := 1 + int(seed%6)
		machine := &sim.Machine{GPUs: []int{1, 2, 8}[seed/6%3], Memory: 1 << 30, Seed: seed}
		runCase(t, cases.RandomRoutine(seed, ranks), ranks, withLeaves(seed, onGPU(machine))...)
		assertReleased(t, machine)

		machine = &sim.Machine{GPUs: ranks, Memory: 1 << 30, Seed: seed}
		runCase(t, deviceRoutine(seed, ranks), ranks, withLeaves(seed, onGPU(machine))...)
		assertReleased(t, machine)
	}
}

func TestGPURoutines(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		run := func(ranks int, draw func(seed uint64, ranks int) cases.Case) {
			require.NoError(t, comm.Run(ranks, func(world comm.Comm) error {
				ctx, err := cosma.New(world, append(onGPU(driver), cosma.WithLargestLeaf(16))...)
				for seed := uint64(0); seed < 90 && err == nil; seed++ {
					c := draw(seed, ranks)
					c.Memory = 0
					err = c.RunOn(ctx)
					if err != nil {
						err = fmt.Errorf("%+v: %w", c, err)
					}
				}
				return errors.Join(err, ctx.Close())
			}))
		}
		run(4, cases.RandomRoutine)
		run(1, deviceRoutine)
		t.Setenv("COSMA_GPU_ALL_RANKS", "on")
		run(3, deviceRoutine)
	})
}

// So many blocks are folded, which takes their indices out of order.
func TestATriangleInVeryManyBlocks(t *testing.T) {
	t.Parallel()
	const long, short = 70_000, 9
	cyclic := func(block int) layout.BlockCyclic {
		return layout.BlockCyclic{Rows: long, Cols: short, BlockRows: block, BlockCols: 2, GridRows: 2, GridCols: 1}
	}
	for _, uplo := range []blas.Uplo{blas.Upper, blas.Lower} {
		c := cases.Case{Kind: dense.Float32, M: long, N: short, Alpha: 1, Routine: cases.Routine{Name: "RedistributeTriangle", Uplo: uplo}}
		c.A.Layout = cyclic(1)
		c.C.Layout = cyclic(3)
		runCase(t, c, 2, onCPU...)
	}
}
