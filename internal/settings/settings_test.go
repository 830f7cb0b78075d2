package settings

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSpellingsAgree(t *testing.T) {
	for name, spellings := range map[string][]string{
		"COSMA_3M":                 {"on", "ON", "1", "true", " True\r", `"yes"`},
		"COSMA_GPU_MEMORY_PINNING": {"off", "OFF", "0", "false"},
		"COSMA_CPU_MAX_MEMORY":     {"2048", "2GiB", "2G", "2 gib", "2048.0", "2048M"},
		"COSMA_TIMEOUT":            {"90s", "1m30s", "90 S"},
		"COSMA_LOG":                {"1", "info", "ON"},
		"COSMA_BACKEND":            {"gpu", "GPU"},
		"COSMA_ROUTINES":           {"gemm,trsm", "GEMM, Trsm"},
		"COSMA_REPORT":             {"on", "1"},
	} {
		first, err := Parse([]string{name + "=" + spellings[0]})
		require.NoError(t, err)
		assert.NotEqual(t, Default(), first, name)
		for _, spelling := range spellings {
			s, err := Parse([]string{name + "=" + spelling})
			assert.NoError(t, err)
			assert.Equal(t, first, s, spelling)
		}
	}
}

func TestValuesAreRead(t *testing.T) {
	s, err := Parse([]string{
		"COSMA_CPU_MAX_MEMORY=3", "COSMA_GPU_MAX_TILE_N=500", "COSMA_TIMEOUT=30s", "COSMA_LOG=debug", "COSMA_DIM_THRESHOLD=0",
		"COSMA_GPU_STREAMS=", "COSMA_ADAPT_STRATEGY=OFF", "COSMA_GPU_STREAM=2", "PATH=/bin",
	})
	require.NoError(t, err)
	want := Default()
	want.Memory = 3 << 20
	want.GPU.TileN = 500
	want.Timeout = 30 * time.Second
	want.Log = slog.LevelDebug
	want.DimThreshold = 0
	want.Unknown = []string{"COSMA_GPU_STREAM"}
	assert.Equal(t, want, s)
}

func TestMalformedValuesAreNamed(t *testing.T) {
	for _, entry := range []string{
		"COSMA_TIMEOUT=30", "COSMA_CPU_MAX_MEMORY=1,5G", "COSMA_CPU_MAX_MEMORY=-1", "COSMA_CPU_MAX_MEMORY=0", "COSMA_GPU_STREAMS=0",
		"COSMA_3M=maybe", "COSMA_LOG=loud", "COSMA_GPU_TRANSPORT=pigeon", "COSMA_ROUTINES=gemm,potrf",
	} {
		name, value, _ := strings.Cut(entry, "=")
		_, err := Parse([]string{entry})
		assert.ErrorContains(t, err, name+`="`+value+`": want`)
	}
}

// FuzzParse requires that what is accepted is printed in a form that means the same.
func FuzzParse(f *testing.F) {
	f.Add(uint8(3), "1.5GiB")
	f.Add(uint8(8), "1h")
	f.Fuzz(func(t *testing.T, which uint8, value string) {
		variables := new(Settings).variables()
		i := int(which) % len(variables)
		s, err := Parse([]string{variables[i].name + "=" + value})
		printed := s.Effective()[i]
		printsExactly := max(s.Memory, s.GPU.Memory, s.GPU.Staging) < 1<<50 // amounts pass through a float64
		if err == nil && !strings.HasSuffix(printed, unset) && printsExactly {
			again, err := Parse([]string{printed})
			require.NoError(t, err)
			assert.Equal(t, s, again)
		}
	})
}

func TestALongValueIsNotQuotedWhole(t *testing.T) {
	_, err := Parse([]string{"COSMA_BACKEND=" + strings.Repeat("x", 10_000)})
	require.ErrorContains(t, err, `COSMA_BACKEND="xxx`)
	assert.Less(t, len(err.Error()), 200)
}
