package cosma_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/test/cases"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/sim"
	"github.com/gocosma/gocosma/internal/test/testenv"
	"github.com/gocosma/gocosma/internal/wire"
	"github.com/gocosma/gocosma/layout"
)

func onGPU(driver device.Driver) []cosma.Option {
	return []cosma.Option{cosma.WithDriver(driver), cosma.WithBackend(cosma.GPU), cosma.WithTimeout(time.Minute)}
}

func simulated(gpus int) *sim.Machine { return &sim.Machine{GPUs: gpus, Memory: 1 << 30} }

// deviceCase returns a random case with some or all of its operands on the GPU.
func deviceCase(seed uint64, ranks int) cases.Case {
	c := cases.Random(seed, ranks)
	c.Memory = 0
	c.A.OnDevice = seed%5 != 1
	c.B.OnDevice = seed%5 != 2
	c.C.OnDevice = seed%5 != 3
	c.C.RowMajor = false
	c.C.Op = dense.NoTrans
	if c.C.Layout != nil {
		c.C = cases.Operand{Layout: layout.BlockCyclic{Rows: c.M, Cols: c.N, BlockRows: 5, BlockCols: 8, GridRows: 1 + int(seed%2)*(ranks/2)/2, GridCols: (ranks + 1) / 2}, OnDevice: c.C.OnDevice}
	}
	if c.Move && c.A.OnDevice != c.C.OnDevice {
		c.Alpha, c.Beta = 1, 0
	}
	return c
}

func assertReleased(t *testing.T, machine *sim.Machine) {
	t.Helper()
	c := machine.Counts()
	assert.Zero(t, [...]int{c.Open, c.Pinned, c.Allocated, c.Imports}, "devices, pins, bytes and mappings that are left")
}

func TestHostMatricesOnSimulatedGPUs(t *testing.T) {
	for seed := range testenv.Seeds(300) {
		// Made-up nodes share the machine's GPUs, so each rank keeps to a part of their memory.
		ranks, each := 1+int(seed%7), 1<<(14+seed%2*10)
		t.Setenv("COSMA_GPU_MAX_MEMORY", fmt.Sprint(each, "B"))
		c, machine := cases.Random(seed, ranks), &sim.Machine{GPUs: []int{1, 2, 8}[seed%3], Memory: ranks * each, Seed: seed}
		if machine.GPUs < ranks {
			c.Steps = "" // they would ask for more ranks than drive GPUs
		}
		runCase(t, c, ranks, onGPU(machine)...)
		assertReleased(t, machine)
	}
}

func TestDeviceMatricesOnSimulatedGPUs(t *testing.T) {
	t.Setenv("COSMA_GPU_STAGING_MEMORY", "4KiB")
	for _, transport := range []string{"auto", "ipc", "nccl", "staging"} {
		t.Run(transport, func(t *testing.T) {
			t.Setenv("COSMA_GPU_TRANSPORT", transport)
			for seed := range testenv.Seeds(100) {
				ranks := 1 + int(seed%6)
				c, machine := deviceCase(seed, ranks), &sim.Machine{GPUs: ranks, Memory: 1 << 30, Seed: seed, NoNCCL: transport == "auto"}
				if transport == "ipc" || transport == "nccl" {
					c.Nodes = nil
				}
				runCase(t, c, ranks, onGPU(machine)...)
				assertReleased(t, machine)
			}
		})
	}
}

// runOnOneContext runs cases on one context, since opening a real GPU is slow.
func runOnOneContext(world comm.Comm, driver device.Driver, onDevice bool) error {
	ctx, err := cosma.New(world, onGPU(driver)...)
	for seed := uint64(0); seed < 60 && err == nil; seed++ {
		c := deviceCase(seed, world.Size())
		if !onDevice {
			c = cases.Random(seed, world.Size())
			c.Memory, c.Steps = 0, ""
		}
		if err = c.RunOn(ctx); err != nil {
			err = fmt.Errorf("%+v: %w", c, err)
		}
	}
	return errors.Join(err, ctx.Close())
}

