package cuda

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The file on the path may be one that the loader passes over, such as a 32-bit build.
func TestTheLoaderIsAskedEvenIfThePathHasTheName(t *testing.T) {
	const soname = "libmadeup.so.1"
	onPath := filepath.Join(t.TempDir(), soname)
	require.NoError(t, os.WriteFile(onPath, nil, 0o644))
	t.Setenv("LD_LIBRARY_PATH", filepath.Dir(onPath))
	assert.Equal(t, []candidate{{name: onPath, soname: soname}, {name: soname, soname: soname}}, candidates(soname))
}
