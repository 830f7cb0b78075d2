package schedule

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
)

// Instruction is a pointer to one of the nine types below.
type Instruction interface {
	// lines returns what the instruction is in a printed schedule.
	lines(*Schedule) []line
}

// Copy writes Op applied to some pieces from one place into another.
type Copy struct {
	To, From Place
	Pieces   List
	Op       dense.Op
	Scaling  Scaling
	// Cold is set if what it writes will have left the caches before it is read,
	// however small its pieces are.
	Cold bool
}

// Send posts a message, and Receive the space for one. Neither waits.
type (
	Send    Message
	Receive Message
)

// Flush starts the messages between GPUs that have been posted, as one group.
type Flush struct{}

// Wait waits for the messages of a batch.
type Wait struct {
	Batch Batch
	// The rest is for people: what is awaited, and except for TokensOut, in which
	// turn of which operand.
	For     string
	Operand dist.Name
	Turn    int
}

// Multiply adds the product of two panels to a tile, and returns when that is
// done. The messages in flight advance meanwhile.
type Multiply Term

// StartMultiply hands a term to a GPU and returns at once, so that the rank
// can pack the next panels. AwaitMultiply returns when that term's panels may
// be overwritten.
type (
	StartMultiply Term
	AwaitMultiply struct{}
)

// AwaitColumns comes between the start and the end of a term that hands back. It
// returns when the tile's columns before End are final in host memory, or when the
// term has ended or failed. The messages in flight advance meanwhile.
type AwaitColumns struct{ End int }

// Term is the product of two panels: one term of the sum that makes a tile of C.
type Term struct {
	A, B, C  Region
	OpA, OpB dense.Op
	// First and Last are set for the first and the last term that a back end gets for this C.
	First, Last bool
	// Adds is set if C holds the sum of earlier terms.
	Adds bool
	// HandsBack is set for a last term whose columns are awaited, by [AwaitColumns].
	HandsBack bool
}

// Strip returns the part of a term that makes some columns of C, or nil if there are none.
func (t Term) Strip(columns dist.Span) *Term {
	if columns.Len == 0 {
		return nil
	}
	t.C.Cols = narrowed(t.C.Cols, columns)
	if t.OpB.Transposes() {
		t.B.Rows = narrowed(t.B.Rows, columns)
	} else {
		t.B.Cols = narrowed(t.B.Cols, columns)
	}
	t.First = true
	t.Last = true
	return &t
}

// narrowed returns some of a span, counted from its start.
func narrowed(s, to dist.Span) dist.Span { return dist.Span{Start: s.Start + to.Start, Len: to.Len} }

// Scaling says which of a call's scalars a copy applies.
type Scaling uint8

// The scalings.
const (
	Plain     Scaling = iota // to = from
	FirstSum                 // to = from + beta·to
	LaterSum                 // to = from + to
	AlphaBeta                // to = alpha·from + beta·to
	BetaOnly                 // to = beta·to
)

// Factors returns x and y in to = x·from + y·to, for a call's alpha and beta.
func (s Scaling) Factors(alpha, beta complex128) (x, y complex128) {
	switch s {
	case FirstSum:
		return 1, beta
	case LaterSum:
		return 1, 1
	case AlphaBeta:
		return alpha, beta
	case BetaOnly:
		return 0, beta
	}
	return 1, 0
}

// Message is Count elements of the workspace, to or from a peer.
type Message struct {
	Peer  int
	Topic Topic
	Batch Batch
	// Area's operand, with the topic and the turn, makes the message's tag.
	Area Area
	// Turn is the round of a panel, or the number of a tile, from 0.
	Turn          int
	Offset, Count int
}

// Topic is what a message says. Ranks that share a buffer hand it to each other
// by tokens: messages with no elements.
type Topic uint8

// The topics.
const (
	Data   Topic = iota
	Filled       // the token that a shared buffer may be read
	Free         // the token that it may be overwritten
	topics
)

// Tag returns a number that both ends give the message, from 0.
func (m *Message) Tag() int {
	// Tags must stay small. Messages with one tag are matched in order, so they may repeat.
	const distinctTurns = 1024
	turn := m.Turn % distinctTurns
	return int(m.Topic) + int(topics)*(int(m.Area.Operand)+int(dist.Names)*turn)
}

// Batch is messages that are awaited together.
type Batch uint8

// The batches.
const (
	PanelMessages      Batch = iota
	EarlyPanelMessages       // of a round that sets out before the one before it has arrived
	RelayMessages
	TileMessages
	TokensIn
	TokensOut // awaited only at the end
	Batches   // their number
)