func TestGPUWithGoroutineRanks(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		for _, ranks := range []int{1, 4} {
			require.NoError(t, comm.Run(ranks, func(world comm.Comm) error { return runOnOneContext(world, driver, false) }))
		}
		t.Setenv("COSMA_GPU_ALL_RANKS", "on")
		for _, ranks := range []int{1, 3} {
			require.NoError(t, comm.Run(ranks, func(world comm.Comm) error { return runOnOneContext(world, driver, true) }))
		}
	})
}

func TestGPUWithMPIRanks(t *testing.T) {
	driver := gputest.Real(t)
	t.Run("host", func(t *testing.T) {
		onMPI(t, testenv.OpenMPI, 4, func(world comm.Comm) { require.NoError(t, runOnOneContext(world, driver, false)) })
	})
	for _, transport := range []string{"ipc", "nccl", "staging"} {
		t.Run(transport, func(t *testing.T) {
			onMPI(t, testenv.OpenMPI, 3, func(world comm.Comm) {
				// NCCL accepts ranks on one GPU only if it takes them for different hosts.
				require.NoError(t, os.Setenv("NCCL_HOSTID", fmt.Sprint("host", world.Rank())))
				require.NoError(t, runOnOneContext(world, driver, true))
			}, "COSMA_GPU_ALL_RANKS=on", "COSMA_GPU_TRANSPORT="+transport, "COSMA_GPU_STAGING_MEMORY=16KiB", "NCCL_SOCKET_IFNAME=lo")
		})
	}
}

func TestGPUWrapsACallersPointer(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		eachRank(t, 1, onGPU(driver), func(ctx *cosma.Context) {
			l := layout.Single(2, 2, 0)
			owner, err := cosma.NewDeviceMatrix[float64](ctx, l)
			require.NoError(t, err)
			require.NoError(t, owner.Scatter(0, layout.Array[float64]{Rows: 2, Cols: 2, Data: []float64{1, 2, 3, 4}, RowMajor: true}))
			only := slices.Collect(owner.DeviceBlocks())[0]
			a, c := cosma.WrapDevice[float64](ctx, l, only.DeviceArray), make([]float64, 4)
			require.NoError(t, cosma.Gemm(ctx, 1, a, a.T(), 0, cosma.Wrap(ctx, l, layout.Array[float64]{Data: c})))
			assert.Equal(t, []float64{5, 11, 11, 25}, c)
			transpose, err := a.T().Gather(0)
			require.NoError(t, err)
			assert.Equal(t, []float64{1, 2, 3, 4}, transpose.Data)
			assert.ErrorContains(t, cosma.WrapDevice[float64](ctx, l, cosma.DeviceArray{}).Err(), "memory of this rank's GPU")
		})
	})
}

func TestGPUOutOfMemoryIsAnErrorOnAllRanks(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		eachRank(t, 2, onGPU(driver), func(ctx *cosma.Context) {
			_, err := cosma.NewDeviceMatrix[float64](ctx, layout.Single(1<<20, 1<<20, 1))
			assert.ErrorContains(t, err, "rank 1: cannot allocate 8.0 TiB on the GPU")
			assert.ErrorIs(t, err, cosma.ErrMemory)
			assertUsable(t, ctx)
		})
	})
}

func TestOneRankDrivesEachGPU(t *testing.T) {
	machine := simulated(2)
	eachRank(t, 12, onGPU(machine), func(ctx *cosma.Context) {
		plan, a, b, c := native[float64](t, ctx, 240, 240, 240)
		assert.NoError(t, plan.Multiply(1, a, b, 0, c))
		assert.Equal(t, 2, plan.Report().RanksUsed())
		assert.Contains(t, plan.Report().IdleReason, "one rank drives each GPU")
		assert.Equal(t, int64(3*8*240*240/12), plan.Report().Memory, "all ranks hold their share, and none needs a buffer")
		assert.Zero(t, plan.Report().MessageBytes)
	})
	assert.Equal(t, map[int]int{0: 1, 1: 1}, machine.Counts().Opened)
	assert.Zero(t, machine.Counts().PageableCopies)
}

func TestRanksThatChooseOneGPUAreTold(t *testing.T) {
	eachRank(t, 2, onGPU(withCurrentGPU{Machine: simulated(2), ordinal: 0}), func(ctx *cosma.Context) {
		assert.Contains(t, ctx.Info().Notes, "ranks 0 and 1 have made the same GPU current, and leave another unused: give each its own, or make none current")
	})
}

