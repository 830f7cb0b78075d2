package verify

import (
	"cmp"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/cli/level3"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/layout"
)

// routineTrial is a call that gonum's BLAS has made, on whole matrices.
type routineTrial[T dense.Scalar] struct {
	call     level3.Call
	matrices [level3.Roles]matrix[T]
	ranks    int
}

func pick[V any](random *rand.Rand, values ...V) V { return values[random.IntN(len(values))] }

func randomCall(random *rand.Rand, routine level3.Routine, kind dense.Kind, size dense.MNK) level3.Call {
	s := routine.Signature()
	flags := level3.Flags{
		Side: pick(random, level3.Left, level3.Right),
		Uplo: pick(random, level3.Lower, level3.Upper),
		Diag: pick(random, level3.NonUnit, level3.Unit),
	}
	c := level3.Call{Routine: routine, Flags: flags.For(routine), Size: routine.FullProduct(flags.Side, size), Kind: kind}
	c.Alpha = pick(random, 1, -0.75+1.25i)
	switch s.Family {
	case level3.Update:
		c.Op = pick(random, dense.NoTrans, routine.Mirror())
	case level3.Triangular:
		c.Op = pick(random, dense.NoTrans, dense.Trans, dense.ConjTrans)
	}
	if s.HasBeta() {
		c.Beta = pick(random, 0, 1, 0.5-2i)
	}
	if !kind.IsComplex() || routine == level3.Herk {
		c.Alpha = complex(real(c.Alpha), 0)
	}
	if !kind.IsComplex() || s.Family == level3.Update && s.IsHermitian {
		c.Beta = complex(real(c.Beta), 0)
	}
	return c
}

// newRoutineTrial fills the matrices for one call, and makes another, which may be the same.
func newRoutineTrial[T dense.Scalar](tb testing.TB, random *rand.Rand, claimed, made level3.Call) *routineTrial[T] {
	t := &routineTrial[T]{call: claimed, ranks: 1 + random.IntN(4)}
	require.NoError(tb, comm.Run(1, func(world comm.Comm) error {
		ctx, err := cosma.New(world, cosma.WithBackend(cosma.Gonum))
		if err != nil {
			return err
		}
		var wrapped level3.Matrices[T]
		for _, role := range claimed.Roles() {
			rows, cols := claimed.Dims(role)
			m := filled[T](dense.NoTrans, rows, cols, pick(random, rowMajor, colMajor), 0)
			FillWith(m.blocks(0, 1), Input(claimed, role))
			array := layout.Array[T]{Rows: rows, Cols: cols, Stride: rows, Data: m.data}
			if m.order == rowMajor {
				array.RowMajor, array.Stride = true, cols
			}
			t.matrices[role] = m
			wrapped[role] = cosma.OnRank(ctx, 0, array)
		}
		return cmp.Or(level3.Run(ctx, made, wrapped), ctx.Close())
	}))
	return t
}

// check returns the answer, which must be the same on all ranks.
func (t *routineTrial[T]) check(tb testing.TB) error {
	answers := make([]error, t.ranks)
	require.NoError(tb, comm.Run(t.ranks, func(world comm.Comm) error {
		var held Held
		for _, role := range t.call.Roles() {
			held[role] = t.matrices[role].blocks(world.Rank(), t.ranks)
		}
		answers[world.Rank()] = CheckRoutine(world, t.call, held, Native)
		return nil
	}))
	for _, answer := range answers {
		require.Equal(tb, answers[0], answer)
	}
	return answers[0]
}

// spoil changes one element, requires the check to fail, and repairs it.
func (t *routineTrial[T]) spoil(tb testing.TB, role level3.Role, i, j int, change func(complex128) complex128) *Mismatch {
	element := t.matrices[role].at(i, j)
	right := *element
	*element = dense.Narrow[T](change(dense.Widen(right)))
	var found *Mismatch
	require.ErrorAs(tb, t.check(tb), &found, "%s(%d, %d) of %+v", t.call.Name(role), i, j, t.call)
	*element = right
	return found
}

