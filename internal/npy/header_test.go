package npy

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

// goodHeaders are texts that NumPy reads, though it writes only the first.
var goodHeaders = []string{
	`{'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }`,
	`{'descr': '<f8', 'fortran_order': False, 'shape': (2L, 2L), }`,
	`{'shape': (2, 3), 'fortran_order': True, 'descr': '<f8'}`,
	`{'fortran_order': False, 'descr': '>i2', 'shape': (3, 4)}`,
	`{'descr':'<f8','fortran_order':False,'shape':(2,3)}`,
	`{"descr": "<f8", "fortran_order": True, "shape": (3, 2)}`,
	`{'descr': '<d', 'fortran_order': False, 'shape': (2, 3), }`,
	`{'descr': 'float64', 'fortran_order': False, 'shape': (2, 3), }`,
	`{'descr': ('>f4', ()), 'fortran_order': False, 'shape': (2, 3), }`,
	`{u'descr': u'<f4', u'fortran_order': False, u'shape': (2, 3,),}`,
	`{'''descr''': """<u1""", r'fortran_order': (True), 'sha' "pe": ((0x2), +1_0)}`,
	`{'descr': '\x3cf\u0038', 'fortran_order': False, 'shape': (0b11, 0o2)}`,
	`{'shape': (9, 9), 'descr': '<f8', 'fortran_order': False, 'shape': (1, 2)}`,
	`({'descr': '<f8', 'fortran_order': False, 'shape': (00, 3)})`,
	"{ # it's a matrix\r\n\t'descr' : '<\\\nf8' ,\n 'fortran_order' : \\\n False , 'shape' : ( 2 ,\n 3 ) }  # }",
}

// badHeaders maps texts that NumPy refuses to a part of our error.
var badHeaders = map[string]string{
	``:                                  "want a value at its end",
	`(2, 3)`:                            `"(2, 3)" is not a dictionary`,
	`{'descr': '<f8', 'shape': (2, 3)}`: `lacks the key "fortran_order"`,
	`{'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), 'x': 1}`: `unknown key "x"`,
	`{'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), 1: 1}`:   `key "1" is not a string`,
	`{'descr': '<f8', 'fortran_order': False, 'shape': (2, 3)} x`:       `want nothing more at "x"`,
	`{'descr': '<f8', 'fortran_order': False, 'shape': (2, 3)`:          "want a comma or } at its end",
	`{'descr': '<f8', 'fortran_order': False, 'shape' (2, 3)}`:          `want a colon at "(2, 3)}"`,
	`{'descr': '<f8', 'fortran_order': False, 'shape': (2 3)}`:          `want a comma or ) at "3)}"`,
	`{'descr': '<f8', 'fortran_order': False, 'shape': (2,, 3)}`:        `want a value at ", 3)}"`,
	`{'descr': '<f8', 'fortran_order': False, 'shape': (2.0, 3)}`:       `at ".0, 3)}"`,
	`{'descr': '<f8', 'fortran_order': False, 'shape': (010, 1)}`:       `at "10, 1)}"`,
	`{'descr': '<f8', 'fortran_order': False, 'shape': [2, 3]}`:         `shape "[2, 3]" is not a tuple`,
	`{'descr': '<f8', 'fortran_order': False, 'shape': (6)}`:            `shape "(6)" is not a tuple`,
	`{'descr': '<f8', 'fortran_order': False, 'shape': ('2', 3)}`:       "not a tuple of sizes",
	`{'descr': '<f8', 'fortran_order': 0, 'shape': (2, 3)}`:             `fortran_order is "0"`,
	`{'descr': '<f8', 'fortran_order': false, 'shape': (2, 3)}`:         `want a value at "false`,
	`{'descr': '<f8', 'fortran_order': Falsely, 'shape': (2, 3)}`:       `at "ly`,
	`{'descr': '<f8", "fortran_order": False, "shape": (2, 3)}`:         "want a closing '",
	`{'descr': '<d8', 'fortran_order': False, 'shape': (2, 3)}`:         `dtype "<d8"`,
	`{'descr': r'\x3cf8', 'fortran_order': False, 'shape': (2, 3)}`:     "is not supported",
	`{'descr': '', 'fortran_order': False, 'shape': (2, 3)}`:            `dtype ""`,

	`{'descr': '<f8', 'fortran_order': False, 'shape': (99999999999999999999, 1)}`: "below 2^63",
}

// fileWith returns a file of some version with a header's text, and with data
// whose elements all differ and are finite in every type.
func fileWith(version byte, text string) []byte {
	text += "\n"
	file := append([]byte("\x93NUMPY"), version, 0)
	if version == 1 {
		file = binary.LittleEndian.AppendUint16(file, uint16(len(text)))
	} else {
		file = binary.LittleEndian.AppendUint32(file, uint32(len(text)))
	}
	file = append(file, text...)
	for b := range byte(100) {
		file = append(file, b+1)
	}
	return file
}

