package npy

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/cmplx"
	"strconv"

	"github.com/gocosma/gocosma/internal/dense"
)

// Type is the element type of a file.
type Type struct {
	class     byte // NumPy's: b, i, u, f or c
	size      int
	bigEndian bool
}

var nativeBigEndian = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

func typeOf(kind dense.Kind) Type {
	if kind.IsComplex() {
		return Type{'c', kind.Size(), nativeBigEndian}
	}
	return Type{'f', kind.Size(), nativeBigEndian}
}

func (t Type) descriptor() string {
	if t.bigEndian {
		return fmt.Sprintf(">%c%d", t.class, t.size)
	}
	return fmt.Sprintf("<%c%d", t.class, t.size)
}

// String returns NumPy's name for t.
func (t Type) String() string {
	if t.class == 'b' {
		return "bool"
	}
	return map[byte]string{'i': "int", 'u': "uint", 'f': "float", 'c': "complex"}[t.class] + strconv.Itoa(8*t.size)
}

// IsComplex reports whether elements have an imaginary part.
func (t Type) IsComplex() bool { return t.class == 'c' }

// Promote returns the kind in which NumPy would multiply the types. Integers
// alone give double, and half precision gives float.
func Promote(types ...Type) dense.Kind {
	var inexact, double, isComplex bool
	for _, t := range types {
		switch t.class {
		case 'c':
			inexact, isComplex, double = true, true, double || t.size > 8
		case 'f':
			inexact, double = true, double || t.size > 4
		default:
			double = double || t.size > 2
		}
	}
	switch {
	case isComplex && double:
		return dense.Complex128
	case isComplex:
		return dense.Complex64
	case double || !inexact:
		return dense.Float64
	}
	return dense.Float32
}

// decode converts the elements in raw to those of a packed view.
func (t Type) decode(to dense.View, raw []byte) error {
	switch to.Kind {
	case dense.Float32:
		return decode(t, dense.Slice[float32](to), raw)
	case dense.Float64:
		return decode(t, dense.Slice[float64](to), raw)
	case dense.Complex64:
		return decode(t, dense.Slice[complex64](to), raw)
	}
	return decode(t, dense.Slice[complex128](to), raw)
}

func decode[T dense.Scalar](t Type, to []T, raw []byte) error {
	single := dense.KindOf[T]().Real() == dense.Float32
	for i := range to {
		var z complex128
		if element := raw[i*t.size:][:t.size]; t.IsComplex() {
			z = complex(t.number(element[:t.size/2]), t.number(element[t.size/2:]))
		} else {
			z = complex(t.number(element), 0)
		}
		if single && cmplx.IsInf(complex128(complex64(z))) && !cmplx.IsInf(z) {
			return fmt.Errorf("it holds a number of size %.3g, which is too large for %v", cmplx.Abs(z), dense.KindOf[T]())
		}
		to[i] = dense.Narrow[T](z)
	}
	return nil
}

// number decodes a real element, or half of a complex one.
func (t Type) number(raw []byte) float64 {
	var bits uint64
	for i, b := range raw {
		if t.bigEndian {
			i = len(raw) - 1 - i
		}
		bits |= uint64(b) << (8 * i)
	}
	switch unused := 64 - 8*len(raw); {
	case t.class == 'b':
		return float64(min(bits, 1))
	case t.class == 'u':
		return float64(bits)
	case t.class == 'i':
		return float64(int64(bits<<unused) >> unused)
	case len(raw) == 2:
		return half(uint16(bits))
	case len(raw) == 4:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

// half decodes IEEE 754's binary16.
func half(bits uint16) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}
