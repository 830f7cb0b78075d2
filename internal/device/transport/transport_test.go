package transport_test

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/device/transport"
	"github.com/gocosma/gocosma/internal/settings"
	"github.com/gocosma/gocosma/internal/test/sim"
	"github.com/gocosma/gocosma/internal/wire"
)

// watchedDevice counts the calls that would block, and can make an event's calls fail.
type watchedDevice struct {
	device.Device
	blocked              int
	recordErr, isDoneErr error
}

func (d *watchedDevice) Sync(s device.Stream) error {
	d.blocked++
	return d.Device.Sync(s)
}

func (d *watchedDevice) SyncEvent(e device.Event) error {
	d.blocked++
	return d.Device.SyncEvent(e)
}

func (d *watchedDevice) Record(e device.Event, s device.Stream) error {
	if d.recordErr != nil {
		return d.recordErr
	}
	return d.Device.Record(e, s)
}

func (d *watchedDevice) IsDone(e device.Event) (bool, error) {
	if d.isDoneErr != nil {
		return false, d.isDoneErr
	}
	return d.Device.IsDone(e)
}

// hesitantLink is slow to admit that a message is complete, so that they end in any order.
type hesitantLink struct {
	wire.Link
	random *rand.Rand
}

func (l hesitantLink) Test(r wire.Request) (bool, error) {
	if l.random.IntN(4) > 0 {
		return false, nil
	}
	return l.Link.Test(r)
}

func (hesitantLink) Idle(_, _ time.Duration) { runtime.Gosched() }

// Each rank sends so many messages of so many doubles to the next, all with one tag.
// That is more copies than there are events, or slots of the staging buffer.
const (
	ranks    = 3
	messages = 20
	length   = 24
)

// end is a rank, with a workspace that holds what it sends and then what it receives.
type end struct {
	conn      *wire.Conn
	gpu       *watchedDevice
	transport *transport.Transport
	out, in   []float64 // a simulated device's memory is the host's
}

func eachEnd(t *testing.T, path string, seed uint64, f func(end)) {
	machine := &sim.Machine{GPUs: ranks, Memory: 1 << 20, Seed: seed}
	require.NoError(t, comm.Run(ranks, func(world comm.Comm) error {
		link, err := wire.Open(world)
		require.NoError(t, err)
		link = hesitantLink{Link: link, random: rand.New(rand.NewPCG(seed, uint64(world.Rank())))}
		conn, err := wire.NewConn(link, slog.Default(), time.Minute)
		require.NoError(t, err)
		opened, err := machine.Open(world.Rank())
		require.NoError(t, err)
		const half, bytes = messages * length, 2 * 8 * messages * length
		ptr, err := opened.Alloc(bytes)
		require.NoError(t, err)

		workspace := unsafe.Slice((*float64)(ptr), 2*half)
		e := end{conn: conn, gpu: &watchedDevice{Device: opened}, out: workspace[:half], in: workspace[half:]}
		own := transport.Endpoint{Device: e.gpu, Workspace: ptr, Largest: bytes}
		e.transport, err = transport.Connect(conn, make([]int, ranks), settings.GPU{Transport: path, Staging: 2048}, own)
		require.NoError(t, err)
		conn.Device = e.transport
		f(e)
		err = conn.Check("closing", e.transport.Close())
		return errors.Join(err, conn.Close())
	}))
}

// pattern returns what a rank sends in a round.
func pattern(rank, round int) []float64 {
	values := make([]float64, messages*length)
	for i := range values {
		values[i] = float64((i*ranks+rank)*10 + round)
	}
	return values
}

// shift sends the rank's pattern to the next, and returns what has come from the last.
// It spoils each buffer as soon as it may, which shows any copy that is still running.
func (e end) shift(t *testing.T, round int) []float64 {
	rank := e.conn.Rank()
	copy(e.out, pattern(rank, round))
	message := func(buffer []float64, i int) wire.Buffer {
		return wire.Buffer{Ptr: unsafe.Pointer(&buffer[i*length]), Count: length, Kind: dense.Float64, OnDevice: true}
	}
	var sends [messages]wire.Batch
	var receives wire.Batch
	for i := range messages {
		e.conn.PostRecv(&receives, (rank+ranks-1)%ranks, wire.FirstTag, message(e.in, i))
		e.conn.PostSend(&sends[i], (rank+1)%ranks, wire.FirstTag, message(e.out, i))
	}
	e.conn.Flush()
	for i := range sends {
		assert.NoError(t, e.conn.Wait(&sends[i], wire.Activity{Name: "sending"}))
		clear(e.out[i*length:][:length])
	}
	assert.NoError(t, e.conn.Wait(&receives, wire.Activity{Name: "receiving"}))
	defer clear(e.in)
	return slices.Clone(e.in)
}

func TestCopiesNeitherBlockNorOutliveTheirMessages(t *testing.T) {
	for _, path := range []string{"ipc", "staging"} {
		for seed := range uint64(10) {
			eachEnd(t, path, seed, func(e end) {
				for round := range 3 {
					assert.Equal(t, pattern((e.conn.Rank()+ranks-1)%ranks, round), e.shift(t, round), path)
				}
				assert.Zero(t, e.gpu.blocked, path)
				assert.False(t, e.transport.IsBusy(), path)
				assert.NoError(t, e.transport.Err(), path)
			})
		}
	}
}

func TestAFailingEventStopsNoMessage(t *testing.T) {
	failure := errors.New("the GPU fell off the bus")
	for _, path := range []string{"ipc", "staging"} {
		eachEnd(t, path, 1, func(e end) {
			sender := (e.conn.Rank() + ranks - 1) % ranks
			e.gpu.recordErr = failure
			assert.Equal(t, pattern(sender, 0), e.shift(t, 0), path)
			assert.Equal(t, failure, e.transport.Err(), path)

			e.gpu.recordErr = nil
			e.gpu.isDoneErr = failure
			assert.Equal(t, pattern(sender, 1), e.shift(t, 1), path)
			assert.Equal(t, failure, e.transport.Err(), path)
		})
	}
}
