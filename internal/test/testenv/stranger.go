package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// strangerScript is process 1 of a PID namespace with a /proc of its own. It
// holds the file $1 open under every low descriptor. The rest of its arguments
// run without those, in a second namespace that still sees the first's /proc.
const strangerScript = `
file=$1
shift
exec 100>&2
for fd in {2..40}; do eval "exec $fd>>\"\$file\""; done
(
	exec 2>&100
	for fd in {3..40} 100; do eval "exec $fd>&-"; done
	exec unshare --pid --fork "$@"
)
exit $?`

// BesideStranger runs a command as process 1, where /proc/1 is another process
// that has a file open. It requires that the command succeeds and that the file
// is untouched, and returns all that the command printed. The only processes
// in that /proc are the test's own.
func BesideStranger(t testing.TB, env []string, argv ...string) string {
	t.Helper()
	unshare := []string{Program(t, "unshare"), "--pid", "--fork", "--kill-child", "--mount-proc"}
	if os.Geteuid() != 0 {
		unshare = append(unshare, "--map-root-user")
	}
	probe := exec.Command(unshare[0], append(unshare[1:], "true")...)
	if probe.Run() != nil {
		Missing(t, "the right to make PID namespaces")
	}

	const contents = "a stranger's file"
	file := filepath.Join(t.TempDir(), "stranger")
	require.NoError(t, os.WriteFile(file, []byte(contents), 0o600))
	stranger := []string{Program(t, "bash"), "-c", strangerScript, "stranger", file}
	out, failure := Command(t, env, slices.Concat(unshare, stranger, argv)...).CombinedOutput()

	after, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Equal(t, contents, string(after), "%s", out)
	require.NoError(t, failure, "%s", out)
	return string(out)
}
