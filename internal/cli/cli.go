// Package cli reads the flag values that the commands share. The errors say
// what is wanted, and leave it to [Parse] to name the flag and the value.
package cli

import (
	"errors"
	"fmt"
	"math/big"
	"math/cmplx"
	"regexp"
	"strconv"
	"strings"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/settings"
)

// trim drops what a script or a Windows editor leaves around a value.
func trim(s string) string { return strings.Trim(s, " \t\r\n\"'") }

// tidy trims a value whose letter case does not matter.
func tidy(s string) string { return strings.ToLower(trim(s)) }

// Choice returns a parser of one of the given lower-case words, in any case.
func Choice[W ~string](words ...W) func(string) (W, error) {
	return func(s string) (W, error) {
		var list []string
		for _, word := range words {
			if tidy(s) == string(word) {
				return word, nil
			}
			list = append(list, string(word))
		}
		return "", fmt.Errorf("want one of %s", strings.Join(list, ", "))
	}
}

// Kind reads float, double, zfloat or zdouble, in any letter case. Go's and
// NumPy's names for the four types work too.
func Kind(s string) (dense.Kind, error) {
	s = tidy(s)
	for kind, goName := range goNames {
		if s == kind.String() || s == goName {
			return kind, nil
		}
	}
	return 0, errors.New("want float, double, zfloat or zdouble")
}

var goNames = map[dense.Kind]string{
	dense.Float32:    "float32",
	dense.Float64:    "float64",
	dense.Complex64:  "complex64",
	dense.Complex128: "complex128",
}

// Range returns a parser of a whole decimal number from least to most, such as
// 4096, 1_000_000 or 1e6.
func Range(least, most int) func(string) (int, error) {
	return func(s string) (int, error) {
		n, ok := wholeNumber(s)
		if !ok || n < least || n > most {
			return 0, fmt.Errorf("want a whole number from %d to %d", least, most)
		}
		return n, nil
	}
}

// decimal matches digits, with an optional fraction and an optional exponent up to 99.
var decimal = regexp.MustCompile(`^\+?\d+(\.\d+)?(e\+?\d\d?)?$`)

// wholeNumber reads a decimal number exactly, if it is whole and fits in 64 bits.
func wholeNumber(s string) (n int, ok bool) {
	s = strings.ReplaceAll(tidy(s), "_", "")
	if !decimal.MatchString(s) {
		return 0, false
	}
	// 1.000 is a thousand to some and one to others, so a point needs an exponent.
	if strings.Contains(s, ".") && !strings.Contains(s, "e") {
		return 0, false
	}
	exact, ok := new(big.Rat).SetString(s)
	if !ok || !exact.IsInt() || !exact.Num().IsInt64() {
		return 0, false
	}
	return int(exact.Num().Int64()), true
}

// Size reads a matrix dimension, which may be zero.
func Size(s string) (int, error) { return Range(0, mem.MaxSide)(s) }

// Count reads a positive number of ranks, repetitions or the like.
func Count(s string) (int, error) { return Range(1, 1<<31-1)(s) }

// FlopRate reads flop/s, as COSMA_FLOP_RATE has them.
func FlopRate(s string) (float64, error) { return settings.ParseFlopRate(trim(s)) }

// LinkRate reads bytes/s, as COSMA_LINK_RATE has them. Letter case tells bytes from bits.
func LinkRate(s string) (float64, error) { return settings.ParseLinkRate(trim(s)) }

// separator matches what stands between the two halves of a pair: a comma, an x or spaces.
var separator = regexp.MustCompile(`\s*[,x×]\s*|\s+`)

// Pair is a block size or the shape of a grid.
type Pair struct{ Rows, Cols int }

func (p Pair) String() string { return fmt.Sprintf("%d,%d", p.Rows, p.Cols) }

// Grid reads two positive numbers, as 2,4 or 2x4.
func Grid(s string) (Pair, error) {
	words := separator.Split(tidy(s), -1)
	if len(words) == 2 {
		rows, rowsErr := Count(words[0])
		cols, colsErr := Count(words[1])
		if rowsErr == nil && colsErr == nil {
			return Pair{Rows: rows, Cols: cols}, nil
		}
	}
	return Pair{}, errors.New("want rows,columns: two positive whole numbers, such as 2,4")
}

// Block reads a block size as Grid does, or one number for a square block.
func Block(s string) (Pair, error) {
	if n, err := Count(s); err == nil {
		return Pair{Rows: n, Cols: n}, nil
	}
	if p, err := Grid(s); err == nil {
		return p, nil
	}
	return Pair{}, errors.New("want rows,columns: two positive whole numbers, such as 128,128")
}

// Scalar reads a finite real or complex number: 0.5, 1+2i, or Python's (1+2j).
func Scalar(s string) (complex128, error) {
	s = strings.ReplaceAll(tidy(s), "j", "i")
	s = spacedSign.ReplaceAllString(s, "$1") // "1 + 2i" becomes "1+2i"
	z, err := strconv.ParseComplex(s, 128)
	if err != nil || cmplx.IsNaN(z) || cmplx.IsInf(z) {
		return 0, errors.New("want a finite number, such as 0.5 or 1+2i")
	}
	return z, nil
}

var spacedSign = regexp.MustCompile(`\s*([+-])\s*`)

// FormatScalar prints z as Scalar reads it, without an imaginary part of zero.
func FormatScalar(z complex128) string {
	if imag(z) == 0 {
		return fmt.Sprint(real(z))
	}
	return strings.Trim(fmt.Sprint(z), "()")
}

// Ops is what is done to A and to B.
type Ops struct{ A, B dense.Op }

var opLetters = map[rune]dense.Op{'n': dense.NoTrans, 't': dense.Trans, 'c': dense.ConjTrans}

// Letter returns N, T or C.
func Letter(op dense.Op) string {
	return [...]string{dense.NoTrans: "N", dense.Trans: "T", dense.ConjTrans: "C"}[op]
}

func (o Ops) String() string { return Letter(o.A) + Letter(o.B) }

// Transpose reads two of the letters N, T and C, in any case, as NT or N,T.
func Transpose(s string) (Ops, error) {
	letters := []rune(separator.ReplaceAllString(tidy(s), ""))
	if len(letters) == 2 {
		a, okA := opLetters[letters[0]]
		b, okB := opLetters[letters[1]]
		if okA && okB {
			return Ops{A: a, B: b}, nil
		}
	}
	return Ops{}, errors.New("want a letter for A and one for B, each N, T or C, such as NT")
}

// Transposes is the value of a flag that serves all routines. Only gemm has a letter for B.
type Transposes struct {
	Ops
	IsSingle bool
}

func (t Transposes) String() string {
	if t.IsSingle {
		return Letter(t.A)
	}
	return t.Ops.String()
}

// OneOrTwoTransposes reads what [Transpose] does, or a single letter.
func OneOrTwoTransposes(s string) (Transposes, error) {
	for letter, op := range opLetters {
		if tidy(s) == string(letter) {
			return Transposes{Ops: Ops{A: op}, IsSingle: true}, nil
		}
	}
	ops, err := Transpose(s)
	if err != nil {
		err = fmt.Errorf("%w; or for a routine other than gemm, one letter", err)
	}
	return Transposes{Ops: ops}, err
}
