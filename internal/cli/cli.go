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

	"github.com/spf13/pflag"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/mem"
)

// Value returns a flag value that stores what parse reads in *p. The help
// shows the placeholder, and *p as the default unless it is zero.
//
//	flags.VarP(cli.Value(&kind, cli.Kind, "TYPE"), "type", "t", "the element type")
func Value[V comparable](p *V, parse func(string) (V, error), placeholder string) pflag.Value {
	return value[V]{p, parse, placeholder}
}

type value[V comparable] struct {
	p           *V
	parse       func(string) (V, error)
	placeholder string
}

func (v value[V]) Type() string { return v.placeholder }

func (v value[V]) Set(s string) error {
	parsed, err := v.parse(s)
	if err == nil {
		*v.p = parsed
	}
	return err
}

func (v value[V]) String() string {
	var zero V
	if *v.p == zero {
		return ""
	}
	return fmt.Sprint(*v.p)
}

// tidy drops what a script or a Windows editor leaves around a value.
func tidy(s string) string { return strings.ToLower(strings.Trim(s, " \t\r\n\"'")) }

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
	for i, alias := range []string{"float32", "float64", "complex64", "complex128"} {
		if kind := dense.Float32 + dense.Kind(i); tidy(s) == kind.String() || tidy(s) == alias {
			return kind, nil
		}
	}
	return 0, errors.New("want float, double, zfloat or zdouble")
}

var decimal = regexp.MustCompile(`^\+?\d+(\.\d+)?(e\+?\d\d?)?$`)

// Range returns a parser of a whole decimal number from least to most, such as
// 4096, 1_000_000 or 1e6.
func Range(least, most int) func(string) (int, error) {
	return func(s string) (int, error) {
		// 1.000 is a thousand to some and one to others, so a point needs an exponent.
		if s = strings.ReplaceAll(tidy(s), "_", ""); decimal.MatchString(s) && (strings.Contains(s, "e") || !strings.Contains(s, ".")) {
			if r, ok := new(big.Rat).SetString(s); ok && r.IsInt() && r.Num().IsInt64() {
				if n := int(r.Num().Int64()); least <= n && n <= most {
					return n, nil
				}
			}
		}
		return 0, fmt.Errorf("want a whole number from %d to %d", least, most)
	}
}

// Size reads a matrix dimension, which may be zero.
func Size(s string) (int, error) { return Range(0, mem.MaxSide)(s) }

// Count reads a positive number of ranks, repetitions or the like.
func Count(s string) (int, error) { return Range(1, 1<<31-1)(s) }

var separator = regexp.MustCompile(`\s*[,x×]\s*|\s+`)

// numbers reads count numbers that are separated by commas, x or spaces.
func numbers(s string, count int, parse func(string) (int, error)) (list []int, ok bool) {
	for _, word := range separator.Split(tidy(s), -1) {
		n, err := parse(word)
		if err != nil {
			return nil, false
		}
		list = append(list, n)
	}
	return list, len(list) == count
}

// Pair is a block size or the shape of a grid.
type Pair struct{ Rows, Cols int }

func (p Pair) String() string { return fmt.Sprintf("%d,%d", p.Rows, p.Cols) }

// Grid reads two positive numbers, as 2,4 or 2x4.
func Grid(s string) (Pair, error) {
	if list, ok := numbers(s, 2, Count); ok {
		return Pair{list[0], list[1]}, nil
	}
	return Pair{}, errors.New("want rows,columns: two positive whole numbers, such as 2,4")
}

// Block reads a block size as Grid does, or one number for a square block.
func Block(s string) (Pair, error) {
	if n, err := Count(s); err == nil {
		return Pair{n, n}, nil
	}
	if p, err := Grid(s); err == nil {
		return p, nil
	}
	return Pair{}, errors.New("want rows,columns: two positive whole numbers, such as 128,128")
}

// Scalar reads a finite real or complex number: 0.5, 1+2i, or Python's (1+2j).
func Scalar(s string) (complex128, error) {
	s = spacedSign.ReplaceAllString(strings.ReplaceAll(tidy(s), "j", "i"), "$1")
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

func (o Ops) String() string {
	letters := [...]string{dense.NoTrans: "N", dense.Trans: "T", dense.ConjTrans: "C"}
	return letters[o.A] + letters[o.B]
}

// Transpose reads two of the letters N, T and C, in any case, as NT or N,T.
func Transpose(s string) (Ops, error) {
	if letters := []rune(separator.ReplaceAllString(tidy(s), "")); len(letters) == 2 {
		a, okA := opLetters[letters[0]]
		b, okB := opLetters[letters[1]]
		if okA && okB {
			return Ops{a, b}, nil
		}
	}
	return Ops{}, errors.New("want a letter for A and one for B, each N, T or C, such as NT")
}
