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
// one to a line. A copy has a line for each piece. docs/architecture.md explains
// the notation.
func (s *Schedule) String() string {
	var lines []line
	for _, instruction := range s.Instructions {
		lines = append(lines, instruction.lines(s)...)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s; sends %s in %s, receives %s\n", english.Plural(len(lines), "instruction", ""),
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
	for _, l := range lines {
		fmt.Fprintf(&text, "  %-8s %s\n", l.verb, l.detail)
	}
	return text.String()
}

// A line is one line of a printed schedule.
type line struct{ verb, detail string }

func oneLine(verb, detail string) []line { return []line{{verb: verb, detail: detail}} }

func (c *Copy) lines(s *Schedule) (lines []line) {
	before := 0
	for _, p := range s.Lists[c.Pieces] {
		to := s.Select(p, c.To, before)
		lines = append(lines, c.line(to, s.Select(p, c.From, before)))
		before += to.Elements()
	}
	return lines
}

func (c *Copy) line(to, source Selection) line {
	from := source.String() + opSuffix(c.Op)
	switch c.Scaling {
	case FirstSum:
		return line{verb: "add", detail: fmt.Sprintf("%v ← %s + beta·itself", to, from)}
	case LaterSum:
		return line{verb: "add", detail: fmt.Sprintf("%v += %s", to, from)}
	case AlphaBeta:
		return line{verb: "copy", detail: fmt.Sprintf("%v ← alpha·%s + beta·itself", to, from)}
	case BetaOnly:
		return line{verb: "scale", detail: fmt.Sprintf("%v ← beta·itself", to)}
	}
	return line{verb: "copy", detail: fmt.Sprintf("%v ← %s", to, from)}
}

func (s *Send) lines(*Schedule) []line {
	return oneLine("send", fmt.Sprintf("to rank %d: %v", s.Peer, (*Message)(s)))
}

func (r *Receive) lines(*Schedule) []line {
	return oneLine("receive", fmt.Sprintf("from rank %d: %v", r.Peer, (*Message)(r)))
}

func (*Flush) lines(*Schedule) []line { return oneLine("flush", "the messages between GPUs") }

func (w *Wait) lines(*Schedule) []line {
	what := w.For
	if w.Batch == TokensIn {
		what = "the tokens about " + what
	}
	if w.Batch == TokensOut {
		return oneLine("wait", "for "+what)
	}
	return oneLine("wait", fmt.Sprintf("for %s (%s)", what, turn(w.Operand, w.Turn)))
}

// turn names a turn as people count: from 1.
func turn(operand dist.Name, number int) string {
	if operand == dist.C {
		return fmt.Sprint("tile ", number+1)
	}
	return fmt.Sprint("round ", number+1)
}

func (m *Multiply) lines(*Schedule) []line { return oneLine("multiply", (*Term)(m).String()) }

func (m *StartMultiply) lines(*Schedule) []line { return oneLine("start", (*Term)(m).String()) }

func (*AwaitMultiply) lines(*Schedule) []line { return oneLine("wait", "for the GPU") }

func (a *AwaitColumns) lines(*Schedule) []line {
	return oneLine("wait", fmt.Sprintf("for the GPU to finish columns 0:%d", a.End))
}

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

// String returns "A.cell2" for a cell, and "A.buffer+32" for the array at element 32 of an area.
func (a Array) String() string {
	if a.Area.IsCells() {
		return fmt.Sprintf("%v%d", a.Area, a.Cell)
	}
	return fmt.Sprintf("%v+%d", a.Area, a.Offset)
}

// String returns "A.cell2[0:4, 0:8]" for rows 0–3 and columns 0–7 of that array.
func (r Region) String() string {
	return fmt.Sprintf("%v[%s, %s]", r.Array, spanText(r.Rows), spanText(r.Cols))
}

// String is as for a [Region].
func (s Selection) String() string { return fmt.Sprintf("%v[%v, %v]", s.Array, s.Rows, s.Cols) }

// String lists the spans, or the first few of many.
func (x Indices) String() string {
	const shown = 3
	var spans []string
	for r := x.Reader(); r.Peek().Len > 0; r.Skip(r.Peek().Len) {
		if len(spans) == shown {
			spans = append(spans, fmt.Sprintf("… %d in all", x.Count))
			break
		}
		spans = append(spans, spanText(r.Peek()))
	}
	return strings.Join(spans, " ")
}

func spanText(s dist.Span) string { return fmt.Sprintf("%d:%d", s.Start, s.End()) }

func opSuffix(op dense.Op) string {
	return [...]string{dense.NoTrans: "", dense.Trans: "ᵀ", dense.Conj: "*", dense.ConjTrans: "ᴴ"}[op]
}
