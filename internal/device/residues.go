package device

import (
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/ozaki"
)

// ResidueKernels are the kernels of emulated products. Package ozaki has their
// mathematics and their words. They report to pinned host memory directly, since a copy
// would wait its turn behind the downloads.
type ResidueKernels interface {
	// PrepareResidues obtains what the others need for a kind.
	PrepareResidues(kind dense.Kind) error

	// Measure writes the norms of some lines, to their Norms and to the report.
	Measure(s Stream, lines Lines, report []ozaki.Norms) error
	// Magnitudes writes one plane: those of the lines scaled to [ozaki.MagnitudeRadius],
	// rounded down to at most 127.
	Magnitudes(s Stream, lines Lines) error
	// Residues writes the planes of a basis: the residues of the scaled and rounded lines.
	Residues(s Stream, lines Lines, basis *ozaki.Basis) error

	// MultiplyPlanes computes the products of so many planes.
	MultiplyPlanes(s Stream, p Products, planes int) error

	// LeastCosines takes a product of magnitudes. For each column it reports a lower
	// bound on its cosines with the rows. That is 1 or more if either is all zeros.
	LeastCosines(s Stream, p Products, report []float64) error
	// Rebuild takes products of residues, and computes dst = alpha·A·B + beta·dst.
	Rebuild(s Stream, p Products, basis *ozaki.Basis, alpha, beta complex128, dst dense.View) error
}

// Lines are the rows of Op(Array), with places on the device for what is made of them.
type Lines struct {
	Array dense.View
	Op    dense.Op
	// Norms has an [ozaki.Norms] for each line.
	Norms unsafe.Pointer
	// Planes has matrices of bytes, PlaneBytes apart. In each, a line takes Pitch bytes:
	// its elements and some zeros, in an order that is the same for all lines.
	Planes     unsafe.Pointer
	PlaneBytes int
}

// Count returns the number of lines.
func (l Lines) Count() int {
	count, _ := dense.Orient(l.Op, l.Array.Rows, l.Array.Cols)
	return count
}

// Depth returns the number of elements in each.
func (l Lines) Depth() int {
	_, depth := dense.Orient(l.Op, l.Array.Rows, l.Array.Cols)
	return depth
}

// Pitch returns the bytes of a line in a plane.
func (l Lines) Pitch() int { return LinePitch(l.Depth()) }

// Sub returns count of the lines, from the given one.
func (l Lines) Sub(first, count int) Lines {
	l.Array = l.Array.SubOp(l.Op, first, 0, count, l.Depth())
	l.Norms = unsafe.Add(l.Norms, first*NormsBytes)
	l.Planes = unsafe.Add(l.Planes, first*l.Pitch())
	return l
}

// NormsBytes is the size of one line's norms.
const NormsBytes = int(unsafe.Sizeof(ozaki.Norms{}))

// LinePitch returns the bytes in a plane of a line of some depth.
func LinePitch(depth int) int { return dense.Ceil(depth, 128) * 128 }

// Products are the products of the planes of some rows and columns, one after another.
// Each is a column-major array of int32 with [Products.Stride] rows.
type Products struct {
	Rows, Cols Lines
	Ptr        unsafe.Pointer
}

// SpareLines is how many lines a plane must have after its last. The tensor cores
// multiply rows in groups, and the products of the surplus ones are not used.
const SpareLines = 16

// Stride returns the rows of a product.
func (p Products) Stride() int { return dense.Ceil(p.Rows.Count(), SpareLines) * SpareLines }

// Elements returns the size of a product.
func (p Products) Elements() int { return p.Stride() * p.Cols.Count() }