func TestAutoChoosesTheFasterBackend(t *testing.T) {
	machine := simulated(1)
	machine.Flops, machine.Bus = 5e13, 5e10
	eachRank(t, 2, []cosma.Option{cosma.WithDriver(machine)}, func(ctx *cosma.Context) {
		small, _, _, _ := native[float64](t, ctx, 20, 20, 20)
		assert.NotEqual(t, cosma.GPU, small.Report().Backend)
		assert.Zero(t, machine.Counts().Open)
		large, _, _, _ := native[float64](t, ctx, 2000, 2000, 2000)
		assert.Equal(t, cosma.GPU, large.Report().Backend)
	})
}

func TestTheDevicePathIsAgreedAndReported(t *testing.T) {
	t.Setenv("COSMA_GPU_ALL_RANKS", "on")
	for _, c := range []struct {
		setting string
		machine *sim.Machine
		want    string
	}{
		{"auto", simulated(2), "^CUDA IPC$"},
		{"auto", &sim.Machine{GPUs: 2, NoIPC: true}, `^NCCL \(no CUDA IPC`},
		{"auto", &sim.Machine{GPUs: 1, NoIPC: true}, `^pinned staging .*ranks 0 and 1 share a GPU.*cannot carry GPU memory`},
		{"mpi", simulated(2), "COSMA_GPU_TRANSPORT=mpi cannot be used: .*cannot carry GPU memory"},
	} {
		t.Setenv("COSMA_GPU_TRANSPORT", c.setting)
		c.machine.Memory = 1 << 30
		eachRank(t, 2, onGPU(c.machine), func(ctx *cosma.Context) {
			plan, err := cosma.NewPlan[float32](ctx, 8, 8, 8, cosma.WithSteps("pn2"), cosma.OnDevice())
			if err != nil {
				assert.Regexp(t, c.want, err.Error())
			} else {
				assert.Regexp(t, c.want, plan.Report().DeviceTransport)
			}
		})
		assertReleased(t, c.machine)
	}
}

// Any transport can carry the memory of simulated GPUs, and here one says so.
func TestDeviceMatricesOverAGPUAwareTransport(t *testing.T) {
	t.Setenv("COSMA_GPU_TRANSPORT", "mpi")
	for seed := range uint64(30) {
		c, machine := deviceCase(seed, 4), simulated(4)
		require.NoError(t, comm.Run(4, func(world comm.Comm) error {
			return c.Run(wire.Tap(world, (&spy{deviceAware: true}).tap), onGPU(machine)...)
		}), "%+v", c)
	}
}

func TestAFailingGPUIsNamedOnAllRanks(t *testing.T) {
	for _, call := range []string{"Gemm", "Copy"} {
		for _, options := range [][]cosma.PlanOption{nil, {cosma.OnDevice()}} {
			var failing atomic.Bool
			machine := simulated(4)
			machine.Fail = func(ordinal int, name string) error {
				if failing.Load() && ordinal == 2 && name == call {
					return errors.New("the GPU fell off the bus")
				}
				return nil
			}
			eachRank(t, 4, append(onGPU(machine), cosma.WithSharedMemory(false)), func(ctx *cosma.Context) {
				plan, a, b, c := native[float64](t, ctx, 30, 30, 30, append(options, cosma.WithSteps("pn2,pk2,sk3,sm2"))...)
				failing.Store(true)
				assert.EqualError(t, plan.Multiply(1, a, b, 0, c), "rank 2: the GPU fell off the bus")
				failing.Store(false)
				assertUsable(t, ctx)
			})
		}
	}
}

func TestAnUploadInManyRounds(t *testing.T) {
	for seed := range uint64(20) {
		machine := simulated(2)
		machine.Seed = seed
		runCase(t, cases.Case{
			Kind: dense.Float64, M: 61, N: 63, K: 63, Alpha: 1, Move: true, Memory: 20 << 10,
			A: cases.Operand{Layout: layout.RowSlabs(63, 30, 31)}, C: cases.Operand{Layout: layout.ColSlabs(61, 31, 32), OnDevice: true},
		}, 2, onGPU(machine)...)
	}
}
