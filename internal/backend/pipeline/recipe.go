package pipeline

import (
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
)

// A job is a product that fits on the device, and what of it must cross the bus.
type job struct {
	size                   dense.MNK
	kind                   dense.Kind
	opA, opB               dense.Op
	upA, upB, upC, downC   bool
	threeM, pageable, busy bool // busy: the device has earlier work to get on with
}

// A task is one step of a pipeline, on the m×n×k part of a job at (i, j, l).
type task struct {
	do               action
	i, j, l, m, n, k int
}

type action uint8

const (
	uploadA action = iota
	uploadB
	uploadC
	multiply // waits for the uploads before it
	download // waits for the multiply before it
	layer    // later multiplies wait for all earlier ones
)

// A recipe orders the work of a job so that the bus and the arithmetic overlap.
//
// While A is uploaded, panel by panel of k, the device works on the leading
// columns of C. After that, each further strip of columns needs only its own
// part of B, and is downloaded while the next is multiplied. These copies are of
// whole columns, which the bus carries twice as fast as short pieces of them.
//
// Panels finish no part of C until the last. Where that starts the downloads too
// late, the tail of k is done on a corner of C that grows strip by strip.
type recipe struct {
	lead, tail   int     // columns, and depth in k
	strip, panel int     // the width of the strips, and of the thinnest panel
	growth       float64 // of one panel over the last
	wholeB       bool    // the leading columns of B go up first, not panel by panel
	tall         bool    // the corner starts with all the rows
}

// granule is a size that GEMM kernels like.
const granule = 64

// tasks appends a job's tasks to a list.
func (r recipe) tasks(list []task, j *job) []task {
	m, n, k := j.size.M, j.size.N, j.size.K
	if r.wholeB && j.upB {
		list = append(list, task{uploadB, 0, 0, 0, m, r.lead, k})
	}
	l := 0
	for _, depth := range r.panels(k - r.tail) {
		list = j.add(append(list, task{do: layer}), true, !r.wholeB, task{multiply, 0, 0, l, m, r.lead, depth})
		l += depth
	}
	if r.tail > 0 {
		list = r.corner(append(list, task{do: layer}), j)
	}
	for cols := r.lead; cols < n; cols += r.next(cols, n) {
		list = j.add(list, false, true, task{multiply, 0, cols, 0, m, r.next(cols, n), k})
	}
	return list
}

// panels divides a depth. If the arithmetic is the slower, panels start thin, so
// that it starts soon. If the bus is, they end thin, so that little is left to do.
func (r recipe) panels(depth int) (widths []int) {
	for width := float64(r.panel); depth > 0; width *= max(r.growth, 1/r.growth) {
		next := int(width) / granule * granule
		if depth < next*3/2 || next == 0 {
			next = depth
		}
		widths, depth = append(widths, next), depth-next
	}
	if r.growth < 1 {
		slices.Reverse(widths)
	}
	return widths
}

// corner appends the strips of the tail.
func (r recipe) corner(list []task, j *job) []task {
	m, n, l := j.size.M, r.lead, j.size.K-r.tail
	rows, cols := r.next(0, m), r.next(0, n)
	if r.tall {
		rows = m
	}
	list = j.add(list, true, !r.wholeB, task{multiply, 0, 0, l, rows, cols, r.tail})
	for rows < m || cols < n {
		if cols == n || rows < m && rows <= cols {
			width := r.next(rows, m)
			list = j.add(list, true, false, task{multiply, rows, 0, l, width, cols, r.tail})
			rows += width
		} else {
			width := r.next(cols, n)
			list = j.add(list, false, !r.wholeB, task{multiply, 0, cols, l, rows, width, r.tail})
			cols += width
		}
	}
	return list
}

// next returns the width of the strip after the given ones. The last strips
// taper, because nothing hides the last multiply and the last download.
func (r recipe) next(done, all int) int {
	left := all - done
	if r.strip >= all || left <= max(r.strip/4, 2*granule)*3/2 {
		return left
	}
	return min(r.strip, dense.Ceil(left/2, granule)*granule)
}

// add appends a multiply, with the uploads before it and the download after.
func (j *job) add(list []task, newA, newB bool, t task) []task {
	for do, needed := range [...]bool{
		uploadA: j.upA && newA, uploadB: j.upB && newB, uploadC: j.upC && t.l == 0,
		multiply: true, download: j.downC && t.l+t.k == j.size.K,
	} {
		if t.do = action(do); needed {
			list = append(list, t)
		}
	}
	return list
}
