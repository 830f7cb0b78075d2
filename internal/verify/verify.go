// Package verify checks a distributed product of any size, in a few passes
// over the data and without the engine or a BLAS.
//
// Comparing C·x with A·(B·x) for a random x shows which row of C is furthest
// off. That alone cannot tell a fault from rounding that has piled up along the
// row, so the row is then computed again, in double precision, and each of its
// elements is held to its own error bound.
//
// The symmetric and triangular routines are checked as the products that they stand for.
//
// A typical use:
//
//	verify.Fill(verify.Blocks(a), 1)
//	verify.Fill(verify.Blocks(b), 2)
//	err := plan.Multiply(1, a, b.H(), 0, c)
//	…
//	err = verify.Check(world, verify.Product{
//		M: m, N: n, K: k, Kind: kind, Alpha: 1,
//		A: verify.Random(1), B: verify.Random(2).With(dense.ConjTrans), C: verify.Stored(verify.Blocks(c)),
//	})
package verify

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/wire"
)

// Product is the claim that C = Alpha·A·B + Beta·Old, where A is M×K and B is
// K×N. Old is not read if Beta is 0, nor A and B if Alpha is.
type Product struct {
	M, N, K      int
	Kind         dense.Kind
	Alpha, Beta  complex128
	A, B, Old, C Operand
	Arithmetic   Arithmetic

	// mirror, if it transposes, adds that image of Alpha·A·B, as a rank-2k update does.
	mirror dense.Op
	// isSquare is set if B is an image of A, and isTriangular if one of them is a
	// triangular [Input]. Their terms do not all have random signs.
	isSquare, isTriangular bool
}

// Arithmetic is how a result was computed, which sets the error that it may have.
type Arithmetic int

const (
	// Native is the type's own arithmetic, by the classical or the 3M method.
	Native Arithmetic = iota
	// Emulated says that some of it was emulated, with an error of up to 2√k·u·|A||B|.
	Emulated
)

// ArithmeticOf returns the arithmetic of a call, given the tally of all its ranks.
func ArithmeticOf(tally backend.Tally) Arithmetic {
	if tally.Emulated > 0 {
		return Emulated
	}
	return Native
}

// Mismatch is a wrong element.
type Mismatch struct {
	Matrix    string
	Row, Col  int // from 0
	Got, Want complex128
	Tolerance float64
	Kind      dense.Kind
	// fault, if not empty, says what is wrong in place of the three numbers.
	fault string
}

// reflect moves m to its mirror image.
func (m *Mismatch) reflect(mirror dense.Op) {
	m.Row, m.Col = m.Col, m.Row
	if mirror.Conjugates() {
		m.Got, m.Want = cmplx.Conj(m.Got), cmplx.Conj(m.Want)
	}
}

func (m *Mismatch) Error() string {
	element := fmt.Sprintf("wrong result: %s(%d, %d)", m.Matrix, m.Row, m.Col)
	if m.fault != "" {
		return element + " " + m.fault
	}
	format := func(z complex128) string {
		if m.Kind.IsComplex() {
			return fmt.Sprint(z)
		}
		return fmt.Sprint(real(z))
	}
	return fmt.Sprintf("%s is %s, want %s within %.1e", element, format(m.Got), format(m.Want), m.Tolerance)
}

// Check returns nil if the product is right and a [*Mismatch] if it is wrong.
// Any other error means that it could not tell. It is collective, and all
// ranks get the same answer. It needs a few MiB per CPU, whatever the sizes.
//
// If A and B are both [Random], their rounding errors mostly cancel, and the
// bound is tight enough to show a product made in a lower precision. Other
// inputs get the worst-case bound of a classical product, which grows with K.
func Check(ranks comm.Comm, p Product) error {
	return wire.Use(ranks, func(conn *wire.Conn) error { return check(conn, p) })
}

func check(conn *wire.Conn, p Product) (err error) {
	if p.M == 0 || p.N == 0 {
		return nil
	}
	c, err := newChecker(conn, p)
	if err != nil {
		return err
	}
	defer func() {
		freeErr := c.free()
		if err == nil {
			err = freeErr
		}
	}()
	row, err := c.worstRow(p)
	if err != nil {
		return err
	}
	return c.checkRow(p, row)
}

