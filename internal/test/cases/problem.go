package cases

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/blas"
)

// A problem is what a routine is given, and what it must make of its result. Whatever
// it must not read is NaN.
type problem struct{ a, b, before, after entries }

func (c Case) problem() (p problem) {
	switch r := c.Routine; {
	case r.isSymmetric():
		p = c.symmetricProblem()
	case r.isTriangular():
		p = c.triangularProblem()
	case r.isUpdate():
		p = c.updateProblem()
	default:
		p = problem{a: r.within(c.input(1), unreadable), b: unreadable}
		p.before, p.after = c.triangleOfResult(func(i, j int) complex128 { return c.Alpha * c.input(1)(i, j) })
	}
	if c.Alpha == 0 {
		p.a = unreadable
		p.b = unreadable
	}
	return p
}

// within returns some entries in the routine's triangle, and others outside it.
func (r Routine) within(inside, outside entries) entries {
	return func(i, j int) complex128 {
		if i == j || (i < j) == (r.Uplo == blas.Upper) {
			return inside(i, j)
		}
		return outside(i, j)
	}
}

// mirror returns the transpose or, in a Hermitian routine, the conjugate transpose.
func (r Routine) mirror(e entries) entries {
	if r.isHermitian() {
		return transposed(e, blas.ConjTrans)
	}
	return transposed(e, blas.Trans)
}

func transposed(e entries, trans blas.Transpose) entries {
	return func(i, j int) complex128 {
		switch trans {
		case blas.Trans:
			return e(j, i)
		case blas.ConjTrans:
			return cmplx.Conj(e(j, i))
		}
		return e(i, j)
	}
}

// withDiagonal returns some entries, with those on the diagonal changed.
func withDiagonal(e entries, change func(complex128) complex128) entries {
	return func(i, j int) complex128 {
		if i == j {
			return change(e(i, j))
		}
		return e(i, j)
	}
}

func realPart(z complex128) complex128            { return complex(real(z), 0) }
func unreadableImaginary(z complex128) complex128 { return complex(real(z), math.NaN()) }
func zeros(_, _ int) complex128                   { return 0 }

// product returns alpha·a·b.
func product(alpha complex128, a, b entries, depth int) entries {
	return func(i, j int) (sum complex128) {
		for l := range depth {
			sum += a(i, l) * b(l, j)
		}
		return alpha * sum
	}
}

// fromSide returns alpha·a·b or alpha·b·a.
func (c Case) fromSide(alpha complex128, a, b entries) entries {
	if c.Routine.Side == blas.Left {
		return product(alpha, a, b, c.M)
	}
	return product(alpha, b, a, c.N)
}

// result returns a C, and that C once beta has scaled it and something has been added.
func (c Case) result(added entries) (before, after entries) {
	old := c.input(3)
	after = func(i, j int) complex128 { return added(i, j) + c.Beta*old(i, j) }
	if c.Beta == 0 {
		return unreadable, after
	}
	return old, after
}

// triangleOfResult is result for a routine that must leave the other triangle alone.
// That has numbers as well as NaN, which would hide a write.
func (c Case) triangleOfResult(added entries) (before, after entries) {
	other := func(i, j int) complex128 {
		if (i+j)%3 == 0 {
			return unreadable(i, j)
		}
		return c.input(4)(i, j)
	}
	before, after = c.result(added)
	return c.Routine.within(before, other), c.Routine.within(after, other)
}

func (c Case) symmetricProblem() problem {
	r := c.Routine
	given := c.input(1)
	full := r.within(given, r.mirror(given))
	if r.isHermitian() {
		given = withDiagonal(given, unreadableImaginary)
		full = withDiagonal(full, realPart)
	}
	p := problem{a: r.within(given, unreadable), b: c.input(2)}
	p.before, p.after = c.result(c.fromSide(c.Alpha, full, p.b))
	return p
}

func (c Case) updateProblem() problem {
	r := c.Routine
	p := problem{a: c.input(1), b: c.input(2)}
	a, b := transposed(p.a, r.Trans), transposed(p.b, r.Trans)
	added := product(c.Alpha, a, r.mirror(a), c.K)
	if r.isRank2K() {
		half := product(c.Alpha, a, r.mirror(b), c.K)
		added = func(i, j int) complex128 { return half(i, j) + r.mirror(half)(i, j) }
	}
	p.before, p.after = c.triangleOfResult(added)
	changesNothing := c.Beta == 1 && (c.Alpha == 0 || c.K == 0)
	if r.isHermitian() && !changesNothing {
		p.before = withDiagonal(p.before, unreadableImaginary)
		p.after = withDiagonal(p.after, realPart)
	}
	return p
}

// triangularProblem has a diagonal by which division is exact. A solve starts from its answer.
func (c Case) triangularProblem() problem {
	r := c.Routine
	given := withDiagonal(c.input(1), func(z complex128) complex128 {
		switch {
		case imag(z) > 0:
			return 2i
		case real(z) > 0:
			return -1
		}
		return 2
	})
	meant := given
	if r.Diag == blas.Unit {
		meant = withDiagonal(given, func(complex128) complex128 { return 1 })
		given = withDiagonal(given, func(complex128) complex128 { return unreadable(0, 0) })
	}
	a, x := transposed(r.within(meant, zeros), r.Trans), c.input(3)
	p := problem{a: r.within(given, unreadable), b: unreadable, before: x, after: c.fromSide(c.Alpha, a, x)}
	if r.Name == "Trsm" {
		p.before = c.fromSide(1, a, x)
		p.after = func(i, j int) complex128 { return c.Alpha * x(i, j) }
	}
	if c.Alpha == 0 {
		p.before = unreadable
	}
	return p
}
