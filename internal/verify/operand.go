package verify

import (
	"iter"
	"math/cmplx"
	"runtime"
	"sync"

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
	blocks iter.Seq[Block]
	seed   uint64
	op     dense.Op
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

// Values returns the elements of [Random] by position. Real and imaginary
// parts are uniform in [-1, 1), and use every bit of their type.
func Values[T dense.Scalar](seed uint64) func(i, j int) T {
	kind := dense.KindOf[T]()
	return func(i, j int) T {
		var z [1]complex128
		generate(z[:], kind, counter(seed, i, j), 0)
		return dense.Narrow[T](z[0])
	}
}

// Fill sets this rank's blocks to their part of [Random], on all its CPUs.
func Fill(blocks iter.Seq[Block], seed uint64) {
	const all = 1 << 62
	inParallel(storedTiles(blocks, span{0, all}, span{0, all}), func() func(tile) {
		line := make([]complex128, lineLength)
		return func(t tile) {
			for j := range t.Cols {
				t.generate(line[:t.Rows], j, seed)
				t.store(line[:t.Rows], j)
			}
		}
	})
}

func mix(z uint64) uint64 {
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func uniform(bits uint64) float64 { return float64(int64(bits)>>10) * 0x1p-53 }

// An element is a hash of a counter that advances by one odd constant down a
// column and by another along a row.
const rowStep, colStep = 0x9e3779b97f4a7c15, 0xd1342543de82ef95

func counter(seed uint64, i, j int) uint64 {
	return mix(seed+1) + uint64(i)*rowStep + uint64(j)*colStep
}

// generate sets line to the values of the counters from the given one.
func generate(line []complex128, kind dense.Kind, counter, step uint64) {
	for i := range line {
		bits := mix(counter + uint64(i)*step)
		var im float64
		if kind.IsComplex() {
			im = uniform(mix(bits + rowStep))
		}
		line[i] = round(kind, complex(uniform(bits), im))
	}
}

// round rounds z to a kind's precision.
func round(kind dense.Kind, z complex128) complex128 {
	if kind == dense.Float32 || kind == dense.Complex64 {
		return complex128(complex64(z))
	}
	return z
}

// span is the indices from lo up to hi.
type span struct{ lo, hi int }

func (s span) len() int { return s.hi - s.lo }

// clip returns the part of s among the count indices from first.
func (s span) clip(first, count int) span { return span{max(s.lo, first), min(s.hi, first+count)} }

// chunks cuts s into spans of at most the given length.
func (s span) chunks(length int) iter.Seq[span] {
	return func(yield func(span) bool) {
		for lo := s.lo; lo < s.hi && yield(s.clip(lo, length)); lo += length {
		}
	}
}

// tile is a piece of work: a small block, whose view has no memory if the
// values are to be generated. It is handled one column of the view at a time.
type tile Block

const (
	lineLength = 1024 // so that a column and its sums stay in the cache
	tileSize   = 1 << 17
)

// cut yields the part of b within rows and cols, as tiles.
func cut(b Block, rows, cols span, yield func(tile) bool) bool {
	var op dense.Op
	if b.Transposed {
		op = dense.Trans
	}
	top, left := dense.Orient(op, b.Row, b.Col)
	down, across := dense.Orient(op, rows, cols)
	down, across = down.clip(top, b.Rows), across.clip(left, b.Cols)
	for j := range across.chunks(tileSize / min(max(down.len(), 1), lineLength)) {
		for i := range down.chunks(lineLength) {
			t := tile(b)
			t.Row, t.Col = dense.Orient(op, i.lo, j.lo)
			if t.Rows, t.Cols = i.len(), j.len(); b.Ptr != nil {
				t.View = b.Sub(i.lo-top, j.lo-left, i.len(), j.len())
			}
			if !yield(t) {
				return false
			}
		}
	}
	return true
}

func storedTiles(blocks iter.Seq[Block], rows, cols span) iter.Seq[tile] {
	return func(yield func(tile) bool) {
		for b := range blocks {
			if !cut(b, rows, cols, yield) {
				return
			}
		}
	}
}

// randomTiles deals the tiles of a generated matrix to the ranks in turn.
func randomTiles(kind dense.Kind, rows, cols span, rank, ranks int) iter.Seq[tile] {
	return func(yield func(tile) bool) {
		turn := -1
		cut(Block{View: dense.View{Rows: rows.hi, Cols: cols.hi, Kind: kind}}, rows, cols, func(t tile) bool {
			turn++
			return turn%ranks != rank || yield(t)
		})
	}
}

// inParallel gives each tile to a worker. Workers are made one at a time, as
// the tiles call for them. The caller is the first, and takes the tiny tiles.
func inParallel(tiles iter.Seq[tile], newWorker func() func(tile)) {
	var workers sync.WaitGroup
	queue, own, spare := make(chan tile), newWorker(), runtime.GOMAXPROCS(0)
	for t := range tiles {
		if t.Rows*t.Cols < tileSize/32 {
			own(t)
			continue
		}
		if spare > 0 {
			spare--
			work := newWorker()
			workers.Go(func() {
				for t := range queue {
					work(t)
				}
			})
		}
		queue <- t
	}
	close(queue)
	workers.Wait()
}

// generate sets line to the random values of column j of t's view.
func (t *tile) generate(line []complex128, j int, seed uint64) {
	if t.Transposed {
		generate(line, t.Kind, counter(seed, t.Row+j, t.Col), colStep)
	} else {
		generate(line, t.Kind, counter(seed, t.Row, t.Col+j), rowStep)
	}
}

// load copies column j of t's view to line.
func (t *tile) load(line []complex128, j int) {
	switch column := t.Sub(0, j, t.Rows, 1); t.Kind {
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

// store copies line to column j of t's view.
func (t *tile) store(line []complex128, j int) {
	switch column := t.Sub(0, j, t.Rows, 1); t.Kind {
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

// read sets line to column j of t's view, conjugated if o is.
func (o Operand) read(line []complex128, t *tile, j int) {
	if o.isRandom() {
		t.generate(line, j, o.seed)
	} else {
		t.load(line, j)
	}
	if o.op.Conjugates() {
		convert(line, line, cmplx.Conj)
	}
}
