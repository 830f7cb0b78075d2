package verify

import (
	"fmt"
	"iter"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/dense"
)

// matrix is a whole matrix, whose blocks the ranks pretend to own.
type matrix[T dense.Scalar] struct {
	rows, cols int
	order      order
	data       []T
}

type order int

const (
	rowMajor order = iota
	colMajor
)

// filled returns the random matrix of a seed that is rows×cols after op.
func filled[T dense.Scalar](op dense.Op, rows, cols int, order order, seed uint64) matrix[T] {
	rows, cols = dense.Orient(op, rows, cols)
	m := matrix[T]{rows: rows, cols: cols, order: order, data: make([]T, rows*cols)}
	Fill(m.blocks(0, 1), seed)
	return m
}

func (m matrix[T]) at(i, j int) *T {
	if m.order == rowMajor {
		return &m.data[i*m.cols+j]
	}
	return &m.data[i+j*m.rows]
}

func (m matrix[T]) of(op dense.Op, i, j int) T {
	x := *m.at(dense.Orient(op, i, j))
	if op.Conjugates() {
		return dense.Narrow[T](cmplx.Conj(dense.Widen(x)))
	}
	return x
}

// blocks deals out a grid of up to 3×3 blocks.
func (m matrix[T]) blocks(rank, ranks int) iter.Seq[Block] {
	var own []Block
	turn := 0
	for i := range upTo(m.rows).chunks(m.rows/3 + 1) {
		for j := range upTo(m.cols).chunks(m.cols/3 + 1) {
			view := dense.ViewOf(m.data, m.rows, m.cols, m.rows).Sub(i.lo, j.lo, i.len(), j.len())
			if m.order == rowMajor {
				view = dense.ViewOf(m.data, m.cols, m.rows, m.cols).Sub(j.lo, i.lo, j.len(), i.len())
			}
			turn++
			if turn%ranks == rank {
				own = append(own, Block{Row: i.lo, Col: j.lo, View: view, Transposed: m.order == rowMajor})
			}
		}
	}
	return slices.Values(own)
}

// trial is a product whose C comes from a triple loop in T, the least accurate
// way to compute it.
type trial[T dense.Scalar] struct {
	Product
	opA, opB     dense.Op
	a, b, old, c matrix[T]
	ranks        int
	stored       bool // the check reads its inputs, and does not generate them
}

func newTrial[T dense.Scalar](m, n, k int, random *rand.Rand) *trial[T] {
	scalars := []complex128{1, 1, -0.7 + 1.1i, 1e-4}
	anyScalar := func() complex128 {
		z := scalars[random.IntN(len(scalars))]
		return dense.Widen(dense.Narrow[T](z))
	}
	ops := []dense.Op{dense.NoTrans, dense.Trans, dense.ConjTrans}
	anyOp := func() dense.Op { return ops[random.IntN(len(ops))] }
	anyOrder := func() order { return order(random.IntN(2)) }

	t := &trial[T]{opA: anyOp(), opB: anyOp(), ranks: 1 + random.IntN(10)}
	t.Product = Product{M: m, N: n, K: k, Kind: dense.KindOf[T](), Alpha: anyScalar()}
	if random.IntN(2) == 0 {
		t.Beta = anyScalar()
	}
	t.a = filled[T](t.opA, m, k, anyOrder(), 1)
	t.b = filled[T](t.opB, k, n, anyOrder(), 2)
	t.old = filled[T](dense.NoTrans, m, n, anyOrder(), 3)
	t.c = filled[T](dense.NoTrans, m, n, anyOrder(), 4)
	t.multiply()
	return t
}

func (t *trial[T]) multiply() {
	alpha, beta := dense.Narrow[T](t.Alpha), dense.Narrow[T](t.Beta)
	for i := range t.M {
		for j := range t.N {
			sum := beta * *t.old.at(i, j)
			for l := range t.K {
				sum += alpha * t.a.of(t.opA, i, l) * t.b.of(t.opB, l, j)
			}
			*t.c.at(i, j) = sum
		}
	}
}

// check returns the answer, which must be the same on all ranks.
func (t *trial[T]) check(tb testing.TB) error {
	answers := make([]error, t.ranks)
	require.NoError(tb, comm.Run(t.ranks, func(world comm.Comm) error {
		input := func(m matrix[T], seed uint64) Operand {
			if t.stored {
				return Stored(m.blocks(world.Rank(), t.ranks))
			}
			return Random(seed)
		}
		p := t.Product
		p.A = input(t.a, 1).With(t.opA)
		p.B = input(t.b, 2).With(t.opB)
		p.Old = input(t.old, 3)
		p.C = Stored(t.c.blocks(world.Rank(), t.ranks))
		answers[world.Rank()] = Check(world, p)
		return nil
	}))
	for _, answer := range answers {
		require.Equal(tb, fmt.Sprint(answers[0]), fmt.Sprint(answer))
	}
	return answers[0]
}

// plant spoils one element, requires the check to name it, and repairs it.
func (t *trial[T]) plant(tb testing.TB, i, j int, fault complex128) {
	right := *t.c.at(i, j)
	*t.c.at(i, j) += dense.Narrow[T](fault)
	var found *Mismatch
	require.ErrorAs(tb, t.check(tb), &found, "%v at (%d, %d) of %d×%d×%d", fault, i, j, t.M, t.N, t.K)
	require.Equal(tb, [2]int{i, j}, [2]int{found.Row, found.Col})
	*t.c.at(i, j) = right
}

