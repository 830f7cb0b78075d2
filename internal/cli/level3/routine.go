// Package level3 is the level-3 routines as the commands see them: their names and
// flags, the sizes of their matrices, their arithmetic, and how to call them.
package level3

import (
	"errors"
	"strings"

	"gonum.org/v1/gonum/blas"

	"github.com/gocosma/gocosma/internal/cli"
)

// Routine is a BLAS name, without the letter of its type.
type Routine string

// The routines.
const (
	Gemm  Routine = "gemm"
	Symm  Routine = "symm"
	Hemm  Routine = "hemm"
	Syrk  Routine = "syrk"
	Herk  Routine = "herk"
	Syr2k Routine = "syr2k"
	Her2k Routine = "her2k"
	Trmm  Routine = "trmm"
	Trsm  Routine = "trsm"
)

// Routines lists them all.
var Routines = []Routine{Gemm, Symm, Hemm, Syrk, Herk, Syr2k, Her2k, Trmm, Trsm}

// Family is the routines that take the same flags and sizes.
type Family uint8

// The families.
const (
	General    Family = iota
	Symmetric         // A is symmetric or Hermitian
	Update            // the result is, and only a triangle of it is written
	Triangular        // A is triangular, and the result overwrites B
)

// Signature is what a routine takes.
type Signature struct {
	Family Family
	// HasB is set if it reads a second matrix, apart from the result.
	HasB        bool
	IsHermitian bool
}

var signatures = map[Routine]Signature{
	Gemm:  {Family: General, HasB: true},
	Symm:  {Family: Symmetric, HasB: true},
	Hemm:  {Family: Symmetric, HasB: true, IsHermitian: true},
	Syrk:  {Family: Update},
	Herk:  {Family: Update, IsHermitian: true},
	Syr2k: {Family: Update, HasB: true},
	Her2k: {Family: Update, HasB: true, IsHermitian: true},
	Trmm:  {Family: Triangular},
	Trsm:  {Family: Triangular},
}

// Signature returns what r takes.
func (r Routine) Signature() Signature { return signatures[r] }

// HasSide reports whether the routine takes a side.
func (s Signature) HasSide() bool { return s.Family == Symmetric || s.Family == Triangular }

// HasUplo reports whether the routine takes a triangle.
func (s Signature) HasUplo() bool { return s.Family != General }

// HasTranspose reports whether the routine can transpose A.
func (s Signature) HasTranspose() bool { return s.Family != Symmetric }

// HasDiag reports whether the routine can take a unit diagonal.
func (s Signature) HasDiag() bool { return s.Family == Triangular }

// HasBeta reports whether the routine adds to an old C.
func (s Signature) HasBeta() bool { return s.Family != Triangular }

// HasM reports whether BLAS gives the routine a size m. All have an n.
func (s Signature) HasM() bool { return s.Family != Update }

// HasK reports whether BLAS gives the routine a size k.
func (s Signature) HasK() bool { return !s.HasSide() }

// ParseRoutine reads a routine's name, in any case.
func ParseRoutine(s string) (Routine, error) { return cli.Choice(Routines...)(s) }

// Side says where A stands. It and the next two hold the words of the command line,
// and are empty for a routine that does not take them.
type Side string

// Uplo names a triangle.
type Uplo string

// Diag says whether a triangle's diagonal counts as ones.
type Diag string

// The values of the flags.
const (
	Left    Side = "left"
	Right   Side = "right"
	Lower   Uplo = "lower"
	Upper   Uplo = "upper"
	NonUnit Diag = "nonunit"
	Unit    Diag = "unit"
)

// ParseSide reads left or right, or BLAS's letter for one.
func ParseSide(s string) (Side, error) { return either(s, Left, Right) }

// ParseUplo reads lower or upper, or BLAS's letter for one.
func ParseUplo(s string) (Uplo, error) { return either(s, Lower, Upper) }

// ParseDiag reads nonunit or unit, or BLAS's letter for one.
func ParseDiag(s string) (Diag, error) { return either(strings.ReplaceAll(s, "-", ""), NonUnit, Unit) }

// either reads one of two words, or its initial.
func either[W ~string](s string, first, second W) (W, error) {
	word, _ := cli.Choice(first, second, first[:1], second[:1])(s)
	switch word {
	case first, first[:1]:
		return first, nil
	case second, second[:1]:
		return second, nil
	}
	return "", errors.New("want " + string(first) + " or " + string(second))
}

// gonum's values are BLAS's letters.
var (
	sides = map[Side]blas.Side{Left: blas.Left, Right: blas.Right}
	uplos = map[Uplo]blas.Uplo{Lower: blas.Lower, Upper: blas.Upper}
	diags = map[Diag]blas.Diag{NonUnit: blas.NonUnit, Unit: blas.Unit}
)
