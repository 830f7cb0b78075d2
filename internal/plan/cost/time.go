package cost

import (
	"math"

	"github.com/gocosma/gocosma/internal/dense"
)

// Traffic is what the busiest worker moves.
type Traffic struct {
	// Copied and Added count the words that it copies, and those of partial sums.
	Copied, Added float64
	// Near and Far count its words in messages, within its node and between nodes.
	Near, Far float64
	// Link counts the words that cross the busiest node's link, in the busier direction.
	Link     float64
	Messages float64
}

// Plus returns the traffic of both.
func (t Traffic) Plus(u Traffic) Traffic {
	return Traffic{
		Copied: t.Copied + u.Copied, Added: t.Added + u.Added,
		Near: t.Near + u.Near, Far: t.Far + u.Far,
		Link: t.Link + u.Link, Messages: t.Messages + u.Messages,
	}
}

// Scaled returns a multiple of the words, in as many messages.
func (t Traffic) Scaled(factor float64) Traffic {
	t.Copied *= factor
	t.Added *= factor
	t.Near *= factor
	t.Far *= factor
	t.Link *= factor
	return t
}

// A Flow is the traffic for one face of a brick, if it moved all at once.
type Flow struct {
	Traffic
	// Blocks counts the runs of indices that have owners of their own: along k for
	// A and B, and along n for C. Zero means that every panel or strip draws on all owners.
	Blocks int
	// IsAtHome is set if the worker owns the block of A or B that it starts with,
	// or the block of C that it ends with.
	IsAtHome bool
}

// part returns the traffic for one of some equal parts of the flow, cut along its
// blocks, and how many of those parts need no message.
func (f *Flow) part(parts int) (t Traffic, atHome int) {
	blocks := max(1, f.Blocks)
	if f.IsAtHome && blocks > 1 && parts%blocks == 0 {
		atHome = parts / blocks
	}
	t = f.Scaled(1 / float64(parts-atHome))
	t.Messages = math.Ceil(f.Messages / float64(min(parts, blocks)))
	return t, atHome
}

// Load is the work of the busiest worker.
type Load struct {
	Brick   dense.MNK
	A, B, C Flow
}

// HasMessages reports whether any data goes by message.
func (l *Load) HasMessages() bool {
	all := l.A.Plus(l.B.Traffic).Plus(l.C.Traffic)
	return all.Near+all.Far > 0
}

// Messages returns about how many the busiest worker has, in some steps and strips.
func (l *Load) Messages(steps dense.MNK, strips int) float64 {
	a, _ := l.A.part(steps.K)
	b, _ := l.B.part(steps.K)
	strips = max(1, strips)
	c, _ := l.C.part(strips)
	return float64(steps.Volume())*(a.Messages+b.Messages) + float64(steps.M*steps.N*strips)*c.Messages
}

// busy returns the time that the rank itself spends on some traffic.
func (m *Model) busy(t Traffic) float64 {
	return m.copiedWord*t.Copied + m.addedWord*t.Added + m.nearWord*t.Near + m.farWord*t.Far + m.message*t.Messages
}

// wire returns the time that the traffic is under way, and needs no rank.
func (m *Model) wire(t Traffic) float64 {
	time := max(m.linkWord*t.Link, m.slowWord*(t.Near+t.Far))
	if t.Link > 0 {
		time += m.latency
	}
	return time
}

// Exposed returns the time of traffic that nothing hides.
func (m *Model) Exposed(t Traffic) float64 { return m.busy(t) + m.wire(t) }

// Beside returns the time of some arithmetic and the traffic that goes on beside it.
func (m *Model) Beside(arithmetic float64, t Traffic) float64 {
	switch {
	case !m.overlap:
		return arithmetic + m.Exposed(t)
	case m.inBackground:
		return max(arithmetic, m.Exposed(t))
	}
	return m.busy(t) + max(arithmetic, m.wire(t))
}

