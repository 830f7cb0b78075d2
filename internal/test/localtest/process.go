package localtest

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

// InOwnProcess runs the test again in a new process with extra variables, requires
// it to pass there, and returns false. In that process it returns true.
func InOwnProcess(t *testing.T, env ...string) bool {
	const child = "GOCOSMA_TEST_CHILD"
	if os.Getenv(child) != "" {
		return true
	}
	self, err := os.Executable()
	require.NoError(t, err)
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	env = append([]string{child + "=1"}, env...)
	out := testenv.Output(t, testenv.Command(t, env, self, "-test.v", "-test.run", only))
	require.Contains(t, out, "--- PASS: "+t.Name())
	return false
}

// StandsAlone checks that the package under test brings in no ranks, MPI or engine,
// beyond what the types of package layout do.
func StandsAlone(t *testing.T) {
	const module = "github.com/gocosma/gocosma/"
	dependencies := func(pkg string) []string {
		return strings.Fields(testenv.Run(t, testenv.Program(t, "go"), "list", "-deps", pkg))
	}
	ofLayout := dependencies(module + "layout")
	own := dependencies(".")
	require.Contains(t, own, module+"internal/local")
	for _, pkg := range own {
		if !slices.Contains(ofLayout, pkg) {
			assert.NotRegexp(t, "^"+module+"(cosma|comm|internal/(libmpi|wire|engine))", pkg)
		}
	}
}
