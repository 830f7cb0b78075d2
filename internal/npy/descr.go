package npy

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gocosma/gocosma/internal/quote"
)

// spelling lists the ways to write a supported type, other than by its class and
// size. C's long and a pointer have 64 bits, as they do for NumPy on Linux.
type spelling struct {
	class   byte
	size    int
	letters string
	names   string // separated by spaces
}

var spellings = []spelling{
	{class: 'b', size: 1, letters: "?", names: "bool bool_ bool8"},
	{class: 'i', size: 1, letters: "b", names: "int8 byte"},
	{class: 'i', size: 2, letters: "h", names: "int16 short"},
	{class: 'i', size: 4, letters: "i", names: "int32 intc"},
	{class: 'i', size: 8, letters: "lqpn", names: "int64 int int_ int0 intp long longlong"},
	{class: 'u', size: 1, letters: "B", names: "uint8 ubyte"},
	{class: 'u', size: 2, letters: "H", names: "uint16 ushort"},
	{class: 'u', size: 4, letters: "I", names: "uint32 uintc"},
	{class: 'u', size: 8, letters: "LQPN", names: "uint64 uint uint0 uintp ulong ulonglong"},
	{class: 'f', size: 2, letters: "e", names: "float16 half"},
	{class: 'f', size: 4, letters: "f", names: "float32 single"},
	{class: 'f', size: 8, letters: "d", names: "float64 double float float_"},
	{class: 'c', size: 8, letters: "F", names: "complex64 csingle singlecomplex"},
	{class: 'c', size: 16, letters: "D", names: "complex128 cdouble cfloat complex complex_"},
}

var (
	// typeText captures the "<" and the "f8" of "<f8". NumPy takes "<f8,", "<1f8"
	// and "<()f8" for a list of one field, which has the same bytes.
	typeText = regexp.MustCompile(`^(?:1|\(\))?([<>=|]?)(?:1|\(\))?([A-Za-z?][^,]*),?$`)
	// classAndSize captures the "f" and the "8" of "f8".
	classAndSize = regexp.MustCompile(`^([a-z])\s*\+?0*(\d+)$`)
)

// parseDescr reads the value of a header's 'descr', as numpy.dtype does.
func parseDescr(descr literal) (Type, error) {
	// A pair such as ('<f8', (2,)) makes each element an array, which is not supported.
	// With an empty shape, as in ('<f8', ()), it is just the type.
	if descr.form == tupleForm && len(descr.items) == 2 {
		element, shape := descr.items[0], descr.items[1]
		if shape.form == tupleForm && len(shape.items) == 0 {
			return parseDescr(element)
		}
	}
	if descr.form != stringForm {
		return Type{}, unsupported(descr.source)
	}
	return parseType(descr.text)
}

// parseType reads a type that is written as "<f8", "<d" or "float64". It also takes
// "<float64", which can mean only one thing, though NumPy refuses it.
func parseType(written string) (Type, error) {
	parts := typeText.FindStringSubmatch(written)
	if parts == nil {
		return Type{}, unsupported(written)
	}
	order, body := parts[1], parts[2]
	bigEndian := order == ">" || (order != "<" && nativeBigEndian)
	for _, s := range spellings {
		if s.matches(body) {
			return Type{class: s.class, size: s.size, bigEndian: bigEndian}, nil
		}
	}
	return Type{}, unsupported(written)
}

// matches reports whether a text with no byte order spells this type.
func (s spelling) matches(text string) bool {
	code := classAndSize.FindStringSubmatch(text)
	switch {
	case code != nil:
		class, size := code[1], code[2]
		return class == string(s.class) && size == strconv.Itoa(s.size)
	case len(text) == 1:
		return strings.Contains(s.letters, text)
	}
	return slices.Contains(strings.Fields(s.names), text)
}

func unsupported(dtype string) error {
	return fmt.Errorf("its dtype %s is not supported: "+
		"want booleans, integers, or real or complex numbers up to double precision", quote.Value(dtype))
}