func TestAFaultInARoutineIsFound(t *testing.T) {
	t.Run("float", routineFaults[float32])
	t.Run("double", routineFaults[float64])
	t.Run("zfloat", routineFaults[complex64])
	t.Run("zdouble", routineFaults[complex128])
}

func routineFaults[T dense.Scalar](t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	kind := dense.KindOf[T]()
	small := complex(1e-2, 0)
	if kind.Real() == dense.Float64 {
		small = 1e-10
	}
	for _, routine := range level3.Routines[1:] {
		for range 12 {
			c := randomCall(random, routine, kind, dense.MNK{M: 2 + random.IntN(30), N: 2 + random.IntN(30), K: 1 + random.IntN(40)})
			trial := newRoutineTrial[T](t, random, c, c)
			require.NoError(t, trial.check(t), "%+v", c)
			requireFound := func(role level3.Role, i, j int, change func(complex128) complex128, text string) {
				found := trial.spoil(t, role, i, j, change)
				require.ErrorContains(t, found, text)
				if found.Matrix != "residual" { // which spreads a fault along a row or a column
					require.Equal(t, []int{i, j}, []int{found.Row, found.Col}, "%+v", c)
				}
			}

			i, j := random.IntN(c.Size.M), random.IntN(c.Size.N)
			if c.IsTriangle(level3.Result) && isOutside(c.Uplo, i, j) {
				i, j = j, i
			}
			requireFound(level3.Result, i, j, func(z complex128) complex128 { return z + small }, "within")
			requireFound(level3.Result, i, j, func(complex128) complex128 { return cmplx.NaN() }, "NaN")

			triangular := level3.A
			if c.IsTriangle(level3.Result) {
				triangular = level3.Result
			}
			order, _ := c.Dims(triangular)
			i, j = 0, 1+random.IntN(order-1)
			if !isOutside(c.Uplo, i, j) {
				i, j = j, i
			}
			requireFound(triangular, i, j, func(complex128) complex128 { return 0 }, "must be left alone")
			if triangular == level3.Result && isHermitian(c) {
				requireFound(level3.Result, 1, 1, func(z complex128) complex128 { return z + 1e-30i }, "must be real")
			}
		}
	}
}

func TestAnotherCallIsFound(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	size := dense.MNK{M: 9, N: 9, K: 9}
	for _, routine := range level3.Routines[1:] {
		for range 30 {
			claimed, made := randomCall(random, routine, dense.Complex128, size), randomCall(random, routine, dense.Complex128, size)
			err := newRoutineTrial[complex128](t, random, claimed, made).check(t)
			assert.Equal(t, claimed == made, err == nil, "%+v as %+v: %v", made, claimed, err)
		}
	}
}

func TestLongSumsInRoutinesRaiseNoAlarm(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, routine := range level3.Routines[1:] {
		for range 3 {
			c := randomCall(random, routine, dense.Float32, dense.MNK{M: 3, N: 3, K: 3 * window})
			if c.Side != "" {
				c.Side = level3.Left
				c.Size = dense.MNK{M: 1100, N: 8, K: 1100}
			}
			assert.NoError(t, newRoutineTrial[float32](t, random, c, c).check(t), "%+v", c)
		}
	}
}

func TestASolveKeepsTheSizeOfB(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for _, diag := range []level3.Diag{level3.NonUnit, level3.Unit} {
		c := level3.Call{
			Routine: level3.Trsm,
			Flags:   level3.Flags{Side: level3.Left, Uplo: level3.Lower, Diag: diag},
			Size:    dense.MNK{M: 1000, N: 2, K: 1000},
			Kind:    dense.Float64,
			Alpha:   1,
		}
		var largest float64
		for _, x := range newRoutineTrial[float64](t, random, c, c).matrices[level3.Result].data {
			largest = max(largest, math.Abs(x))
		}
		assert.InDelta(t, 1.5, largest, 1)
	}
}
