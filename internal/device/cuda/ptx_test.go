package cuda_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A driver refuses PTX of a version that is newer than its own, or for a newer card.
func TestEveryKernelHasPTXForOldDriversAndCards(t *testing.T) {
	sources, err := filepath.Glob("kernels/*.cu")
	require.NoError(t, err)
	require.NotEmpty(t, sources)
	for _, source := range sources {
		ptx, err := os.ReadFile(strings.TrimSuffix(source, ".cu") + ".ptx")
		require.NoError(t, err)
		assert.True(t, strings.Contains(string(ptx), "\n.version 6.0\n.target sm_60\n"), source)
	}
}