func TestOneFaultIsFound(t *testing.T) {
	t.Run("float", oneFault[float32])
	t.Run("double", oneFault[float64])
	t.Run("zfloat", oneFault[complex64])
	t.Run("zdouble", oneFault[complex128])
}

func oneFault[T dense.Scalar](t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	shapes := []dense.MNK{
		{M: 1, N: 1, K: 1},
		{M: 7, N: 11, K: 0},
		{M: 220, N: 230, K: 9},
		{M: 2, N: 2, K: 2*window + 5},
		{M: window + 9, N: 2, K: 3},
		{M: 2, N: window + 9, K: 3},
	}
	for range 40 {
		shapes = append(shapes, dense.MNK{M: 1 + random.IntN(30), N: 1 + random.IntN(30), K: 1 + random.IntN(60)})
	}
	for _, s := range shapes {
		trial := newTrial[T](s.M, s.N, s.K, random)
		trial.stored = s.K < 100 && random.IntN(2) == 0
		require.NoError(t, trial.check(t), s)
		// A hundredth of a typical element in single precision, and far less in double.
		typical := cmplx.Abs(trial.Alpha)*math.Sqrt(float64(s.K))/3 + cmplx.Abs(trial.Beta) + 1e-9
		small := typical / 100
		if trial.Kind.Real() == dense.Float64 {
			small *= 1e-8
		}
		trial.plant(t, random.IntN(s.M), random.IntN(s.N), cmplx.NaN())
		trial.plant(t, random.IntN(s.M), random.IntN(s.N), complex(small, 0))
		trial.plant(t, s.M-1, s.N-1, complex(-small, 0))
	}
}

func TestAnyPositionIsCovered(t *testing.T) {
	trial := newTrial[complex64](7, 8, 9, rand.New(rand.NewPCG(3, 4)))
	for at := range 7 * 8 {
		trial.plant(t, at%7, at/7, 0.01i)
	}
	trial.plant(t, 3, 3, cmplx.Inf())
}

func TestLowerPrecisionIsFound(t *testing.T) {
	trial := newTrial[float32](20, 20, 1000, rand.New(rand.NewPCG(1, 1)))
	trial.Alpha = 1
	for i, x := range trial.a.data { // TF32 keeps 10 bits
		trial.a.data[i] = math.Float32frombits((math.Float32bits(x) + 1<<12) &^ (1<<13 - 1))
	}
	trial.multiply()
	assert.ErrorContains(t, trial.check(t), "wrong result")
}

func TestAwkwardInputsRaiseNoAlarm(t *testing.T) {
	for name, spoil := range map[string]func(at int, x float32) float32{
		"constant":     func(int, float32) float32 { return 0.1 },
		"zero":         func(int, float32) float32 { return 0 },
		"badly scaled": func(at int, x float32) float32 { return x * float32(math.Pow10(at%21-10)) },
		"underflowing": func(_ int, x float32) float32 { return x * 1e-22 },
	} {
		trial := newTrial[float32](4, 5, 5000, rand.New(rand.NewPCG(5, 6)))
		for _, data := range [][]float32{trial.a.data, trial.b.data, trial.old.data} {
			for at, x := range data {
				data[at] = spoil(at, x)
			}
		}
		trial.stored = true
		trial.multiply()
		assert.NoError(t, trial.check(t), name)
	}
}

func TestInputsThatAreNotFinite(t *testing.T) {
	trial := newTrial[float64](4, 5, 6, rand.New(rand.NewPCG(7, 8)))
	trial.stored = true
	trial.Beta = 0
	trial.multiply()
	trial.old.data[3] = math.NaN()
	assert.NoError(t, trial.check(t), "Old is not read when Beta is 0")
	trial.b.data[3] = math.Inf(1)
	assert.ErrorIs(t, trial.check(t), errNotFinite)
}

func TestValues(t *testing.T) {
	m := filled[complex128](dense.NoTrans, 300, 200, rowMajor, 9)
	values := Values[complex128](9)
	seen := map[float64]bool{}
	var mean complex128
	for at := range m.data {
		i, j := at/200, at%200
		require.True(t, values(i, j) == *m.at(i, j))
		seen[real(values(i, j))] = true
		seen[imag(values(i, j))] = true
		mean += values(i, j) / (300 * 200)
	}
	assert.Len(t, seen, 2*300*200)
	assert.Less(t, cmplx.Abs(mean), 0.01)
	assert.NotEqual(t, values(0, 0), Values[complex128](10)(0, 0))
}

// BenchmarkFillAndCheck passes over each of three matrices as a real check does.
func BenchmarkFillAndCheck(b *testing.B) {
	const n = 4096
	c := filled[float64](dense.NoTrans, n, n, colMajor, 1)
	wrong := trial[float64]{Product: Product{M: n, N: n, K: n, Kind: dense.Float64, Alpha: 1}, c: c, ranks: 1}
	for name, pass := range map[string]func(){
		"fill":  func() { Fill(c.blocks(0, 1), 1) },
		"check": func() { require.Error(b, wrong.check(b)) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(n * n * 8)
			for b.Loop() {
				pass()
			}
		})
	}
}
