package run

import (
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/wire"
)

// scriptedLink is a link between processes, on which a message arrives when a test says so.
type scriptedLink struct {
	wire.Link
	hasArrived   func() bool
	polls, idles atomic.Int64
}

func (l *scriptedLink) Recv(_, _ int, _ wire.Buffer) (wire.Request, error) { return 0, nil }
func (l *scriptedLink) Idle(_, _ time.Duration)                            { l.idles.Add(1) }
func (l *scriptedLink) Info() wire.Info                                    { return wire.Info{} }

func (l *scriptedLink) Test(wire.Request) (bool, error) {
	l.polls.Add(1)
	return l.hasArrived(), nil
}

// withRunner runs f on one rank, whose link is made the given one.
func withRunner(t *testing.T, link *scriptedLink, f func(*Runner)) {
	require.NoError(t, comm.Run(1, func(world comm.Comm) (err error) {
		link.Link, err = wire.Open(world)
		require.NoError(t, err)
		conn, err := wire.NewConn(link, slog.Default(), time.Minute)
		require.NoError(t, err)
		r := NewRunner(conn, 1)
		defer r.Close()
		f(r)
		return conn.Close()
	}))
}

// onTerm is a back end that only calls a function.
type onTerm func()

func (onTerm) Reserve(*backend.Term) error { return nil }

func (onTerm) ReserveTriangular(*dense.Triangular) error { return nil }

func (onTerm) ApplyTriangular(*dense.Triangular) error { return errors.ErrUnsupported }

func (f onTerm) Accumulate(*backend.Term) error {
	f()
	return nil
}

// runRound multiplies beside a message of 64 MiB, which is never touched.
func runRound(t *testing.T, r *Runner, multiply onTerm) {
	area := schedule.Buffers(dist.A)
	one := schedule.Packed(area, 0, 1, 1)
	s := &schedule.Schedule{Kind: dense.Float64}
	s.Add(&schedule.Receive{Area: area, Count: 8 << 20}, &schedule.Multiply{A: one, B: one, C: one}, &schedule.Wait{})
	args := Arguments{Backend: multiply, OnOneHost: true}
	args.Workspace[s.Extent(area).Space] = unsafe.Pointer(new(float64))
	_, err := r.Run(s, args)
	require.NoError(t, err)
}

func TestAQuickMessageEndsBeforeTheMultiply(t *testing.T) {
	link := new(scriptedLink)
	link.hasArrived = func() bool { return link.polls.Load() >= 2 }
	withRunner(t, link, func(r *Runner) {
		runRound(t, r, func() { assert.True(t, link.hasArrived()) })
		assert.Greater(t, r.credit.left, firstCredit)
	})
}

func TestASlowMessageSoonTravelsBesideTheMultiply(t *testing.T) {
	var hasMultiplied atomic.Bool
	link := &scriptedLink{hasArrived: hasMultiplied.Load}
	withRunner(t, link, func(r *Runner) {
		hurried := 0
		for range 20 {
			hasMultiplied.Store(false)
			link.idles.Store(0)
			runRound(t, r, func() { hasMultiplied.Store(true) })
			if link.idles.Load() > 0 {
				hurried++
			}
		}
		assert.Positive(t, hurried)
		assert.LessOrEqual(t, hurried, 2)
	})
}

// slowCopier is a GPU whose copies end only after a message has arrived.
type slowCopier struct {
	link    *scriptedLink
	blocked bool
}

func (c *slowCopier) Copy(*dense.Copy) error   { return nil }
func (c *slowCopier) IsCopying() (bool, error) { return !c.link.hasArrived(), nil }

func (c *slowCopier) Sync() error {
	c.blocked = !c.link.hasArrived()
	return nil
}

func TestMessagesMoveWhileTheGPUCopies(t *testing.T) {
	link := new(scriptedLink)
	link.hasArrived = func() bool { return link.polls.Load() >= 10 }
	withRunner(t, link, func(r *Runner) {
		gpu := &slowCopier{link: link}
		r.args.Device = gpu
		r.receive(&schedule.Message{})
		r.carryOut(&dense.Copy{Dst: dense.View{OnDevice: true}})
		r.finishDeviceCopies()
		assert.True(t, link.hasArrived())
		assert.False(t, gpu.blocked)
	})
}

func TestPollsFollowHowMuchTheyFindToDo(t *testing.T) {
	assert.Greater(t, nextPause(shortestPause, time.Microsecond), shortestPause)
	assert.Equal(t, longestPause/2, nextPause(longestPause, time.Millisecond))
	assert.Equal(t, shortestPause, nextPause(shortestPause, time.Millisecond))
}

// handingBack is a back end that finishes one column of two, and the other only once
// the first has been sent off.
type handingBack struct {
	onTerm
	sent  chan struct{}
	depth int
}

func (b *handingBack) Accumulate(t *backend.Term) error {
	b.depth = t.Depth
	t.Receiver.Finished(0, 1)
	<-b.sent
	t.Receiver.Finished(1, 2)
	return nil
}

// signallingLink tells of every send of a schedule.
type signallingLink struct {
	wire.Link
	sent chan struct{}
}

func (l signallingLink) Send(_, _ int, _ wire.Buffer) (wire.Request, error) {
	l.sent <- struct{}{}
	return 0, nil
}

func TestColumnsLeaveDuringTheirTermAndAllocateNothing(t *testing.T) {
	link := &scriptedLink{hasArrived: func() bool { return true }}
	withRunner(t, link, func(r *Runner) {
		gpu := &handingBack{sent: make(chan struct{})}
		link.Link = signallingLink{Link: link.Link, sent: gpu.sent}
		area := schedule.Buffers(dist.C)
		two := schedule.Packed(area, 0, 1, 2)
		s := &schedule.Schedule{Kind: dense.Float64, Depth: 7}
		s.Add(
			&schedule.StartMultiply{A: two, B: two, C: two, Last: true, HandsBack: true},
			&schedule.AwaitColumns{End: 1},
			&schedule.Send{},
			&schedule.AwaitColumns{End: 2},
			&schedule.AwaitMultiply{},
			&schedule.Wait{},
		)
		args := Arguments{Backend: gpu}
		args.Workspace[s.Extent(area).Space] = unsafe.Pointer(new([2]float64))
		var err error
		assert.Zero(t, testing.AllocsPerRun(20, func() { _, err = r.Run(s, args) }))
		assert.NoError(t, err)
		assert.Equal(t, 7, gpu.depth)
	})
}