// worstRow returns the row in which C·x is furthest from what it should be.
func (c *checker) worstRow(p Product) (worst int, err error) {
	var furthest float64
	err = c.compare(p, upTo(p.N), randomWeight, func(row int, r result) {
		distance := cmplx.Abs(r.got-r.want) / (r.productSize + r.oldSize + math.SmallestNonzeroFloat64)
		if math.IsNaN(distance) {
			distance = math.Inf(1)
		}
		if distance > furthest {
			worst = row
			furthest = distance
		}
	})
	return worst, err
}

// randomWeight is never near zero, which would hide a column.
func randomWeight(col int) float64 {
	x := uniform(mix(mix(0x5eed) + uint64(col)))
	return x + math.Copysign(1, x)
}

// checkRow compares a row of C element by element, as Cᵀ times a unit vector.
func (c *checker) checkRow(p Product, row int) error {
	var wrong error
	one := func(int) float64 { return 1 }
	err := c.compare(p.transposed(), span{lo: row, hi: row + 1}, one, func(col int, r result) {
		if wrong != nil {
			return
		}
		tolerance := p.tolerance(r, row == col)
		isClose := cmplx.Abs(r.got-r.want) <= tolerance // which NaN is not
		switch {
		case math.IsNaN(tolerance) || math.IsInf(tolerance, 0):
			wrong = fmt.Errorf("cannot check C(%d, %d): %w", row, col, errNotFinite)
		case !isClose:
			wrong = &Mismatch{Matrix: "C", Row: row, Col: col, Got: r.got, Want: r.want, Tolerance: tolerance, Kind: p.Kind}
		}
	})
	if err != nil {
		return err
	}
	return wrong
}

var errNotFinite = errors.New("the inputs hold NaN or infinity, or their product overflows")

// transposed returns the same claim as Cᵀ = Alpha·Bᵀ·Aᵀ + Beta·Oldᵀ.
func (p Product) transposed() Product {
	p.M, p.N = p.N, p.M
	p.A, p.B = p.B.With(dense.Trans), p.A.With(dense.Trans)
	p.Old = p.Old.With(dense.Trans)
	p.C = p.C.With(dense.Trans)
	return p
}

// terms returns how many products are summed in an element.
func (p Product) terms() float64 {
	if p.mirror.Transposes() {
		return 2 * float64(p.K)
	}
	return float64(p.K)
}

// tolerance bounds the rounding of one element, in the product under test and
// in ours, for any order of summation, for the 3M method and for p's arithmetic.
func (p Product) tolerance(r result, isOnDiagonal bool) float64 {
	unit := 0x1p-53        // the largest relative error of one rounding
	underflow := 0x1p-1022 // the smallest normal number
	if p.Kind.Real() == dense.Float32 {
		unit = 0x1p-24
		underflow = 0x1p-126
	}
	// The error that each of the two terms may have, in units. At worst all k roundings add up.
	k := float64(p.K)
	ofProduct := 2*k + 32
	ofOld := 2*k + 32
	isSumOfSquares := p.isSquare && isOnDiagonal
	if p.isTriangular || p.A.isRandom() && p.B.isRandom() && !isSumOfSquares {
		// With random signs, a partial sum is only about √k terms large, and k errors add
		// up to about √k of them. Together that is one rounding of the k terms' whole size.
		ofProduct = 32
		ofOld = 32 + 4*math.Sqrt(k)
	}
	if p.Arithmetic == Emulated {
		// Its errors need not cancel. The native bound stays, for the parts that were not emulated.
		ofProduct += 2 * math.Sqrt(p.terms())
	}
	units := ofProduct*r.productSize + ofOld*r.oldSize
	if p.isTriangular {
		// The diagonal's term dwarfs the others, and is rounded with each, as Old is.
		units += ofOld * magnitude(r.product)
	}
	return unit*units + (k+2)*underflow
}
