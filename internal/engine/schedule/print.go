package schedule

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/mem"
)

// String lists the schedule's figures, its workspace, and then its instructions,
// one to a line. docs/architecture.md explains the notation.
func (s *Schedule) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s; sends %s in %s, receives %s\n", english.Plural(len(s.Instructions), "instruction", ""),
		mem.Format(int64(s.Sent)), english.Plural(s.Messages, "message", ""), mem.Format(int64(s.Received)))
	if s.Transposed {
		text.WriteString("C is row-major or transposed, so this is Cᵀ = Bᵀ·Aᵀ: the A below is the caller's B, and the B its A\n")
	}
	for _, area := range workspaceAreas {
		extent := s.Extent(area)
		if extent.Elements > 0 {
			fmt.Fprintf(&text, "%v: %d elements of %v memory\n", area, extent.Elements, extent.Space)
		}
	}
	for _, instruction := range s.Instructions {
		verb, detail := instruction.describe()
		fmt.Fprintf(&text, "  %-8s %s\n", verb, detail)
	}
	return text.String()
}

func (c *Copy) describe() (verb, detail string) {
	from := c.From.String() + opSuffix(c.Op)
	switch c.Scaling {
	case FirstSum:
		return "add", fmt.Sprintf("%v ← %s + beta·itself", c.To, from)
	case LaterSum:
		return "add", fmt.Sprintf("%v += %s", c.To, from)
	case AlphaBeta:
		return "copy", fmt.Sprintf("%v ← alpha·%s + beta·itself", c.To, from)
	case BetaOnly:
		return "scale", fmt.Sprintf("%v ← beta·itself", c.To)
	}
	return "copy", fmt.Sprintf("%v ← %s", c.To, from)
}

func (s *Send) describe() (verb, detail string) {
	return "send", fmt.Sprintf("to rank %d: %v", s.Peer, (*Message)(s))
}

func (r *Receive) describe() (verb, detail string) {
	return "receive", fmt.Sprintf("from rank %d: %v", r.Peer, (*Message)(r))
}

func (*Flush) describe() (verb, detail string) { return "flush", "the messages between GPUs" }

func (w *Wait) describe() (verb, detail string) {
	what := w.For
	if w.Batch == TokensIn {
		what = "the tokens about " + what
	}
	if w.Batch == TokensOut {
		return "wait", "for " + what
	}
	return "wait", fmt.Sprintf("for %s (%s)", what, turn(w.Operand, w.Turn))
}

// turn names a turn as people count: from 1.
func turn(operand dist.Name, number int) string {
	if operand == dist.C {
		return fmt.Sprint("tile ", number+1)
	}
	return fmt.Sprint("round ", number+1)
}

func (m *Multiply) describe() (verb, detail string) { return "multiply", (*Term)(m).String() }

func (m *StartMultiply) describe() (verb, detail string) { return "start", (*Term)(m).String() }

func (*AwaitMultiply) describe() (verb, detail string) { return "wait", "for the GPU" }

// String writes the term as an assignment.
func (p *Term) String() string {
	term := fmt.Sprintf("alpha·%v%s·%v%s", p.A, opSuffix(p.OpA), p.B, opSuffix(p.OpB))
	switch {
	case p.Adds:
		return fmt.Sprintf("%v += %s", p.C, term)
	case p.C.Array.Area.IsCells():
		return fmt.Sprintf("%v ← %s + beta·itself", p.C, term)
	}
	return fmt.Sprintf("%v ← %s", p.C, term)
}

// String says what the message carries.
func (m *Message) String() string {
	switch m.Topic {
	case Filled:
		return fmt.Sprintf("the buffer of %v is filled (%s)", m.Area.Operand, turn(m.Area.Operand, m.Turn))
	case Free:
		return fmt.Sprintf("the buffer of %v is free (%s)", m.Area.Operand, turn(m.Area.Operand, m.Turn))
	}
	return fmt.Sprintf("%d elements at %v+%d (%s)", m.Count, m.Area, m.Offset, turn(m.Area.Operand, m.Turn))
}

// String returns a name such as "A.buffer".
func (a Area) String() string {
	names := [purposes]string{forCells: "cell", forBuffers: "buffer", forStaging: "staging", forCopies: "copy"}
	return a.Operand.String() + "." + names[a.Purpose]
}

// String returns "A.cell2[0:4, 0:8]" for rows 0–3 and columns 0–7 of a cell, and
// "A.buffer+32[0:4, 0:8]" for those of the array at element 32 of an area.
func (r Region) String() string {
	if r.Array.Area.IsCells() {
		return fmt.Sprintf("%v%d[%v, %v]", r.Array.Area, r.Array.Cell, r.Rows, r.Cols)
	}
	return fmt.Sprintf("%v+%d[%v, %v]", r.Array.Area, r.Array.Offset, r.Rows, r.Cols)
}

// String lists the spans, or the first few of many.
func (s Selection) String() string {
	const shown = 3
	var spans []string
	for _, span := range s.Spans[:min(len(s.Spans), shown)] {
		spans = append(spans, fmt.Sprintf("%d:%d", span.Start, span.End()))
	}
	if len(s.Spans) > shown {
		spans = append(spans, fmt.Sprintf("… %d in all", s.Count))
	}
	return strings.Join(spans, " ")
}

func opSuffix(op dense.Op) string {
	return [...]string{dense.NoTrans: "", dense.Trans: "ᵀ", dense.Conj: "*", dense.ConjTrans: "ᴴ"}[op]
}
