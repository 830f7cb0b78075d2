package cli

import (
	"strconv"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/dense"
)

// parserTest is a parser, with texts that it must accept and texts that it must
// refuse. None accepts the empty text.
type parserTest[V comparable] struct {
	parse func(string) (V, error)
	good  map[string]V
	bad   []string
}

func (p parserTest[V]) run(t *testing.T) {
	t.Helper()
	for text, want := range p.good {
		got, err := p.parse(text)
		assert.NoError(t, err, "%q", text)
		assert.Equal(t, want, got, "%q", text)
	}
	for _, text := range append(p.bad, "") {
		_, err := p.parse(text)
		assert.ErrorContains(t, err, "want ", "%q", text)
	}
}

func TestParsers(t *testing.T) {
	parserTest[dense.Kind]{
		parse: Kind,
		good:  map[string]dense.Kind{"ZDouble": dense.Complex128, "float\r": dense.Float32, "float64": dense.Float64},
		bad:   []string{"byte", "half"},
	}.run(t)
	parserTest[int]{
		parse: Size,
		good:  map[string]int{"0": 0, "010": 10, " 746\r": 746, "1e6": 1e6, "1.5E3": 1500, "1_000": 1000},
		bad:   []string{"-1", "1.5", "1.000", "1,000", "0x10", "1e99", "8k", "99999999999999999999", "1/1"},
	}.run(t)
	parserTest[int]{
		parse: Count,
		good:  map[string]int{"1": 1},
		bad:   []string{"0", "2147483648"},
	}.run(t)
	twoByFour := Pair{Rows: 2, Cols: 4}
	parserTest[Pair]{
		parse: Grid,
		good:  map[string]Pair{"2,4": twoByFour, "2X4": twoByFour, "2, 4": twoByFour, "2 4": twoByFour, "2×4": twoByFour},
		bad:   []string{"4", "0,4", "2,", "1,2,3"},
	}.run(t)
	parserTest[Pair]{
		parse: Block,
		good:  map[string]Pair{"32": {Rows: 32, Cols: 32}, "32,64": {Rows: 32, Cols: 64}},
		bad:   []string{"0", "a,b"},
	}.run(t)
	parserTest[complex128]{
		parse: Scalar,
		good:  map[string]complex128{"-1.5": -1.5, "1+2i": 1 + 2i, "(1-2j)": 1 - 2i, "1 + 2I": 1 + 2i, "2i": 2i},
		bad:   []string{"nan", "inf", "1,5", "1 5", "1e999"},
	}.run(t)
	parserTest[Ops]{
		parse: Transpose,
		good:  map[string]Ops{"NT": {A: dense.NoTrans, B: dense.Trans}, "c,n": {A: dense.ConjTrans, B: dense.NoTrans}},
		bad:   []string{"N", "NH", "NNN"},
	}.run(t)
	parserTest[string]{
		parse: Choice("cpu", "gpu"),
		good:  map[string]string{"GPU": "gpu"},
		bad:   []string{"tpu"},
	}.run(t)
}

func TestValue(t *testing.T) {
	block := Pair{Rows: 128, Cols: 128}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Var(Value(&block, Block, "R,C"), "block", "size")
	assert.Contains(t, flags.FlagUsages(), "--block R,C   size (default 128,128)")
	require.NoError(t, flags.Set("block", "4x5"))
	assert.ErrorContains(t, flags.Set("block", "0"), `"--block"`)
	assert.Equal(t, Pair{Rows: 4, Cols: 5}, block)
}

// roundTrip requires that whatever is accepted prints as something that reads the same.
func roundTrip[V comparable](t *testing.T, text string, parse func(string) (V, error), format func(V) string) {
	if first, err := parse(text); err == nil {
		again, err := parse(format(first))
		require.NoError(t, err)
		require.True(t, first == again, "%v became %v", first, again)
	}
}

func FuzzParsers(f *testing.F) {
	for _, seed := range []string{"1e3", "2x4", "(1-2j)", "nT", "zfloat"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		roundTrip(t, text, Size, strconv.Itoa)
		roundTrip(t, text, Block, Pair.String)
		roundTrip(t, text, Scalar, FormatScalar)
		roundTrip(t, text, Transpose, Ops.String)
		roundTrip(t, text, Kind, dense.Kind.String)
	})
}