// matrix and answer are what testdata/ask_numpy.py prints.
type matrix struct {
	Rows, Cols int
	Dtype      string
	Values     []float64
}

type answer struct {
	Files  []*matrix
	Dtypes map[string]string
}

// sample is a file with one of the headers above.
type sample struct {
	version    byte
	text, path string
}

func writeSamples(t *testing.T) (samples []sample) {
	dir := t.TempDir()
	for _, text := range slices.AppendSeq(slices.Clone(goodHeaders), maps.Keys(badHeaders)) {
		for version := byte(1); version <= 3; version++ {
			if version == 3 && strings.Contains(text, "2L") {
				continue // Python 2 never wrote this version
			}
			path := filepath.Join(dir, fmt.Sprint(len(samples)))
			require.NoError(t, os.WriteFile(path, fileWith(version, text), 0o600))
			samples = append(samples, sample{version: version, text: text, path: path})
		}
	}
	return samples
}

func load(path string) (*matrix, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	m := &matrix{Rows: f.Rows, Cols: f.Cols, Dtype: f.Type.String(), Values: make([]float64, f.Rows*f.Cols)}
	return m, f.Read(dense.ViewOf(m.Values, f.Rows, f.Cols, f.Rows), dense.NoTrans, 0, 0)
}

var listOfOne = regexp.MustCompile(`^[<>=|]?1|,$`)

func TestHeadersAreReadAsNumPyReadsThem(t *testing.T) {
	samples := writeSamples(t)
	argv := []string{testenv.NumPy(t), "testdata/ask_numpy.py"}
	for _, s := range samples {
		argv = append(argv, s.path)
	}
	var numpy answer
	require.NoError(t, json.Unmarshal([]byte(testenv.Run(t, argv...)), &numpy))

	t.Run("files", func(t *testing.T) {
		for i, s := range samples {
			label := fmt.Sprintf("version %d: %s", s.version, s.text)
			ours, err := load(s.path)
			assert.Equal(t, numpy.Files[i], ours, label)
			cause, bad := badHeaders[s.text]
			if bad {
				assert.ErrorContains(t, err, cause, label)
			} else {
				assert.NoError(t, err, label)
			}
		}
	})

	t.Run("types", func(t *testing.T) {
		supported := strings.Fields("b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16")
		require.Equal(t, ">f8", numpy.Dtypes[">d"])
		for spelling, saved := range numpy.Dtypes {
			ours, err := parseType(spelling)
			order, code := saved[0], saved[1:]
			switch {
			case slices.Contains(supported, code):
				require.NoError(t, err, "%q", spelling)
				assert.Equal(t, code, ours.descriptor()[1:], "%q", spelling)
				assert.Equal(t, order == '>', ours.bigEndian && ours.size > 1, "%q", spelling)
			case code[0] == 'V' && listOfOne.MatchString(spelling):
				// NumPy 2 makes a record or an array of these, where NumPy 1 sees a number.
			default:
				assert.ErrorContains(t, err, "not supported", "%q", spelling)
			}
		}
	})
}

// FuzzHeader requires of any input either a short error, or a matrix that is
// all there.
func FuzzHeader(f *testing.F) {
	for _, path := range append(fixtures(f), "testdata/bad-record.npy") {
		data, err := os.ReadFile(path)
		require.NoError(f, err)
		f.Add(data)
	}
	f.Fuzz(checkAnyFile)
}

// FuzzHeaderText keeps the frame valid, so that every input reaches the parser.
func FuzzHeaderText(f *testing.F) {
	for _, text := range goodHeaders {
		f.Add(text)
	}
	for text := range badHeaders {
		f.Add(text)
	}
	f.Add(strings.Repeat("(", 10_000))
	f.Add("{'descr': '<f8', 'fortran_order': False, 'shape': (" + strings.Repeat("1, ", 3000) + ")}")
	f.Fuzz(func(t *testing.T, text string) { checkAnyFile(t, fileWith(2, text)) })
}

func checkAnyFile(t *testing.T, file []byte) {
	h, err := parseHeader(file, int64(len(file)))
	if err != nil {
		message := err.Error()
		require.Less(t, len(message), 800, message)
		require.NotContains(t, message, "\n")
		require.True(t, utf8.ValidString(message), message)
		return
	}
	require.GreaterOrEqual(t, min(h.Rows, h.Cols), 0)
	data := file[h.offset:]
	require.LessOrEqual(t, float64(h.Rows)*float64(h.Cols)*float64(h.Type.size), float64(len(data)))
	values := make([]complex128, h.Rows*h.Cols)
	require.NoError(t, h.Type.decode(dense.ViewOf(values, h.Rows, h.Cols, h.Rows), data))
}
