// Package npy reads and writes rectangles of matrices in NumPy's .npy files,
// so that each rank touches only its own blocks.
package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/quote"
)

// Header describes the matrix in a file.
type Header struct {
	Rows, Cols int
	Type       Type
	Fortran    bool  // columns are contiguous, not rows
	offset     int64 // of the data
}

// A file starts with the magic string, a major and a minor version of one byte
// each, and the length of a text: two bytes in version 1, and later four. The
// text is a Python dictionary, and the data follow it.
//
//	{'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }
const (
	magic       = "\x93NUMPY"
	lengthStart = len(magic) + 2
	textStartV1 = lengthStart + 2
	textStartV2 = lengthStart + 4
)

// maxHeader is the most bytes before the data. NumPy itself stops at 10,000.
const maxHeader = 1 << 14

// keys are those of the dictionary: all of them, and no others.
var keys = []string{"descr", "fortran_order", "shape"}

var errCutShort = errors.New("it is truncated within its header")

func damaged(cause error) error { return fmt.Errorf("its .npy header is damaged: %w", cause) }

// parseHeader reads the start of a file that has the given size.
func parseHeader(start []byte, size int64) (Header, error) {
	text, offset, err := headerText(start)
	if err != nil {
		return Header{}, err
	}
	entries, err := parseEntries(text)
	if err != nil {
		return Header{}, damaged(err)
	}
	order := entries["fortran_order"]
	if order.form != booleanForm {
		return Header{}, damaged(fmt.Errorf("fortran_order is %s, not True or False", quote.Value(order.source)))
	}
	h := Header{Fortran: order.truth, offset: offset}
	h.Type, err = parseDescr(entries["descr"])
	if err != nil {
		return Header{}, err
	}
	h.Rows, h.Cols, err = parseShape(entries["shape"])
	if err != nil {
		return Header{}, err
	}
	return h, h.checkData(size - offset)
}

// headerText returns the text of a header, and the offset of the data.
func headerText(start []byte) (text string, offset int64, err error) {
	switch {
	case len(start) == 0:
		return "", 0, errors.New("it is empty")
	case bytes.HasPrefix(start, []byte("PK")):
		return "", 0, errors.New("it is a .npz archive, not a .npy file: unzip it, or save the matrix with numpy.save")
	case !bytes.HasPrefix(start, []byte(magic[:min(len(start), len(magic))])):
		return "", 0, errors.New("it is not a .npy file: save the matrix with numpy.save")
	case len(start) < textStartV2:
		return "", 0, errCutShort
	}

	// Version 3 differs from 2 only in how it encodes the names in a record.
	var textStart int
	var length int64
	version := fmt.Sprintf("%d.%d", start[len(magic)], start[len(magic)+1])
	switch version {
	case "1.0":
		textStart = textStartV1
		length = int64(binary.LittleEndian.Uint16(start[lengthStart:]))
	case "2.0", "3.0":
		textStart = textStartV2
		length = int64(binary.LittleEndian.Uint32(start[lengthStart:]))
	default:
		return "", 0, fmt.Errorf("it has version %s of the .npy format, and only 1.0, 2.0 and 3.0 are known", version)
	}

	offset = int64(textStart) + length
	if offset > maxHeader {
		return "", 0, damaged(fmt.Errorf("it claims %d bytes, and the limit is %d", offset, maxHeader))
	}
	if offset > int64(len(start)) {
		return "", 0, errCutShort
	}
	return string(start[textStart:offset]), offset, nil
}

// parseEntries reads a header's text as a dictionary with the right keys.
func parseEntries(text string) (map[string]literal, error) {
	dictionary, err := parseLiteral(text)
	if err != nil {
		return nil, err
	}
	if dictionary.form != dictionaryForm {
		return nil, fmt.Errorf("%s is not a dictionary", quote.Value(dictionary.source))
	}
	present := slices.Sorted(maps.Keys(dictionary.entries))
	for _, key := range present {
		if !slices.Contains(keys, key) {
			return nil, fmt.Errorf("it has the unknown key %s", quote.Value(key))
		}
	}
	for _, key := range keys {
		if !slices.Contains(present, key) {
			return nil, fmt.Errorf("it lacks the key %q", key)
		}
	}
	return dictionary.entries, nil
}

func parseShape(shape literal) (rows, cols int, err error) {
	notASize := func(item literal) bool { return item.form != integerForm || item.number < 0 }
	sizes := shape.items
	switch {
	case shape.form != tupleForm || slices.ContainsFunc(sizes, notASize):
		return 0, 0, damaged(fmt.Errorf("the shape %s is not a tuple of sizes", quote.Value(shape.source)))
	case len(sizes) == 1:
		return 0, 0, fmt.Errorf("it holds a 1-D array of %d elements, not a matrix: "+
			"save it with reshape(-1, 1) or reshape(1, -1)", sizes[0].number)
	case len(sizes) != 2:
		return 0, 0, fmt.Errorf("it holds a %d-D array of shape %s, not a matrix", len(sizes), quote.Value(shape.source))
	}
	return sizes[0].number, sizes[1].number, nil
}

// checkData refuses a file that has too few bytes after its header.
func (h Header) checkData(available int64) error {
	need := big.NewInt(int64(h.Type.size))
	need.Mul(need, big.NewInt(int64(h.Rows)))
	need.Mul(need, big.NewInt(int64(h.Cols)))
	if need.Cmp(big.NewInt(available)) > 0 {
		return fmt.Errorf("it is truncated: %d×%d of %v needs %v bytes of data, and it has %d",
			h.Rows, h.Cols, h.Type, need, available)
	}
	return nil
}

// frame returns the header of version 1.0 with a text, padded as NumPy pads it.
func frame(text string) []byte {
	const align = 64
	padding := align - 1 - (textStartV1+len(text))%align
	text += strings.Repeat(" ", padding) + "\n"
	header := []byte(magic + "\x01\x00")
	header = binary.LittleEndian.AppendUint16(header, uint16(len(text)))
	return append(header, text...)
}

// newHeader returns the header of a matrix in C order, and its bytes.
func newHeader(kind dense.Kind, rows, cols int) (Header, []byte) {
	t := typeOf(kind)
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%d, %d), }", t.descriptor(), rows, cols)
	encoded := frame(text)
	return Header{Rows: rows, Cols: cols, Type: t, offset: int64(len(encoded))}, encoded
}
