package wire_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/wire"
)

func eachConn(t *testing.T, ranks int, log *slog.Logger, f func(*wire.Conn)) {
	require.NoError(t, comm.Run(ranks, func(world comm.Comm) error {
		link, err := wire.Open(world)
		require.NoError(t, err)
		conn, err := wire.NewConn(link, log, time.Minute)
		require.NoError(t, err)
		f(conn)
		return conn.Close()
	}))
}

func TestCollectivesOnADeepTree(t *testing.T) {
	const ranks = 140
	failure := errors.New("no room")
	eachConn(t, ranks, slog.Default(), func(c *wire.Conn) {
		r := int64(c.Rank())
		highest := r
		lowest := r - 3
		total := r
		some := r == 77
		none := false
		err := c.Agree(wire.Ballot{Activity: "sum"},
			wire.Any(&none), wire.Max(&highest), wire.Min(&lowest), wire.Sum(&total), wire.Any(&some))
		assert.NoError(t, err)
		assert.EqualValues(t, ranks-1, highest)
		assert.EqualValues(t, -3, lowest)
		assert.EqualValues(t, ranks*(ranks-1)/2, total)
		assert.True(t, some)
		assert.False(t, none)

		names, err := wire.Gather(c, "names", fmt.Sprint("rank ", r))
		assert.NoError(t, err)
		assert.Equal(t, "rank 133", names[133])

		var own error
		if r >= 130 {
			own = failure
		}
		assert.EqualError(t, c.Check("some", own), "rank 130: no room")
		assert.Equal(t, failure, c.Check("all", failure))
	})
}

// lines passes on what is logged.
type lines chan string

func (l lines) Write(p []byte) (int, error) {
	select {
	case l <- string(p):
	default:
	}
	return len(p), nil
}

func TestALongWaitSaysForWhom(t *testing.T) {
	logged := make(lines, 100)
	eachConn(t, 3, slog.New(slog.NewTextHandler(logged, nil)), func(c *wire.Conn) {
		c.Patience = 10 * time.Millisecond
		if c.Rank() == 2 { // it stays away until it is missed
			for !strings.Contains(<-logged, "still waiting for rank 2 in the test") {
			}
		}
		assert.NoError(t, c.Check("the test", nil))
	})
}

func TestGivingUpEndsOthersWaits(t *testing.T) {
	heard := make(chan error)
	eachConn(t, 2, slog.Default(), func(c *wire.Conn) {
		if c.Rank() == 0 {
			heard <- c.Check("the test", nil)
			return
		}
		c.Abandon(errors.New("the network is down"))
		assert.EqualError(t, <-heard, "rank 1: the network is down")
	})
}

// sizes records the messages that it is given, and completes them at once.
type sizes struct {
	wire.Link
	bytes []int
}

func (s *sizes) Rank() int { return 0 }
func (s *sizes) Size() int { return 2 }

func (s *sizes) Send(_, _ int, b wire.Buffer) (wire.Request, error) {
	s.bytes = append(s.bytes, b.Bytes())
	return 0, nil
}

func TestAMessagePastTwoGibibytesIsSplit(t *testing.T) {
	link := new(sizes)
	conn, err := wire.NewConn(link, slog.Default(), 0)
	require.NoError(t, err)
	conn.PostSend(new(wire.Batch), 1, wire.FirstTag, wire.Buffer{Count: 1<<27 + 1, Kind: dense.Complex128})
	assert.Equal(t, []int{1 << 30, 1 << 30, 16}, link.bytes)
}

// lateNotices is a link on which a notice is not there at the first look.
type lateNotices struct {
	wire.Link
	hasLooked bool
}

func (l *lateNotices) Probe(tag int) (int, error) {
	if !l.hasLooked {
		l.hasLooked = true
		return -1, nil
	}
	return l.Link.Probe(tag)
}

func TestARankThatLeavesDoesNotHideTheCause(t *testing.T) {
	hasLeft := make(chan struct{})
	isDone := make(chan struct{})
	eachConn(t, 3, slog.Default(), func(c *wire.Conn) {
		join := func() {
			_, err := wire.Summarize(c, "the test", []int{0, 1}, 0, func([]int) int { return 0 })
			assert.EqualError(t, err, "rank 2: the network is down")
		}
		switch c.Rank() {
		case 0:
			<-hasLeft
			c.Link = &lateNotices{Link: c.Link}
			join()
			close(isDone)
		case 1:
			join()
			close(hasLeft)
		case 2:
			c.Abandon(errors.New("the network is down"))
		}
		<-isDone
	})
}
