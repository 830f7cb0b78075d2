package gpu

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/tiling"
)

// A job is a product that fits on the device, and what of it must cross the bus.
type job struct {
	size                   tiling.Split
	kind                   dense.Kind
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
// Thin panels of k over all of C give the most arithmetic for each byte that is
// uploaded, so the device starts at once; but they finish no part of C. So the
// tail of k is done on a corner of C that grows by strips, each of which is
// downloaded while the next is multiplied. If C must be uploaded, the head of k
// is done on a growing corner too.
type recipe struct {
	head, tail int     // depths in k; panels fill the middle
	strip      int     // the width of the strips and of the first panel
	growth     float64 // of one panel over the last
	columns    bool    // strips take whole columns of C
}

// tasks appends a job's tasks to a list.
func (r recipe) tasks(list []task, j *job) []task {
	m, n, k := j.size.M, j.size.N, j.size.K
	if r.head > 0 {
		list = r.corner(list, j, 0, r.head)
	}
	width := float64(r.strip)
	for l := r.head; l < k-r.tail; width = min(width*r.growth, widestPanel) {
		depth := int(width) / granule * granule
		if left := k - r.tail - l; depth == 0 || left < depth*3/2 {
			depth = left
		}
		list = j.add(append(list, task{do: layer}), true, true, task{multiply, 0, 0, l, m, n, depth})
		l += depth
	}
	if r.tail > 0 {
		list = r.corner(list, j, k-r.tail, r.tail)
	}
	return list
}

const (
	granule     = 64   // sizes that GEMM kernels like
	widestPanel = 8192 // wider ones gain nothing
)

// corner appends the strips of one layer of k.
func (r recipe) corner(list []task, j *job, l, depth int) []task {
	list = append(list, task{do: layer})
	m, n := j.size.M, j.size.N
	rows, cols := r.next(0, m), r.next(0, n)
	if r.columns {
		rows = m
	}
	list = j.add(list, true, true, task{multiply, 0, 0, l, rows, cols, depth})
	for rows < m || cols < n {
		if cols == n || rows < m && rows <= cols {
			width := r.next(rows, m)
			list = j.add(list, true, false, task{multiply, rows, 0, l, width, cols, depth})
			rows += width
		} else {
			width := r.next(cols, n)
			list = j.add(list, false, true, task{multiply, 0, cols, l, rows, width, depth})
			cols += width
		}
	}
	return list
}

// next returns the width of the strip after the given ones. The last strips
// taper, because nothing hides the last multiply and the last download.
func (r recipe) next(done, all int) int {
	left := all - done
	if r.strip >= all || left <= max(r.strip/4, granule)*3/2 {
		return left
	}
	return min(r.strip, tiling.Ceil(left/2, granule)*granule)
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
