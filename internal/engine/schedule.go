package engine

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/wire"
)

// Space is a kind of memory.
type Space uint8

// The spaces that a workspace has.
const (
	Private Space = iota
	Shared        // on the node
	Device
	Spaces
)

// The operands, as indices.
const (
	opA = iota
	opB
	opC
	operands
)

// An area is a part of the workspace with one purpose, or an operand's cells.
type area uint8

const (
	cellsOf   area = 0            // + operand: the operand's own storage
	buffersOf area = operands     // + operand: panels of A or B, or tiles of C
	stagingOf area = 2 * operands // + operand: packed messages
	areas     area = 3 * operands
)

// A region is some rows and columns of an array.
type region struct {
	area area
	// at is the index of a cell, or else the array's offset in its area.
	at, stride int
	rows, cols spans
	m, n       int // the number of rows and columns
}

// whole returns a packed m×n array.
func whole(a area, at, m, n int) region {
	return region{a, at, m, spans{{0, m}}, spans{{0, n}}, m, n}
}

// extent returns where a region of the workspace starts, if it has no gaps.
func (r region) extent() (at int, ok bool) {
	ok = r.area >= buffersOf && len(r.rows) == 1 && len(r.cols) == 1 && (r.m == r.stride || r.n == 1)
	return r.at + r.rows[0].start + r.cols[0].start*r.stride, ok
}

// A scaling says which of a call's scalars a copy applies.
type scaling uint8

const (
	plain     scaling = iota // to = from
	firstPart                // to = from + beta·to
	laterPart                // to = from + to
	alphaBeta                // to = alpha·from + beta·to
	betaOnly                 // to = beta·to
)

// An op is one instruction of a schedule: one of the types below.
type op interface{ run(*Runner) }

type copyOp struct {
	to, from region
	op       dense.Op
	scaling  scaling
}

// A messageOp posts a send or a receive. One with no elements is a signal.
type messageOp struct {
	send      bool
	peer, tag int
	area      area
	at, count int
	batch     batch
}

// A flushOp starts the device messages of one exchange together.
type flushOp struct{}

type waitOp struct {
	batch batch
	step  wire.Step
}

// A multiplyOp offers a panel to the back end; the next joinOp completes it.
type multiplyOp struct {
	of          [operands]region
	opA, opB    dense.Op
	first, last bool
}

type joinOp struct{}

// A batch is messages that are awaited together.
type batch uint8

const (
	panelMessages batch = iota
	relayMessages
	tileMessages
	signalsIn
	signalsOut // awaited only at the end
	batches
)

// Schedule is what one rank does in one call.
type Schedule struct {
	kind   dense.Kind
	ops    []op
	space  [areas]Space
	size   [areas]int // in elements
	offset [areas]int // in bytes, within the space

	// Workspace is the bytes needed in each space. The ranks of a node agree on
	// Shared, which is one region for them all.
	Workspace [Spaces]int
	// Messages counts the sends that carry data, and Sent and Received the bytes.
	Messages, Sent, Received int
	// Multiplies is set if the rank needs a back end.
	Multiplies bool
}

// SentTo returns the bytes sent to the peers that satisfy a condition.
func (s *Schedule) SentTo(condition func(peer int) bool) (bytes int) {
	for _, o := range s.ops {
		if m, ok := o.(*messageOp); ok && m.send && condition(m.peer) {
			bytes += m.count * s.kind.Size()
		}
	}
	return bytes
}

func (s *Schedule) add(o op) { s.ops = append(s.ops, o) }

// seal lays out the workspace and takes the schedule's figures.
func (s *Schedule) seal() *Schedule {
	const alignment = 256
	for a := buffersOf; a < areas; a++ {
		s.offset[a] = s.Workspace[s.space[a]]
		s.Workspace[s.space[a]] += (s.size[a]*s.kind.Size() + alignment - 1) / alignment * alignment
	}
	for _, o := range s.ops {
		switch o := o.(type) {
		case *multiplyOp:
			s.Multiplies = true
		case *messageOp:
			if bytes := o.count * s.kind.Size(); !o.send {
				s.Received += bytes
			} else if bytes > 0 {
				s.Sent += bytes
				s.Messages++
			}
		}
	}
	return s
}

// The purposes of a message. With the operand and the round they make its tag.
const (
	data   = iota
	filled // a shared buffer is ready to be read
	free   // a shared buffer may be overwritten
	purposes
)

func tagOf(purpose, operand, round int) int {
	return wire.FirstTag + purpose + purposes*(operand+operands*(round%1024))
}
