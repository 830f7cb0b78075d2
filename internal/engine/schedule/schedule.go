// Package schedule defines what one rank does in one call: a flat list of copies,
// messages, waits and multiplies. Package compile makes a [Schedule], and package
// run executes it.
//
// A schedule is data. It names memory by area and offset, and holds no address.
// Buffer sizes and message bytes are read from it, and it prints itself.
package schedule

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/plan/partition"
)

// Schedule is what one rank does in one call.
type Schedule struct {
	Kind         dense.Kind
	Instructions []Instruction
	// Lists holds the pieces that the copies move, and Subsets their rows and columns.
	Lists   [][]Piece
	Subsets []partition.Subset
	// Triangle, if it is not nil, is all that the copies may touch of the operands.
	Triangle *Triangle
	// Transposed is the task's. It matters only in print.
	Transposed bool
	// Depth is the k of the whole product, over all terms and ranks.
	Depth int
	areas [dist.Names][purposes]Extent

	// The rest is set by Seal.

	// Workspace is the bytes needed in each space. The ranks of a node agree on the
	// shared space, which is one region for them all.
	Workspace machine.Sizes
	// Messages counts the sends that carry data, and Sent and Received the bytes.
	Messages, Sent, Received int
	// Multiplies is set if the rank needs a back end.
	Multiplies bool
	// DeepestTerm is the largest k of its terms.
	DeepestTerm int
	// Bytes is the memory that the schedule itself takes.
	Bytes int64
}

// Triangle is a part of C, and of the A that is redistributed into it. Messages
// still have room for whole pieces.
type Triangle struct {
	dense.Triangle
	A, C dist.Operand
}

// Extent is where an area lies. For an operand's cells, only the Space is known.
type Extent struct {
	Space    machine.Space
	Elements int
	Offset   int // in bytes, within the workspace of that space
}

// Extent returns where an area lies, to be read or set.
func (s *Schedule) Extent(a Area) *Extent { return &s.areas[a.Operand][a.Purpose] }

// Add appends instructions.
func (s *Schedule) Add(instructions ...Instruction) {
	s.Instructions = append(s.Instructions, instructions...)
}

// workspaceAreas lists the areas of the workspace, in the order in which they lie.
var workspaceAreas = []Area{
	Buffers(dist.A), Buffers(dist.B), Buffers(dist.C),
	Staging(dist.A), Staging(dist.B), Staging(dist.C),
	Copies(dist.A), Copies(dist.B), Copies(dist.C),
}

// Seal lays out the workspace and takes the figures of a complete schedule.
func (s *Schedule) Seal() {
	const alignment = 256
	s.Bytes = s.measure()
	for _, area := range workspaceAreas {
		extent := s.Extent(area)
		extent.Offset = s.Workspace[extent.Space]
		s.Workspace[extent.Space] += dense.Ceil(extent.Elements*s.Kind.Size(), alignment) * alignment
	}
	for term := range s.terms() {
		_, depth := dense.Orient(term.OpA, term.A.Rows.Len, term.A.Cols.Len)
		s.DeepestTerm = max(s.DeepestTerm, depth)
		s.Multiplies = true
	}
	for _, instruction := range s.Instructions {
		switch in := instruction.(type) {
		case *Receive:
			s.Received += in.Count * s.Kind.Size()
		case *Send:
			s.Sent += in.Count * s.Kind.Size()
			if in.Count > 0 {
				s.Messages++
			}
		}
	}
}
