package paper

import "fmt"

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
	return perMessage*p.Summary.Messages + pieces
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

// MostTracedRanks is the size of the largest trace, which has a file for each rank.
const MostTracedRanks = 1 << 14

// checkTraceSize refuses a trace that would fill a disk, and that SimGrid could not
// replay in days.
func (p *Plan) checkTraceSize() error {
	// A message has four lines, of about 100 bytes together.
	const mostMessages = 1 << 24
	ranks := p.job.Machine.Ranks
	if ranks > MostTracedRanks {
		return fmt.Errorf("a trace of %d ranks is %w: it has a file for each, and at most %d", ranks, ErrTooLarge, MostTracedRanks)
	}
	messages := p.Survey().Messages
	if messages*ranks > mostMessages {
		return fmt.Errorf("a trace of %d ranks with up to %d messages each is %w: it may have %d in all", ranks, messages, ErrTooLarge, mostMessages)
	}
	return nil
}
