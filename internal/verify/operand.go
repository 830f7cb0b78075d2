package verify

import (
	"iter"
	"math/cmplx"

	"github.com/gocosma/gocosma/internal/dense"
)

// Block is a rectangle of a matrix in this rank's host memory. It starts at
// (Row, Col) and holds View, or with Transposed the transpose of View.
type Block struct {
	Row, Col int
	dense.View
	Transposed bool
}

// Operand is a matrix that a check can read.
type Operand struct {
	blocks iter.Seq[Block] // from Stored
	seed   uint64          // from Random
	// distribution is that of a random matrix.
	distribution Distribution
	// change, if not nil, is applied to the elements before the op.
	change change
	// mirror, if it transposes, adds that image of all but the diagonal.
	mirror dense.Op
	op     dense.Op
}

// A change returns what stands for the element z at (i, j).
type change func(i, j int, z complex128) complex128

// changed returns o with one more change.
func (o Operand) changed(next change) Operand {
	first := o.change
	o.change = next
	if first != nil {
		o.change = func(i, j int, z complex128) complex128 { return next(i, j, first(i, j, z)) }
	}
	return o
}

// image returns what o.mirror adds.
func (o Operand) image() Operand {
	return o.With(o.mirror).changed(func(i, j int, z complex128) complex128 {
		if i == j {
			return 0
		}
		return z
	})
}

// Stored returns the matrix of which this rank holds the given blocks. Every
// element is on exactly one rank.
func Stored(blocks iter.Seq[Block]) Operand { return Operand{blocks: blocks} }

// Random returns the matrix that [Fill] and [Values] give for a seed. It is
// computed and not read, so a check also notices an input that was overwritten.
func Random(seed uint64) Operand { return Operand{seed: seed} }

// With returns op(o).
func (o Operand) With(op dense.Op) Operand {
	o.op ^= op
	return o
}

func (o Operand) isRandom() bool { return o.blocks == nil }

// Fill sets this rank's blocks to their part of [Random], on all its CPUs.
func Fill(blocks iter.Seq[Block], seed uint64) { FillWith(blocks, Random(seed)) }

// FillWith is [Fill] for what [Random], [Distribution.Random] or [Input] has returned.
func FillWith(blocks iter.Seq[Block], o Operand) {
	all := upTo(1 << 62)
	inParallel(storedPatches(blocks, all, all), func() func(patch) {
		line := make([]complex128, lineLength)
		return func(p patch) {
			for j := range p.Cols {
				o.read(line[:p.Rows], &p, j)
				p.store(line[:p.Rows], j)
			}
		}
	})
}

// read sets line to column j of p's view, conjugated if o is.
func (o Operand) read(line []complex128, p *patch, j int) {
	if o.isRandom() {
		o.distribution.generate(line, p, j, o.seed)
	} else {
		p.load(line, j)
	}
	if o.change != nil {
		for at, z := range line {
			row, col := p.position(at, j)
			line[at] = o.change(row, col, z)
		}
	}
	if o.op.Conjugates() {
		convert(line, line, cmplx.Conj)
	}
}
