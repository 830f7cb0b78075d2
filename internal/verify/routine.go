package verify

import (
	"errors"
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/cli/level3"
	"github.com/gocosma/gocosma/internal/wire"
)

// Held is this rank's blocks of a routine's matrices, by role.
type Held [level3.Roles]iter.Seq[Block]

// CheckRoutine is [Check] for one call of a routine whose matrices held their [Input].
// A solve is held to its residual. Whatever the call must not write, which includes
// the other triangle, must be as it was.
func CheckRoutine(ranks comm.Comm, c level3.Call, held Held, arithmetic Arithmetic) error {
	return wire.Use(ranks, func(conn *wire.Conn) error { return checkRoutine(conn, c, held, arithmetic) })
}

func checkRoutine(conn *wire.Conn, c level3.Call, held Held, arithmetic Arithmetic) error {
	if c.Size.M == 0 || c.Size.N == 0 {
		return nil
	}
	for _, role := range c.Roles() {
		if err := checkElements(conn, c, role, held[role]); err != nil {
			return err
		}
	}
	product := claim(c, Stored(held[level3.Result]))
	product.Arithmetic = arithmetic
	err := check(conn, product)
	var wrong *Mismatch
	if errors.As(err, &wrong) {
		wrong.Matrix = c.Name(level3.Result)
		if c.Routine == level3.Trsm {
			wrong.Matrix = "residual"
			wrong.Got, wrong.Want = wrong.Want, wrong.Got
		}
		if c.IsTriangle(level3.Result) && isOutside(c.Uplo, wrong.Row, wrong.Col) {
			wrong.reflect(c.Routine.Mirror())
		}
	}
	return err
}

// claim states a routine as a product of whole matrices.
func claim(c level3.Call, result Operand) Product {
	a, b, old := Input(c, level3.A), Input(c, level3.B), Input(c, level3.Result)
	p := Product{M: c.Size.M, N: c.Size.N, K: c.Size.K, Kind: c.Kind, Alpha: c.Alpha, Beta: c.Beta, Old: old, C: result}
	s := c.Routine.Signature()
	switch s.Family {
	case level3.Symmetric:
		p.A, p.B = completed(c, a), b
	case level3.Update:
		if s.HasB {
			p.mirror = c.Routine.Mirror()
		} else {
			b = a
			p.isSquare = true
		}
		p.A, p.B = a.With(c.Op), b.With(c.Op).With(c.Routine.Mirror())
		p.Old, p.C = completed(c, old), completed(c, result)
	case level3.Triangular:
		p.A, p.B = triangle(c, a).With(c.Op), old
		p.Beta = 0
		p.isTriangular = true
	}
	if c.Routine == level3.Trsm { // 0 = A·X − alpha·B
		p.Alpha, p.Beta = 1, -c.Alpha
		p.B = result
		p.C = Stored(slices.Values([]Block{})) // zeros
	}
	if c.Side == level3.Right {
		p.A, p.B = p.B, p.A
	}
	return p
}

// triangle returns a triangle as the call means it, with zeros beside it.
func triangle(c level3.Call, o Operand) Operand {
	hasRealDiagonal := isHermitian(c)
	return o.changed(func(i, j int, z complex128) complex128 {
		switch {
		case isOutside(c.Uplo, i, j):
			return 0
		case i == j && c.Diag == level3.Unit:
			return 1
		case i == j && hasRealDiagonal:
			return complex(real(z), 0)
		}
		return z
	})
}

// completed returns the symmetric or Hermitian matrix that a triangle stands for.
func completed(c level3.Call, o Operand) Operand {
	o = triangle(c, o)
	o.mirror = c.Routine.Mirror()
	return o
}

// An elementFault is what an element shows by itself, without any arithmetic.
type elementFault int64

const (
	noFault elementFault = iota
	wasWritten
	notFinite
	notReal
	elementFaults // their number
)

var faultTexts = [elementFaults]string{
	wasWritten: "has changed, and must be left alone",
	notFinite:  "is NaN or infinite",
	notReal:    "is on the diagonal, and must be real",
}

// judge returns the function that compares an element with what it held before the call.
func judge(c level3.Call, role level3.Role) func(i, j int, before, after complex128) elementFault {
	same := func(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) }
	isFinite := func(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
	isUpdate := c.IsTriangle(level3.Result)
	changesNothing := round(c.Kind, c.Beta) == 1 && (round(c.Kind, c.Alpha) == 0 || c.Size.K == 0)
	hasRealDiagonal := isUpdate && isHermitian(c)
	return func(i, j int, before, after complex128) elementFault {
		isKept := role != level3.Result || changesNothing || isUpdate && isOutside(c.Uplo, i, j)
		switch {
		case isKept && same(real(before), real(after)) && same(imag(before), imag(after)):
			return noFault
		case isKept:
			return wasWritten
		case !isFinite(real(after)) || !isFinite(imag(after)):
			return notFinite
		case i == j && hasRealDiagonal && imag(after) != 0:
			return notReal
		}
		return noFault
	}
}

// checkElements returns the first [elementFault] of a matrix, on all ranks.
func checkElements(conn *wire.Conn, c level3.Call, role level3.Role, blocks iter.Seq[Block]) error {
	rows, cols := c.Dims(role)
	input, faultOf := Input(c, role), judge(c, role)
	// One number orders the faults by column, row and kind, so that a minimum finds the first.
	const none = math.MaxInt64
	first := int64(none)
	var mu sync.Mutex
	inParallel(storedPatches(blocks, upTo(rows), upTo(cols)), func() func(patch) {
		before, after := make([]complex128, lineLength), make([]complex128, lineLength)
		return func(p patch) {
			least := int64(none)
			for line := range p.Cols {
				input.read(before[:p.Rows], &p, line)
				p.load(after[:p.Rows], line)
				for at := range p.Rows {
					i, j := p.position(at, line)
					fault := faultOf(i, j, before[at], after[at])
					if fault != noFault {
						least = min(least, int64(j*rows+i)*int64(elementFaults)+int64(fault))
					}
				}
			}
			mu.Lock()
			defer mu.Unlock()
			first = min(first, least)
		}
	})
	err := conn.Agree(wire.Ballot{Activity: activity}, wire.Min(&first))
	if err != nil || first == none {
		return err
	}
	place, fault := int(first/int64(elementFaults)), first%int64(elementFaults)
	return &Mismatch{Matrix: c.Name(role), Row: place % rows, Col: place / rows, Kind: c.Kind, fault: faultTexts[fault]}
}
