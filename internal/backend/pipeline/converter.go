package pipeline

import (
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/ozaki"
)

// A converter makes the norms, magnitudes and residues of a box's rows of A, or of its
// columns of B. It keeps them for the next multiply with the same range of k.
type converter struct {
	scratch  unsafe.Pointer
	capacity int           // lines
	report   []ozaki.Norms // the host's copy of the norms

	lines device.Lines // all of the box's, in the current range of k
	// These are the lines that have each.
	withNorms, withMagnitudes, withResidues span
}

// A span is the lines from first to end−1.
type span struct{ first, end int }

func (s span) count() int { return s.end - s.first }

// cover makes a span include another, and returns the lines that it has gained. Recipes
// and patches go through the lines in order, so one span is enough.
func (s *span) cover(wanted span) (gained span) {
	if wanted.first < s.first || wanted.first > s.end {
		*s = wanted
		return wanted
	}
	gained = span{first: s.end, end: max(s.end, wanted.end)}
	s.end = gained.end
	return gained
}

func normsBytes(lines int) int { return roundUp(lines*device.NormsBytes, alignment) }

func planeBytes(lines, depth int) int {
	return roundUp((lines+device.SpareLines)*device.LinePitch(depth), alignment)
}

// converterBytes returns the scratch of a converter. Its first plane is for the magnitudes.
func converterBytes(kind dense.Kind, lines, depth int) int {
	return normsBytes(lines) + (1+ozaki.Largest(kind).Planes())*planeBytes(lines, depth)
}

// turnTo makes the rows of op(array) the lines, and reports whether they are new.
func (c *converter) turnTo(array dense.View, op dense.Op) (areNew bool) {
	if array == c.lines.Array {
		return false
	}
	c.lines = device.Lines{Array: array, Op: op, Norms: c.scratch, Planes: unsafe.Add(c.scratch, normsBytes(c.capacity))}
	c.lines.PlaneBytes = planeBytes(c.capacity, c.lines.Depth())
	c.withNorms = span{}
	c.withMagnitudes = span{}
	c.withResidues = span{}
	return true
}

// norms returns those of some lines, which must have been measured and waited for.
func (c *converter) norms(s span) []ozaki.Norms { return c.report[s.first:s.end] }

// magnitudes and residues return some lines, with the planes of each.
func (c *converter) magnitudes(s span) device.Lines { return c.lines.Sub(s.first, s.count()) }

func (c *converter) residues(s span) device.Lines {
	lines := c.magnitudes(s)
	lines.Planes = unsafe.Add(lines.Planes, lines.PlaneBytes)
	return lines
}

// These queue the work on those of some lines that have not had it yet.

func (c *converter) queueNorms(dev device.Device, s device.Stream, wanted span) error {
	missing := c.withNorms.cover(wanted)
	if missing.count() == 0 {
		return nil
	}
	return dev.Measure(s, c.magnitudes(missing), c.norms(missing))
}

func (c *converter) queueMagnitudes(dev device.Device, s device.Stream, wanted span) error {
	missing := c.withMagnitudes.cover(wanted)
	if missing.count() == 0 {
		return nil
	}
	return dev.Magnitudes(s, c.magnitudes(missing))
}

func (c *converter) queueResidues(dev device.Device, s device.Stream, wanted span, basis *ozaki.Basis) error {
	missing := c.withResidues.cover(wanted)
	if missing.count() == 0 {
		return nil
	}
	return dev.Residues(s, c.residues(missing), basis)
}
