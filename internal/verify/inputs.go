package verify

import (
	"math"

	"github.com/gocosma/gocosma/internal/cli/level3"
	"github.com/gocosma/gocosma/internal/dense"
)

// Input returns what a matrix of a routine holds before the call: random numbers,
// and NaN wherever the routine must not read. A triangular A is well conditioned.
func Input(c level3.Call, role level3.Role) Operand {
	o := Random(uint64(role) + 1)
	if !c.IsTriangle(role) {
		return o
	}
	switch c.Routine.Signature().Family {
	case level3.Symmetric:
		o.change = symmetricInput(c)
	case level3.Triangular:
		o.change = triangularInput(c)
	default:
		o.change = resultInput(c)
	}
	return o
}

// isOutside reports whether an element is in the other triangle.
func isOutside(uplo level3.Uplo, i, j int) bool {
	return i != j && (i < j) == (uplo == level3.Lower)
}

func unreadable(kind dense.Kind) complex128 {
	if kind.IsComplex() {
		return complex(math.NaN(), math.NaN())
	}
	return complex(math.NaN(), 0)
}

func isHermitian(c level3.Call) bool { return c.Routine.Signature().IsHermitian && c.Kind.IsComplex() }

func symmetricInput(c level3.Call) change {
	hasRealDiagonal := isHermitian(c)
	return func(i, j int, z complex128) complex128 {
		switch {
		case isOutside(c.Uplo, i, j):
			return unreadable(c.Kind)
		case i == j && hasRealDiagonal:
			return complex(real(z), math.NaN())
		}
		return z
	}
}

// triangularInput has a diagonal of sizes from 1 to about 2. The rest is divided by
// at least 2·√order, which gives it a norm below 1 at any order.
func triangularInput(c level3.Call) change {
	_, exponent := math.Frexp(2 * math.Sqrt(float64(c.Size.K)))
	scale := math.Ldexp(1, -exponent) // a power of two, so that nothing is rounded
	return func(i, j int, z complex128) complex128 {
		switch {
		case isOutside(c.Uplo, i, j), i == j && c.Diag == level3.Unit:
			return unreadable(c.Kind)
		case i == j:
			return round(c.Kind, z+complex(math.Copysign(1, real(z)), 0))
		}
		return complex(scale*real(z), scale*imag(z))
	}
}

// resultInput keeps numbers among the NaN of the other triangle, since adding to a
// NaN would leave no trace.
func resultInput(c level3.Call) change {
	return func(i, j int, z complex128) complex128 {
		if isOutside(c.Uplo, i, j) && (i+j)%2 == 0 {
			return unreadable(c.Kind)
		}
		return z
	}
}
