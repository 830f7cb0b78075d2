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
	class     byte // NumPy's: b (bool), i (int), u (uint), f (float) or c (complex)
	size      int  // bytes
	bigEndian bool
}

var nativeBigEndian = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

func typeOf(kind dense.Kind) Type {
	if kind.IsComplex() {
		return Type{class: 'c', size: kind.Size(), bigEndian: nativeBigEndian}
	}
	return Type{class: 'f', size: kind.Size(), bigEndian: nativeBigEndian}
}

// descriptor returns t as a header has it, such as "<f8".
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
	classNames := map[byte]string{'i': "int", 'u': "uint", 'f': "float", 'c': "complex"}
	return classNames[t.class] + strconv.Itoa(8*t.size)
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
			inexact = true
			isComplex = true
			double = double || t.size > 8
		case 'f':
			inexact = true
			double = double || t.size > 4
		default: // a float holds every integer of two bytes, but not of four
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
		element := raw[i*t.size:][:t.size]
		if t.IsComplex() {
			re, im := element[:t.size/2], element[t.size/2:]
			z = complex(t.number(re), t.number(im))
		} else {
			z = complex(t.number(element), 0)
		}
		overflows := single && cmplx.IsInf(complex128(complex64(z))) && !cmplx.IsInf(z)
		if overflows {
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
	switch {
	case t.class == 'b':
		return float64(min(bits, 1))
	case t.class == 'u':
		return float64(bits)
	case t.class == 'i':
		unused := 64 - 8*len(raw)
		return float64(int64(bits<<unused) >> unused) // which extends the sign
	case len(raw) == 2:
		return half(uint16(bits))
	case len(raw) == 4:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

// half decodes IEEE 754's binary16: a sign, 5 bits of exponent and 10 of fraction.
func half(bits uint16) float64 {
	sign := 1 - 2*float64(bits>>15)
	exponent := int(bits >> 10 & 31)
	fraction := float64(bits & 1023)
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
