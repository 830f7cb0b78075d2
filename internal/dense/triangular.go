package dense

import "math/cmplx"

// Triangular is the update in place
//
//	OpB(B) = Alpha·OpA(A)·OpB(B)    or, if it Solves,    OpB(B) = Alpha·OpA(A)⁻¹·OpB(B)
//
// A is one triangle of a square array, and the rest of that array may hold anything.
// Each op may be any of the four. With a transposed B, A acts on the stored B from the right.
type Triangular struct {
	Solves bool
	// Triangle is the part of the stored A that counts, whatever OpA is.
	Triangle Triangle
	// IsUnit says that A's diagonal is all ones, whatever the array holds there.
	IsUnit   bool
	Alpha    complex128
	OpA, OpB Op
	A, B     View
}

// Dims returns the sizes of OpB(B). The first is the order of A.
func (t *Triangular) Dims() (m, n int) { return Orient(t.OpB, t.B.Rows, t.B.Cols) }

// OpOfBLAS returns the op of A as it acts on the stored B, which is how BLAS takes it.
func (t *Triangular) OpOfBLAS() Op { return t.OpA ^ t.OpB }

// ForBLAS returns t in a form that BLAS has: OpB does not conjugate, and OpOfBLAS is
// not plain Conj. If that takes a conjugated B, the caller must conjugate B before
// it applies the form, and again afterwards.
func (t *Triangular) ForBLAS() (plain Triangular, conjugatesB bool) {
	plain = *t
	if !t.B.Kind.IsComplex() {
		plain.OpA &= Trans
		plain.OpB &= Trans
	}
	if plain.OpOfBLAS() == Conj {
		conjugatesB = true
		plain.OpB ^= Conj
	}
	if plain.OpB.Conjugates() {
		// Conjugate the whole equation.
		plain.OpA ^= Conj
		plain.OpB ^= Conj
		plain.Alpha = cmplx.Conj(plain.Alpha)
	}
	return plain, conjugatesB
}

// Columns returns the part of t that works on n columns of OpB(B), from column j.
func (t *Triangular) Columns(j, n int) Triangular {
	part := *t
	part.B = t.B.SubOp(t.OpB, 0, j, t.A.Rows, n)
	return part
}

// Split cuts A at a row and column, and so t into three steps that must run in
// order. It takes a result of ForBLAS. For a solve with a lower triangle the steps are
//
//	B₁ = Alpha·A₁₁⁻¹·B₁    B₂ = Alpha·B₂ − A₂₁·B₁    B₂ = A₂₂⁻¹·B₂
//
// which is substitution by blocks.
func (t *Triangular) Split(at int) (first Triangular, between Gemm, last Triangular) {
	rest := t.A.Rows - at
	top := t.diagonalBlock(0, at)
	bottom := t.diagonalBlock(at, rest)

	beside := t.A.Sub(at, 0, rest, at)
	if t.Triangle == Upper {
		beside = t.A.Sub(0, at, at, rest)
	}
	// The block beside the diagonal takes the source's rows of OpB(B) to the target's.
	source, target := top, bottom
	if (t.Triangle == Upper) != t.OpA.Transposes() {
		source, target = bottom, top
	}
	between = Gemm{OpA: t.OpOfBLAS(), A: beside, B: source.B, C: target.B}
	if t.OpB.Transposes() {
		between = Gemm{OpB: t.OpOfBLAS(), A: source.B, B: beside, C: target.B}
	}
	if t.Solves {
		between.Alpha = -1
		between.Beta = t.Alpha
		target.Alpha = 1
		return source, between, target
	}
	between.Alpha = t.Alpha
	between.Beta = 1
	return target, between, source
}

func (t *Triangular) diagonalBlock(from, order int) Triangular {
	_, n := t.Dims()
	block := *t
	block.A = t.A.Sub(from, from, order, order)
	block.B = t.B.SubOp(t.OpB, from, 0, order, n)
	return block
}
