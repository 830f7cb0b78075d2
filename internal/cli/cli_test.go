package cli

import (
	"strconv"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/dense"
)

func table[V comparable](t *testing.T, parse func(string) (V, error), good map[string]V, bad ...string) {
	t.Helper()
	for text, want := range good {
		got, err := parse(text)
		assert.NoError(t, err, "%q", text)
		assert.Equal(t, want, got, "%q", text)
	}
	for _, text := range append(bad, "") {
		_, err := parse(text)
		assert.ErrorContains(t, err, "want ", "%q", text)
	}
}

func TestParsers(t *testing.T) {
	table(t, Kind, map[string]dense.Kind{"ZDouble": dense.Complex128, "float\r": dense.Float32, "float64": dense.Float64}, "byte", "half")
	table(t, Size, map[string]int{"0": 0, "010": 10, " 746\r": 746, "1e6": 1e6, "1.5E3": 1500, "1_000": 1000},
		"-1", "1.5", "1.000", "1,000", "0x10", "1e99", "8k", "99999999999999999999", "1/1")
	table(t, Count, map[string]int{"1": 1}, "0", "2147483648")
	table(t, Grid, map[string]Pair{"2,4": {2, 4}, "2X4": {2, 4}, "2, 4": {2, 4}, "2 4": {2, 4}, "2×4": {2, 4}}, "4", "0,4", "2,", "1,2,3")
	table(t, Block, map[string]Pair{"32": {32, 32}, "32,64": {32, 64}}, "0", "a,b")
	table(t, Scalar, map[string]complex128{"-1.5": -1.5, "1+2i": 1 + 2i, "(1-2j)": 1 - 2i, "1 + 2I": 1 + 2i, "2i": 2i}, "nan", "inf", "1,5", "1 5", "1e999")
	table(t, Transpose, map[string]Ops{"NT": {0, dense.Trans}, "c,n": {dense.ConjTrans, 0}}, "N", "NH", "NNN")
	table(t, Choice("cpu", "gpu"), map[string]string{"GPU": "gpu"}, "tpu")
}

func TestValue(t *testing.T) {
	block := Pair{128, 128}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Var(Value(&block, Block, "R,C"), "block", "size")
	assert.Contains(t, flags.FlagUsages(), "--block R,C   size (default 128,128)")
	require.NoError(t, flags.Set("block", "4x5"))
	assert.ErrorContains(t, flags.Set("block", "0"), `"--block"`)
	assert.Equal(t, Pair{4, 5}, block)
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
