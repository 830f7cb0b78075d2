package cosma_test

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/sim"
	"github.com/gocosma/gocosma/internal/test/testenv"
	"github.com/gocosma/gocosma/internal/wire"
	"github.com/gocosma/gocosma/layout"
)

// failing returns two GPUs, of which the second fails a call while the switch is on.
func failing(call string, cause error) (*sim.Machine, *atomic.Bool) {
	machine, on := simulated(2), new(atomic.Bool)
	machine.Fail = func(ordinal int, name string) error {
		if on.Load() && ordinal == 1 && name == call {
			return cause
		}
		return nil
	}
	return machine, on
}

// inSlabs returns a 64×64 matrix of one value, in ordinary memory on two ranks.
func inSlabs(t *testing.T, ctx *cosma.Context, value float64) *cosma.Matrix[float64] {
	m := cosma.Wrap(ctx, layout.RowSlabs(64, 32, 32), layout.Array[float64]{Data: make([]float64, 32*64)})
	require.NoError(t, m.Fill(func(int, int) float64 { return value }))
	return m
}

func TestAWantOfGPUMemoryShowsBeforeCIsTouched(t *testing.T) {
	for _, call := range []string{"Alloc", "Prepare"} {
		machine, on := failing(call, device.ErrOutOfMemory)
		on.Store(true)
		eachRank(t, 2, onGPU(machine), func(ctx *cosma.Context) {
			a, c := inSlabs(t, ctx, 1), inSlabs(t, ctx, 7)
			plan, err := cosma.PlanFor(ctx, a, a, c, cosma.WithSteps("pm2"))
			require.NoError(t, err)
			assert.ErrorIs(t, plan.Multiply(1, a, a, 1, c), cosma.ErrMemory)
			assert.False(t, ctx.Last().Started)
			assertAll(t, c, 7)

			on.Store(false)
			assert.NoError(t, plan.Multiply(1, a, a, 1, c))
			assertAll(t, c, 71)
		})
	}
}

func TestMemoryThatWasGivenUpIsReservedAgain(t *testing.T) {
	machine := &sim.Machine{GPUs: 1, Memory: 1 << 20}
	eachRank(t, 2, onGPU(machine), func(ctx *cosma.Context) {
		a, c := inSlabs(t, ctx, 1), inSlabs(t, ctx, 0)
		require.NoError(t, cosma.Gemm(ctx, 1, a, a, 1, c))
		_, err := cosma.NewDeviceMatrix[float64](ctx, layout.Single(1<<10, 1<<7, 0)) // takes the whole GPU
		require.NoError(t, err)
		assert.ErrorIs(t, cosma.Gemm(ctx, 1, a, a, 1, c), cosma.ErrMemory)
		assert.False(t, ctx.Last().Started)
		assertAll(t, c, 64)
	})
}

func TestAProductNeedsNoPinnedMemory(t *testing.T) {
	machine, on := failing("Pin", device.ErrOutOfMemory)
	on.Store(true)
	eachRank(t, 2, append(onGPU(machine), cosma.WithSharedMemory(false)), func(ctx *cosma.Context) {
		a, c := inSlabs(t, ctx, 1), inSlabs(t, ctx, 7)
		plan, err := cosma.PlanFor(ctx, a, a, c, cosma.WithSteps("pm2"))
		require.NoError(t, err)
		assert.NoError(t, plan.Multiply(1, a, a, 1, c))
		assertAll(t, c, 71)
	})
	assert.Positive(t, machine.Counts().PageableCopies)
}

// ucxLink refuses device memory unless its rank's GPU is current, as UCX does.
type ucxLink struct {
	wire.Link
	machine  *sim.Machine
	onDevice map[wire.Request]bool
	carried  *atomic.Int64
}

var errNoCUDAContext = errors.New("no CUDA context is current")

func (l ucxLink) post(start func(int, int, wire.Buffer) (wire.Request, error), peer, tag int, b wire.Buffer) (wire.Request, error) {
	if b.OnDevice && !l.machine.IsCurrent(l.Rank()) {
		return 0, errNoCUDAContext
	}
	request, err := start(peer, tag, b)
	if b.OnDevice {
		l.onDevice[request] = true
		l.carried.Add(1)
	}
	return request, err
}

func (l ucxLink) Send(peer, tag int, b wire.Buffer) (wire.Request, error) {
	return l.post(l.Link.Send, peer, tag, b)
}

func (l ucxLink) Recv(peer, tag int, b wire.Buffer) (wire.Request, error) {
	return l.post(l.Link.Recv, peer, tag, b)
}

// Test advances all messages, and so may touch any that is in flight.
func (l ucxLink) Test(r wire.Request) (bool, error) {
	if len(l.onDevice) > 0 && !l.machine.IsCurrent(l.Rank()) {
		return false, errNoCUDAContext
	}
	done, err := l.Link.Test(r)
	if done {
		delete(l.onDevice, r)
	}
	return done, err
}