// Time predicts how long a load takes in some steps, if its last term is cut into strips.
//
// The panels of a round travel beside the term before, and a tile beside the first
// term of the next. Only the first panels and the last tile can be exposed.
func (m *Model) Time(l *Load, steps dense.MNK, strips int) float64 {
	term := m.term(l.Brick, steps)
	a, homeA := l.A.part(steps.K)
	b, homeB := l.B.part(steps.K)
	a = a.Scaled(1 / float64(steps.M))
	b = b.Scaled(1 / float64(steps.N))
	if homeA > homeB {
		a, b = b, a
		homeA, homeB = homeB, homeA
	}

	// A tile's rounds need neither operand's messages, then one's, and then both.
	phases := [...]struct {
		end   int
		fetch Traffic
	}{{end: homeA}, {end: homeB, fetch: a}, {end: steps.K, fetch: a.Plus(b)}}
	peers := l.A.Messages + l.B.Messages
	var first Traffic
	var laterRounds float64
	start := 0
	for _, phase := range phases {
		if start == 0 && phase.end > 0 {
			first = phase.fetch
			start = 1
		}
		laterRounds += float64(phase.end-start) * (m.Beside(term, phase.fetch) + m.straggling(term, phase.fetch, peers))
		start = phase.end
	}

	tiles := float64(steps.M * steps.N)
	tile := l.C.Scaled(1 / tiles)
	last := term + m.Exposed(tile)
	if strips > 1 && m.overlap {
		last = m.inStrips(l, term, steps, strips)
	}
	return m.Exposed(first) + tiles*laterRounds + (tiles-1)*m.Beside(term, first.Plus(tile)) + last
}

// straggling returns how long a round waits for the slowest of its peers. A message
// within a node moves only while both its ranks attend to it, so every round is a meeting.
func (m *Model) straggling(term float64, t Traffic, peers float64) float64 {
	if t.Near == 0 {
		return 0
	}
	return math.Sqrt(m.jitter * term * math.Log(max(1, peers)))
}

// Below this width, neither a CPU's kernel nor a GPU's hides its loads and stores of C.
const (
	thinPanel   = 512
	thinPenalty = 8
)

// term returns the mean time of a round's arithmetic.
func (m *Model) term(brick, steps dense.MNK) float64 {
	rows := float64(brick.M) / float64(steps.M)
	cols := float64(brick.N) / float64(steps.N)
	width := float64(brick.K) / float64(steps.K)
	revisit := m.tileWord * float64(steps.K-1) / float64(steps.K)
	if width < thinPanel {
		revisit *= thinPenalty
	}
	return m.element(width, steps.K)*rows*cols + m.packedWord*width*(rows+cols) + revisit*rows*cols
}

// element returns the mean time of one element's arithmetic, in each of some terms. A GPU
// does not emulate one that is too shallow.
func (m *Model) element(width float64, terms int) float64 {
	e := &m.emulation
	if width < float64(e.Shallowest) {
		return m.multiplyAdd * e.Speedup * width
	}
	return m.multiplyAdd * (width + e.TermDepth*float64(terms-1)/float64(terms))
}

// inStrips returns the time from the start of the last term until the only tile is
// delivered, if each strip leaves while the next is multiplied.
func (m *Model) inStrips(l *Load, term float64, steps dense.MNK, strips int) float64 {
	rows := float64(l.Brick.M)
	term += m.stripWord * rows * float64(l.Brick.K) / float64(steps.K) * float64(strips-1)
	if steps.K > 1 {
		term += m.reopenWord * rows * float64(l.Brick.N)
	}
	strip, atHome := l.C.part(strips)
	sent := float64(strips - atHome)
	multiply := term / float64(strips)
	travel := m.wire(strip)
	delivered := max(multiply+sent*travel, sent*multiply+travel)
	return max(term, delivered) + sent*(m.busy(strip)+m.straggling(multiply, strip, l.C.Messages))
}

// Score is [Model.Time] for choosing how to walk a brick. Where the user has not
// given the link's rate, it adds a share of the time on a far slower network. Hiding
// messages costs little on a fast one, and saves much on a slow one.
func (m *Model) Score(l *Load, steps dense.MNK, strips int) float64 {
	const slowdown, share = 50, 0.25
	time := m.Time(l, steps, strips)
	if m.isLinkKnown || m.inBackground {
		return time
	}
	slow := *m
	slow.slowWord = slowdown * m.linkWord
	return time + share*slow.Time(l, steps, strips)
}
