// Package npy reads and writes rectangles of matrices in NumPy's .npy files,
// so that each rank touches only its own blocks.
package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"codeberg.org/sbinet/npyio/npy"

	"github.com/gocosma/gocosma/internal/dense"
)

// Header describes the matrix in a file.
type Header struct {
	Rows, Cols int
	Type       Type
	Fortran    bool // columns are contiguous, not rows
	offset     int64
}

// maxHeader is the most bytes before the data. NumPy itself stops at 10,000.
const maxHeader = 1 << 14

var errHeader = errors.New("its .npy header is damaged")

// parseHeader reads the start of a file that has the given size.
func parseHeader(start []byte, size int64) (Header, error) {
	dict, offset, err := dictionary(start)
	if err != nil {
		return Header{}, err
	}
	parsed, err := parseDictionary(dict)
	if err != nil {
		return Header{}, err
	}
	h, shape := Header{Fortran: parsed.Descr.Fortran, offset: int64(offset)}, parsed.Descr.Shape
	if h.Type, err = parseType(parsed.Descr.Type); err != nil {
		return Header{}, err
	}
	switch {
	case len(shape) == 1:
		return Header{}, fmt.Errorf("it holds a 1-D array of %d elements, not a matrix: save it with reshape(-1, 1) or reshape(1, -1)", shape[0])
	case len(shape) != 2:
		return Header{}, fmt.Errorf("it holds a %d-D array of shape %v, not a matrix", len(shape), shape)
	case slices.Min(shape) < 0:
		return Header{}, errHeader
	}
	h.Rows, h.Cols = shape[0], shape[1]
	need := new(big.Int).Mul(big.NewInt(int64(h.Rows)), big.NewInt(int64(h.Cols)))
	if need.Mul(need, big.NewInt(int64(h.Type.size))).Cmp(big.NewInt(size-h.offset)) > 0 {
		return Header{}, fmt.Errorf("it is truncated: %d×%d of %v needs %v bytes of data, and it has %d", h.Rows, h.Cols, h.Type, need, size-h.offset)
	}
	return h, nil
}

// dictionary returns the text of a header and the offset of the data. It
// checks the length, which npyio would allocate unseen.
func dictionary(start []byte) (dict []byte, offset int, err error) {
	const version1, version2 = 10, 12 // where the text starts
	switch {
	case len(start) == 0:
		return nil, 0, errors.New("it is empty")
	case bytes.HasPrefix(start, []byte("PK")):
		return nil, 0, errors.New("it is a .npz archive, not a .npy file: unzip it, or save the matrix with numpy.save")
	case !bytes.HasPrefix(start, npy.Magic[:min(len(start), len(npy.Magic))]):
		return nil, 0, errors.New("it is not a .npy file: save the matrix with numpy.save")
	case len(start) < version2:
		return nil, 0, errors.New("it is truncated within its header")
	}
	from, length := version2, int64(binary.LittleEndian.Uint32(start[8:]))
	switch major := start[6]; {
	case major == 1:
		from, length = version1, int64(binary.LittleEndian.Uint16(start[8:]))
	case major != 2 && major != 3:
		return nil, 0, fmt.Errorf("it has version %d of the .npy format, and only 1 to 3 are known", major)
	}
	switch end := int64(from) + length; {
	case end > maxHeader:
		return nil, 0, fmt.Errorf("%w: it claims %d bytes, and the limit is %d", errHeader, end, maxHeader)
	case end > int64(len(start)):
		return nil, 0, errors.New("it is truncated within its header")
	default:
		return start[from:end], int(end), nil
	}
}

// shapeLast matches a dictionary whose last entry is the shape. npyio cuts that
// entry at a fixed distance from the brace, and would read (30, 400)} as 30×4.
var shapeLast = regexp.MustCompile(`^(\{.*'shape': \([-\d, ]*\))[, ]*\}\s*$`)

func parseDictionary(dict []byte) (h npy.Header, err error) {
	parts := shapeLast.FindSubmatch(dict)
	if parts == nil {
		return h, errHeader
	}
	defer func() {
		if recover() != nil { // npyio trusts the order of the entries
			err = errHeader
		}
	}()
	reader, err := npy.NewReader(bytes.NewReader(frame(string(parts[1]) + ", }")))
	if err != nil {
		return h, errHeader
	}
	return reader.Header, nil
}

// frame returns the header of version 1 with a dictionary, padded as NumPy pads it.
func frame(dict string) []byte {
	const align, prefix = 64, 10
	dict += strings.Repeat(" ", align-1-(prefix+len(dict))%align) + "\n"
	header := binary.LittleEndian.AppendUint16(append(npy.Magic[:], 1, 0), uint16(len(dict)))
	return append(header, dict...)
}

// newHeader returns the header of a matrix in C order, and its bytes. npyio
// writes a header only together with a whole array.
func newHeader(kind dense.Kind, rows, cols int) (Header, []byte) {
	t := typeOf(kind)
	encoded := frame(fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%d, %d), }", t.descriptor(), rows, cols))
	return Header{Rows: rows, Cols: cols, Type: t, offset: int64(len(encoded))}, encoded
}
