package wire

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/gocosma/gocosma/internal/mem"
)

// Tags below FirstTag belong to this package.
const (
	tagUp      = iota // a collective's message to a parent in the tree
	tagDown           // a collective's message to a child
	tagFailure        // a failure notice
	FirstTag
)

// Activity says what a rank is doing, for the message about a long wait.
type Activity struct {
	Name  string
	Round int // from 1; 0 if the activity has no rounds
}

func (s Activity) String() string {
	if s.Round == 0 {
		return s.Name
	}
	return fmt.Sprintf("%s (round %d)", s.Name, s.Round)
}

// Conn is a Link on which no rank waits in silence. The first transport error,
// time-out or cancellation breaks it for good, on all ranks.
type Conn struct {
	Link
	// Device carries the buffers that are on a device.
	Device DevicePoster
	// Timeout, if not zero, is the longest wait for one message.
	Timeout time.Duration
	// Patience is the wait after which a warning is logged. It doubles each time.
	Patience time.Duration

	log     *slog.Logger
	alarm   *alarm
	broken  error
	scratch mem.Region // the buffers of failure notices and votes
	tree    tree       // of the collectives
	batch   Batch      // of the collective in progress

	// mayGetNotices is set while another process can be cancelled, and say so at any time.
	mayGetNotices bool
}

// The layout of Conn.scratch, in bytes.
const (
	ownNoticeAt   = 0
	heardNoticeAt = ownNoticeAt + noticeSize
	votesAt       = heardNoticeAt + noticeSize
	scratchSize   = votesAt + (mostChildren+1)*voteSize // one vote from each child, and their total
)

// NewConn takes over a link. If it fails it closes the link, and the other ranks
// find their connections broken when they first wait.
func NewConn(link Link, log *slog.Logger, timeout time.Duration) (*Conn, error) {
	return newConn(link, log, timeout, mem.Private)
}

func newConn(link Link, log *slog.Logger, timeout time.Duration, allocate func(size int) (mem.Region, error)) (*Conn, error) {
	scratch, err := allocate(scratchSize)
	if err != nil {
		sendNotices(link, lastingNotice(), fmt.Errorf("rank %d: %w", link.Rank(), err))
		return nil, errors.Join(ofClass(err, ErrBroken), link.Close())
	}
	return &Conn{
		Link:     link,
		Timeout:  timeout,
		Patience: 30 * time.Second,
		log:      log,
		scratch:  scratch,
		tree:     newTree(link.Rank(), link.Size(), nodeFanIn),
	}, nil
}

// Close releases the connection. A broken one keeps its scratch memory. Between processes
// the link is kept too if a notice may be on its way, since MPI would give its identity to
// a later one, which the notice would then reach. So processes that can be cancelled call
// Close together, and agree that none is.
func (c *Conn) Close() (err error) {
	if c.mayGetNotices && c.alarm != nil {
		err = c.leave()
	}
	err = errors.Join(err, c.alarm.release())
	c.alarm = nil
	isQuiet := c.broken == nil && !c.mayGetNotices
	if isQuiet || c.Info().InProcess {
		err = errors.Join(err, c.Link.Close())
	}
	if c.broken == nil {
		err = errors.Join(err, c.scratch.Free())
	}
	return err
}
