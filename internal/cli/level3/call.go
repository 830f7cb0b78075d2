package level3

import (
	"gonum.org/v1/gonum/blas"

	"github.com/gocosma/gocosma/internal/dense"
)

// Flags is the options of a routine, other than its transpose.
type Flags struct {
	Side Side `json:"side,omitempty"`
	Uplo Uplo `json:"uplo,omitempty"`
	Diag Diag `json:"diag,omitempty"`
}

// For returns those of the flags that a routine takes.
func (f Flags) For(r Routine) (taken Flags) {
	s := r.Signature()
	if s.HasSide() {
		taken.Side = f.Side
	}
	if s.HasUplo() {
		taken.Uplo = f.Uplo
	}
	if s.HasDiag() {
		taken.Diag = f.Diag
	}
	return taken
}

// List returns the flags that are set.
func (f Flags) List() (words []string) {
	for _, word := range []string{string(f.Side), string(f.Uplo), string(f.Diag)} {
		if word != "" {
			words = append(words, word)
		}
	}
	return words
}

// FullProduct completes the sizes that BLAS gives a routine to those of the product
// that it would be without its symmetry or its zeros. So an update's m is its n, and
// a routine with a side has the order of A for its k.
func (r Routine) FullProduct(side Side, given dense.MNK) dense.MNK {
	switch s := r.Signature(); {
	case !s.HasM():
		given.M = given.N
	case s.HasSide() && side == Left:
		given.K = given.M
	case s.HasSide():
		given.K = given.N
	}
	return given
}

// Call is a call of any routine but Gemm, without its matrices.
type Call struct {
	Routine Routine
	Flags
	// Op is applied to A, and in a rank-2k update to B.
	Op dense.Op
	// Size is from [Routine.FullProduct].
	Size        dense.MNK
	Kind        dense.Kind
	Alpha, Beta complex128
}

// Role is the place of a matrix in a call.
type Role int

// The roles. BLAS calls the result C, or in a triangular routine B.
const (
	A Role = iota
	B
	Result
	Roles // their number
)

// Roles lists the matrices that the call has.
func (c Call) Roles() []Role {
	if c.Routine.Signature().HasB {
		return []Role{A, B, Result}
	}
	return []Role{A, Result}
}

// Name returns BLAS's name for a matrix.
func (c Call) Name(role Role) string {
	if role == Result && c.IsInPlace() {
		return "B"
	}
	return [Roles]string{A: "A", B: "B", Result: "C"}[role]
}

// IsInPlace reports whether the result overwrites what is multiplied. Repeating such
// a call on its own result would end in overflow or underflow.
func (c Call) IsInPlace() bool { return c.Routine.Signature().Family == Triangular }

// Dims returns the size of a matrix as it is stored.
func (c Call) Dims(role Role) (rows, cols int) {
	switch {
	case role == Result:
		return c.Size.M, c.Size.N
	case c.Routine.Signature().Family == Update:
		return dense.Orient(c.Op, c.Size.N, c.Size.K)
	case role == A:
		return c.Size.K, c.Size.K
	}
	return c.Size.M, c.Size.N
}

// IsTriangle reports whether the call keeps to one triangle of a matrix.
func (c Call) IsTriangle(role Role) bool {
	if c.Routine.Signature().Family == Update {
		return role == Result
	}
	return role == A
}

// Elements returns how many of a matrix's elements the call uses.
func (c Call) Elements(role Role) float64 {
	rows, cols := c.Dims(role)
	if c.IsTriangle(role) {
		return float64(rows) * float64(cols+1) / 2
	}
	return float64(rows) * float64(cols)
}

// MultiplyAdds returns the routine's own arithmetic, whatever is done to compute it.
func (c Call) MultiplyAdds() float64 {
	s := c.Routine.Signature()
	full := c.Elements(Result) * float64(c.Size.K)
	switch {
	case s.Family == Triangular:
		return full / 2
	case s.Family == Update && s.HasB:
		return 2 * full
	}
	return full
}

// Letters returns the arguments with which the call starts in BLAS.
func (c Call) Letters() (letters []byte) {
	s := c.Routine.Signature()
	if s.HasSide() {
		letters = append(letters, byte(sides[c.Side]))
	}
	letters = append(letters, byte(uplos[c.Uplo]))
	if s.HasTranspose() {
		letters = append(letters, byte(c.transpose()))
	}
	if s.HasDiag() {
		letters = append(letters, byte(diags[c.Diag]))
	}
	return letters
}

// Sizes returns the arguments that follow those: m and n, or n and k.
func (c Call) Sizes() []int {
	if c.Routine.Signature().HasM() {
		return []int{c.Size.M, c.Size.N}
	}
	return []int{c.Size.N, c.Size.K}
}

func (c Call) transpose() blas.Transpose {
	switch c.Op {
	case dense.Trans:
		return blas.Trans
	case dense.ConjTrans:
		return blas.ConjTrans
	}
	return blas.NoTrans
}

// Mirror returns what takes one triangle of the routine's symmetric or Hermitian matrix
// to the other. It is also the only transpose that a complex update takes.
func (r Routine) Mirror() dense.Op {
	if r.Signature().IsHermitian {
		return dense.ConjTrans
	}
	return dense.Trans
}
