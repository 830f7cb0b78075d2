package localtest

import (
	"os"
	"regexp"
	"strings"
	"testing"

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
