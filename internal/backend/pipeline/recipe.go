package pipeline

import (
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
)

// A boxSpec is all that decides the recipe of a box.
type boxSpec struct {
	size       dense.MNK
	kind       dense.Kind
	arithmetic arithmetic
	shallowest int // the depth of a multiply, as the arithmetic demands
	opA, opB   dense.Op
	uploads    operands
	downloadsC bool
	pinsC      bool // before its first download, and nothing is queued meanwhile
	pageable   bool // some operand is
	busy       bool // the device has an earlier box to get on with
}

// A command is an action on a part of a box.
type command struct {
	action action
	part   part
}

type action uint8

const (
	uploadA action = iota
	uploadB
	uploadC
	multiply // waits for the uploads before it
	download // waits for the multiply before it
	barrier  // later multiplies wait for all earlier ones
)

// A recipe orders the work of a box so that the bus and the products overlap.
//
// While A is uploaded, layer by layer, the device works on the lead: the first
// columns of C. After that, each further strip of columns needs only its own
// part of B, and is downloaded while the next is multiplied. These copies are of
// whole columns, which the bus carries twice as fast as short pieces of them.
//
// Layers finish no part of C until the last. Where that starts the downloads too
// late, the tail, which is the end of k, is done on a corner of C that grows strip
// by strip. The numbers give the order in which C is finished:
//
//	 lead   strips          a corner      a tall corner
//	+-----+---+---+-+     +---+---+---+   +---+---+---+
//	|     |   |   | |     | 1 |   |   |   |   |   |   |
//	|  1  | 2 | 3 |4|     +---+ 3 | 4 |   | 1 | 2 | 3 |
//	|     |   |   | |     | 2 |   |   |   |   |   |   |
//	+-----+---+---+-+     +---+---+---+   +---+---+---+
type recipe struct {
	lead          int     // columns
	tail          int     // depth in k
	strip         int     // the width of the strips
	thinnestLayer int     // its depth
	growth        float64 // of one layer over the last
	leadOfBFirst  bool    // B's part of the lead goes up at once, not layer by layer
	tall          bool    // the corner starts with all the rows
}

// granule is a size that GEMM kernels like.
const granule = 64

// appendCommands appends the commands of a box to a list.
func (r recipe) appendCommands(list []command, spec *boxSpec) []command {
	m, n, k := spec.size.M, spec.size.N, spec.size.K
	if r.leadOfBFirst && spec.uploads.b {
		list = append(list, command{action: uploadB, part: part{m: m, n: r.lead, k: k}})
	}

	l := 0
	for _, depth := range r.layers(k - r.tail) {
		list = append(list, command{action: barrier})
		layer := part{l: l, m: m, n: r.lead, k: depth}
		list = spec.appendMultiply(list, layer, operands{a: true, b: !r.leadOfBFirst})
		l += depth
	}

	if r.tail > 0 {
		list = append(list, command{action: barrier})
		list = r.appendCorner(list, spec)
	}

	for j := r.lead; j < n; {
		strip := part{j: j, m: m, n: r.nextStrip(j, n), k: k}
		list = spec.appendMultiply(list, strip, operands{b: true})
		j += strip.n
	}
	return list
}

// layers divides a depth. If the products are the slower, layers start thin, so
// that they start soon. If the bus is, layers end thin, so that little is left to do.
func (r recipe) layers(left int) (depths []int) {
	wanted := float64(r.thinnestLayer)
	for left > 0 {
		depth := int(wanted) / granule * granule
		if left < depth*3/2 || depth == 0 {
			depth = left
		}
		depths = append(depths, depth)
		left -= depth
		wanted *= max(r.growth, 1/r.growth)
	}
	if r.growth < 1 {
		slices.Reverse(depths)
	}
	return depths
}

// appendCorner appends the strips of the tail. Each extends the corner's shorter side.
func (r recipe) appendCorner(list []command, spec *boxSpec) []command {
	m, n := spec.size.M, r.lead
	l := spec.size.K - r.tail
	rows := r.nextStrip(0, m)
	if r.tall {
		rows = m
	}
	cols := r.nextStrip(0, n)
	first := part{l: l, m: rows, n: cols, k: r.tail}
	list = spec.appendMultiply(list, first, operands{a: true, b: !r.leadOfBFirst})
	for rows < m || cols < n {
		if cols == n || rows < m && rows <= cols {
			below := part{i: rows, l: l, m: r.nextStrip(rows, m), n: cols, k: r.tail}
			list = spec.appendMultiply(list, below, operands{a: true})
			rows += below.m
		} else {
			beside := part{j: cols, l: l, m: rows, n: r.nextStrip(cols, n), k: r.tail}
			list = spec.appendMultiply(list, beside, operands{b: !r.leadOfBFirst})
			cols += beside.n
		}
	}
	return list
}

// nextStrip returns the width of the strip that follows some of all the columns or
// rows. The last strips taper, because nothing hides the last multiply and download.
func (r recipe) nextStrip(done, all int) int {
	left := all - done
	narrowest := max(r.strip/4, 2*granule)
	if r.strip >= all || left <= narrowest*3/2 {
		return left
	}
	return min(r.strip, roundUp(left/2, granule))
}

// appendMultiply appends a multiply, with the uploads before it and the download
// after. It is the first to use its part of the inputs that isNew names.
func (spec *boxSpec) appendMultiply(list []command, p part, isNew operands) []command {
	if spec.uploads.a && isNew.a {
		list = append(list, command{action: uploadA, part: p})
	}
	if spec.uploads.b && isNew.b {
		list = append(list, command{action: uploadB, part: p})
	}
	if spec.uploads.c && p.l == 0 {
		list = append(list, command{action: uploadC, part: p})
	}
	list = append(list, command{action: multiply, part: p})
	if spec.downloadsC && p.endsSum(spec.size) {
		list = append(list, command{action: download, part: p})
	}
	return list
}