func TestTheGPUIsCurrentWhileMPIHasItsMemory(t *testing.T) {
	t.Setenv("COSMA_GPU_TRANSPORT", "mpi")
	var carried atomic.Int64
	for seed := range uint64(10) {
		c, machine := deviceCase(seed, 4), simulated(4)
		c.Nodes = nil
		require.NoError(t, comm.Run(4, func(world comm.Comm) error {
			aware := wire.Tap(world, (&spy{deviceAware: true}).tap)
			return c.Run(wire.Tap(aware, func(link wire.Link) wire.Link {
				return ucxLink{Link: link, machine: machine, onDevice: map[wire.Request]bool{}, carried: &carried}
			}), onGPU(machine)...)
		}))
		assert.False(t, machine.IsCurrent(0), "and no longer")
	}
	assert.Positive(t, carried.Load())
}

// stallingDriver opens devices that never send over NCCL while a switch is on.
type stallingDriver struct {
	device.Driver
	stalls *atomic.Bool
}

type stallingDevice struct {
	device.Device
	stalls *atomic.Bool
}

type stallingRing struct {
	device.Ring
	stalls *atomic.Bool
}

func (d stallingDriver) Open(ordinal int) (device.Device, error) {
	dev, err := d.Driver.Open(ordinal)
	return stallingDevice{Device: dev, stalls: d.stalls}, err
}

func (d stallingDevice) JoinRing(id device.RingID, size, rank int) (device.Ring, error) {
	ring, err := d.Device.JoinRing(id, size, rank)
	return stallingRing{Ring: ring, stalls: d.stalls}, err
}

func (r stallingRing) Exchange(s device.Stream, messages []device.RingMessage) error {
	if r.stalls.Load() {
		return nil
	}
	return r.Ring.Exchange(s, messages)
}

// closeAfterStall has rank 1 leave rank 0's NCCL waiting, until a time-out.
func closeAfterStall(t *testing.T, world comm.Comm, driver device.Driver) {
	var stalls atomic.Bool
	ctx, err := cosma.New(world, onGPU(stallingDriver{Driver: driver, stalls: &stalls})...)
	require.NoError(t, err)
	plan, a, b, c := native[float64](t, ctx, 64, 64, 64, cosma.WithSteps("pn2"), cosma.OnDevice())
	require.NoError(t, plan.Multiply(1, a, b, 0, c))
	stalls.Store(world.Rank() == 1)
	ctx.SetTimeout(300 * time.Millisecond)
	assert.ErrorIs(t, plan.Multiply(1, a, b, 0, c), cosma.ErrBroken)
	assert.NotContains(t, fmt.Sprint(ctx.Close()), "for ever")
}

func TestGPUClosesAfterNCCLTimesOut(t *testing.T) {
	t.Run("simulated", func(t *testing.T) {
		t.Setenv("COSMA_GPU_TRANSPORT", "nccl")
		machine := simulated(2)
		assert.NoError(t, comm.Run(2, func(world comm.Comm) error {
			closeAfterStall(t, world, machine)
			return nil
		}))
	})
	t.Run("real", func(t *testing.T) {
		driver := gputest.Real(t)
		onMPI(t, testenv.OpenMPI, 2, func(world comm.Comm) {
			require.NoError(t, os.Setenv("NCCL_HOSTID", fmt.Sprint("host", world.Rank())))
			closeAfterStall(t, world, driver)
		}, "COSMA_GPU_ALL_RANKS=on", "COSMA_GPU_TRANSPORT=nccl", "NCCL_SOCKET_IFNAME=lo")
	})
}

func TestCloseReturnsAfterAnErrorOfNCCL(t *testing.T) {
	t.Setenv("COSMA_GPU_TRANSPORT", "nccl")
	machine, on := failing("Ring", errors.New("the network is down"))
	var planned sync.WaitGroup
	planned.Add(2)
	assert.NoError(t, comm.Run(2, func(world comm.Comm) error {
		ctx, err := cosma.New(world, onGPU(stallingDriver{Driver: machine, stalls: stallsOn(world, 0, on)})...)
		require.NoError(t, err)
		plan, a, b, c := native[float64](t, ctx, 64, 64, 64, cosma.WithSteps("pn2"), cosma.OnDevice())
		planned.Done()
		planned.Wait()
		on.Store(true)
		assert.ErrorContains(t, plan.Multiply(1, a, b, 0, c), "the network is down")
		assert.NotContains(t, fmt.Sprint(ctx.Close()), "for ever")
		return nil
	}))
}

// stallsOn returns a switch on one rank, and on the others one that stays off.
func stallsOn(world comm.Comm, rank int, on *atomic.Bool) *atomic.Bool {
	if world.Rank() == rank {
		return on
	}
	return new(atomic.Bool)
}
