package paper

import (
	"fmt"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
)

// Effort bounds what is spent on a plan. It is counted and not timed, so that a job
// gets the same report on any computer.
type Effort struct {
	ranks         int
	planningBytes int64
	work          float64 // as [Plan.work] counts it
}

var (
	// Quick allows schedules that take up to about a second each.
	Quick = Effort{ranks: 1 << 17, planningBytes: 256 << 20, work: 1 << 21}
	// Patient allows those that take a minute, and a few gigabytes.
	Patient = Effort{ranks: 1 << 21, planningBytes: 2 << 30, work: 1 << 23}
)

// work estimates the cost of one rank's schedule: its own messages, and the pieces
// of all ranks, which the compiler goes through.
func (p *Plan) work() float64 {
	const perMessage = 4 // with its copies, it costs as much as so many pieces
	steps := p.Summary.Steps
	pieces := float64(p.job.Machine.Ranks) * float64(max(steps.M, steps.N))
	return perMessage*p.messages() + pieces
}

// messages estimates how many a rank sends, before any schedule is made. It takes
// every round to involve every peer.
func (p *Plan) messages() float64 {
	size, bricks, steps := p.Summary.Size, p.Summary.Grid, p.Summary.Steps
	rounds := float64(steps.M) * float64(steps.N) * float64(steps.K)
	peers := bricks.M + bricks.N + bricks.K
	c := p.job.Cyclic
	if c == nil || size.IsEmpty() {
		return rounds * float64(peers)
	}
	face := size.Over(bricks)
	ownersOfA := c.owners(dist.A, c.OpA, Shape{Rows: face.M, Cols: face.K}, Shape{Rows: bricks.M, Cols: bricks.K})
	ownersOfB := c.owners(dist.B, c.OpB, Shape{Rows: face.K, Cols: face.N}, Shape{Rows: bricks.K, Cols: bricks.N})
	ownersOfC := c.owners(dist.C, dense.NoTrans, Shape{Rows: face.M, Cols: face.N}, Shape{Rows: bricks.M, Cols: bricks.N})
	tiles := float64(steps.M) * float64(steps.N)
	return rounds*float64(ownersOfA+ownersOfB) + tiles*float64(ownersOfC)
}

// owners estimates how many ranks hold some of one face, when op of a matrix is cut
// into so many faces.
func (c *Cyclic) owners(name dist.Name, op dense.Op, face, faces Shape) int {
	along := func(length, parts, block, coords int) int {
		if parts == coords {
			return 1 // the bricks follow the layout
		}
		return min(coords, dense.Ceil(length, block))
	}
	face.Rows, face.Cols = dense.Orient(op, face.Rows, face.Cols)
	faces.Rows, faces.Cols = dense.Orient(op, faces.Rows, faces.Cols)
	rows := along(face.Rows, faces.Rows, c.Blocks[name].Rows, c.ProcessGrid.Rows)
	cols := along(face.Cols, faces.Cols, c.Blocks[name].Cols, c.ProcessGrid.Cols)
	return rows * cols
}

// sampleSize returns how many schedules a survey reads.
func (p *Plan) sampleSize() int {
	const (
		surveyWork = 1 << 21
		fewest     = 8
	)
	affordable := int(surveyWork / p.work())
	return min(p.job.Machine.Ranks, max(fewest, affordable))
}

// checkTraceSize refuses a trace that would fill a disk, and that SimGrid could not
// replay in days.
func (p *Plan) checkTraceSize() error {
	const (
		mostFiles = 1 << 14
		// A message has four lines, of about 100 bytes together.
		mostMessages = 1 << 24
	)
	ranks := p.job.Machine.Ranks
	if ranks > mostFiles {
		return fmt.Errorf("a trace of %d ranks is %w: it has a file for each, and at most %d", ranks, ErrTooLarge, mostFiles)
	}
	messages := p.Survey().Messages
	if messages*ranks > mostMessages {
		return fmt.Errorf("a trace of %d ranks with up to %d messages each is %w: it may have %d in all", ranks, messages, ErrTooLarge, mostMessages)
	}
	return nil
}
