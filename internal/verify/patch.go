package verify

import (
	"iter"
	"runtime"
	"sync"

	"github.com/gocosma/gocosma/internal/dense"
)

// patch is what one goroutine takes at a time: a small block, whose view has no
// memory if the values are to be generated. It is handled one line at a time. A
// line is a column of the view, widened to complex128.
type patch Block

const (
	lineLength = 1024           // so that a line and its sums stay in the cache
	patchSize  = 1 << 17        // the most elements in a patch
	tinyPatch  = patchSize / 32 // a smaller one is not worth handing to another goroutine
)

// cut yields the part of b within the matrix's rows and cols, as patches. It
// returns false once yield has.
func cut(b Block, rows, cols span, yield func(patch) bool) bool {
	// From here on, rows and columns are those of b's view.
	op := dense.NoTrans
	if b.Transposed {
		op = dense.Trans
	}
	top, left := dense.Orient(op, b.Row, b.Col)
	down, across := dense.Orient(op, rows, cols)
	down = down.clip(top, b.Rows)
	across = across.clip(left, b.Cols)

	height := min(max(down.len(), 1), lineLength)
	for j := range across.chunks(patchSize / height) {
		for i := range down.chunks(lineLength) {
			p := patch(b)
			p.Row, p.Col = dense.Orient(op, i.lo, j.lo)
			p.Rows, p.Cols = i.len(), j.len()
			if b.Ptr != nil {
				p.View = b.Sub(i.lo-top, j.lo-left, i.len(), j.len())
			}
			if !yield(p) {
				return false
			}
		}
	}
	return true
}

// storedPatches yields the parts of some blocks that lie within rows and cols.
func storedPatches(blocks iter.Seq[Block], rows, cols span) iter.Seq[patch] {
	return func(yield func(patch) bool) {
		for b := range blocks {
			if !cut(b, rows, cols, yield) {
				return
			}
		}
	}
}

// randomPatches yields one rank's patches of a generated matrix. They go to the ranks in turn.
func randomPatches(kind dense.Kind, rows, cols span, rank, ranks int) iter.Seq[patch] {
	return func(yield func(patch) bool) {
		whole := Block{View: dense.View{Rows: rows.hi, Cols: cols.hi, Kind: kind}}
		turn := 0
		cut(whole, rows, cols, func(p patch) bool {
			isOwn := turn%ranks == rank
			turn++
			if !isOwn {
				return true
			}
			return yield(p)
		})
	}
}

// inParallel spreads patches over goroutines, which it starts only as the patches
// call for them. The calling goroutine takes the tiny ones itself.
//
// Each goroutine passes its patches to a function of its own from newHandler, which
// can so keep buffers. Calls of newHandler itself are never concurrent.
func inParallel(patches iter.Seq[patch], newHandler func() func(patch)) {
	var running sync.WaitGroup
	queue := make(chan patch)
	handleHere := newHandler()
	spareCPUs := runtime.GOMAXPROCS(0)
	for p := range patches {
		if p.Rows*p.Cols < tinyPatch {
			handleHere(p)
			continue
		}
		if spareCPUs > 0 {
			spareCPUs--
			handle := newHandler()
			running.Go(func() {
				for p := range queue {
					handle(p)
				}
			})
		}
		queue <- p
	}
	close(queue)
	running.Wait()
}

// position returns where element (i, j) of p's view lies in the matrix.
func (p *patch) position(i, j int) (row, col int) {
	if p.Transposed {
		return p.Row + j, p.Col + i
	}
	return p.Row + i, p.Col + j
}

// counters returns the counter at the top of column j of p's view, and its step down that column.
func (p *patch) counters(j int, seed uint64) (first, step uint64) {
	if p.Transposed {
		return counter(seed, p.Row+j, p.Col), colStep
	}
	return counter(seed, p.Row, p.Col+j), rowStep
}

// load copies column j of p's view to line.
func (p *patch) load(line []complex128, j int) {
	column := p.Sub(0, j, p.Rows, 1)
	switch p.Kind {
	case dense.Float32:
		for i, x := range dense.Slice[float32](column) {
			line[i] = complex(float64(x), 0)
		}
	case dense.Float64:
		for i, x := range dense.Slice[float64](column) {
			line[i] = complex(x, 0)
		}
	case dense.Complex64:
		for i, x := range dense.Slice[complex64](column) {
			line[i] = complex128(x)
		}
	case dense.Complex128:
		copy(line, dense.Slice[complex128](column))
	}
}

// store copies line to column j of p's view.
func (p *patch) store(line []complex128, j int) {
	column := p.Sub(0, j, p.Rows, 1)
	switch p.Kind {
	case dense.Float32:
		convert(dense.Slice[float32](column), line, func(z complex128) float32 { return float32(real(z)) })
	case dense.Float64:
		convert(dense.Slice[float64](column), line, func(z complex128) float64 { return real(z) })
	case dense.Complex64:
		convert(dense.Slice[complex64](column), line, func(z complex128) complex64 { return complex64(z) })
	case dense.Complex128:
		copy(dense.Slice[complex128](column), line)
	}
}

func convert[T dense.Scalar](to []T, from []complex128, f func(complex128) T) {
	for i, z := range from {
		to[i] = f(z)
	}
}
