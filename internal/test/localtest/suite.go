package localtest

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/layout"
)

// Conform checks all that the documentation of Gemm promises in both packages.
func Conform[T layout.Scalar](t *testing.T, gemm Gemm[T]) {
	t.Run(dense.KindOf[T]().String(), func(t *testing.T) {
		t.Run("ops and orders", func(t *testing.T) { opsAndOrders(t, gemm) })
		t.Run("zero is not read", func(t *testing.T) { zeroIsNotRead(t, gemm) })
		t.Run("one slice", func(t *testing.T) { oneSlice(t, gemm) })
		t.Run("bad input", func(t *testing.T) { badInput(t, gemm) })
		t.Run("at once", func(t *testing.T) { atOnce(t, gemm) })
	})
}

func opsAndOrders[T layout.Scalar](t *testing.T, gemm Gemm[T]) {
	r := rand.New(rand.NewPCG(1, 2))
	operand := func(op blas.Transpose, rows, cols int, rowMajor bool) layout.Array[T] {
		if op != blas.NoTrans {
			rows, cols = cols, rows
		}
		return randomArray[T](r, rows, cols, storage{rowMajor: rowMajor, gap: r.IntN(3)})
	}
	ops := []blas.Transpose{blas.NoTrans, blas.Trans, blas.ConjTrans}
	for _, size := range []dense.MNK{
		{M: 13, N: 7, K: 10}, {M: 6, N: 6, K: 6},
		{M: 1, N: 5, K: 3}, {M: 5, N: 1, K: 3}, {M: 5, N: 3, K: 1},
		{M: 0, N: 5, K: 3}, {M: 5, N: 0, K: 3}, {M: 5, N: 3, K: 0}, {},
	} {
		for _, tA := range ops {
			for _, tB := range ops {
				for rowMajors := range 8 { // a bit for each array
					p := Product[T]{
						TA:    tA,
						TB:    tB,
						Alpha: scalar[T](2 - 1i),
						Beta:  scalar[T](-3 + 2i),
						A:     operand(tA, size.M, size.K, rowMajors&1 != 0),
						B:     operand(tB, size.K, size.N, rowMajors&2 != 0),
						C:     operand(blas.NoTrans, size.M, size.N, rowMajors&4 != 0),
					}
					require.NoError(t, p.Check(gemm), "%+v, ops %c%c, row-major CBA %03b", size, tA, tB, rowMajors)
				}
			}
		}
	}

	p := Plain[T](5, 1, 3)
	p.B.Stride = math.MaxInt
	p.C.Stride = math.MaxInt
	assert.NoError(t, p.Check(gemm), "the stride of a single column is never used")
}

func zeroIsNotRead[T layout.Scalar](t *testing.T, gemm Gemm[T]) {
	for name, c := range map[string]struct {
		k                       int
		alphaIsZero, betaIsZero bool
	}{
		"alpha":      {k: 4, alphaIsZero: true},
		"beta":       {k: 4, betaIsZero: true},
		"both":       {k: 4, alphaIsZero: true, betaIsZero: true},
		"beta and k": {k: 0, betaIsZero: true},
	} {
		p := Plain[T](6, 5, c.k)
		if c.alphaIsZero {
			p.Alpha = 0
			fillWithNaN(p.A.Data)
			fillWithNaN(p.B.Data)
		}
		if c.betaIsZero {
			p.Beta = 0
			fillWithNaN(p.C.Data)
		}
		assert.NoError(t, p.Check(gemm), name)
	}
}

// oneSlice takes A and B from the top half of a matrix, and C from its bottom
// half. So their columns interleave, and do not overlap.
func oneSlice[T layout.Scalar](t *testing.T, gemm Gemm[T]) {
	const n = 4
	whole := Plain[T](2*n, n, 1).C.Data
	top := layout.Array[T]{Rows: n, Cols: n, Stride: 2 * n, Data: whole}
	bottom := layout.Array[T]{Rows: n, Cols: n, Stride: 2 * n, Data: whole[n:]}
	p := Product[T]{TA: blas.ConjTrans, TB: blas.NoTrans, Alpha: 1, Beta: 1, A: top, B: top, C: bottom}
	want := p.tripleLoop()
	require.NoError(t, p.Run(gemm))
	assert.Equal(t, want, bottom.Data)
}

func badInput[T layout.Scalar](t *testing.T, gemm Gemm[T]) {
	for complaint, spoil := range map[string]func(*Product[T]){
		"A: there is no Transpose":                                   func(p *Product[T]) { p.TA = 0 },
		"B: there is no Transpose 'x'":                               func(p *Product[T]) { p.TB = 'x' },
		"op(A) is 4×6, op(B) is 4×5 and C is 6×5":                    func(p *Product[T]) { p.TA = blas.Trans },
		"op(A) is 6×4, op(B) is 3×5":                                 func(p *Product[T]) { p.B.Rows = 3 },
		"and C is 5×5":                                               func(p *Product[T]) { p.C.Rows = 5 },
		"and C is 6×4":                                               func(p *Product[T]) { p.C.Cols = 4 },
		"and C is 0×0":                                               func(p *Product[T]) { p.C = layout.Array[T]{} },
		"A: a matrix cannot be -6×4":                                 func(p *Product[T]) { p.A.Rows = -6 },
		"past the limit":                                             func(p *Product[T]) { p.B.Cols = math.MaxInt },
		"A: its stride is 5, but a 6×4 array needs at least 6":       func(p *Product[T]) { p.A.Stride = 5 },
		"C: its stride is -6":                                        func(p *Product[T]) { p.C.Stride = -6 },
		"A: its 23 elements are too few for a 6×4 array":             func(p *Product[T]) { p.A.Data = p.A.Data[:23] },
		"B: its 0 elements are too few":                              func(p *Product[T]) { p.B.Data = nil },
		"C: its 30 elements are too few for a 6×5 array with stride": func(p *Product[T]) { p.C.Stride = math.MaxInt/2 + 1 },
		"C overlaps A":                                               func(p *Product[T]) { p.A.Data = p.C.Data[6:] },
		"C overlaps B":                                               func(p *Product[T]) { p.B.Data = p.C.Data },
		"B: its stride is 4, but a 4×5 array needs at least 5": func(p *Product[T]) {
			p.B.RowMajor = true
			p.B.Stride = 4
		},
	} {
		p := Plain[T](6, 5, 4)
		spoil(&p)
		before := slices.Clone(p.C.Data)
		assert.ErrorContains(t, p.Run(gemm), complaint)
		assert.Equal(t, before, p.C.Data, complaint)
	}
}

func atOnce[T layout.Scalar](t *testing.T, gemm Gemm[T]) {
	var callers sync.WaitGroup
	for i := range 8 {
		callers.Go(func() { assert.NoError(t, Plain[T](30+i, 40-i, 20+3*i).Check(gemm)) })
	}
	callers.Wait()
}
