// Package testenv gives tests what they need from the machine: MPI launchers, a
// private Slurm and built commands. What is absent skips a test, except in CI.
package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Missing skips the test and says what it lacks. With CI=true it fails instead.
func Missing(t testing.TB, what string) {
	t.Helper()
	ci, _ := strconv.ParseBool(os.Getenv("CI"))
	if ci {
		t.Fatalf("CI needs %s", what)
	}
	_, said := missed.LoadOrStore(what, true)
	if !said && !testing.Verbose() {
		tellParent(fmt.Sprintf("skip\t%s: the tests that need %s\n", filepath.Base(os.Args[0]), what))
	}
	t.Skipf("skipped: needs %s", what)
}

// missed holds what has been reported as missing.
var missed sync.Map

var parentLine = regexp.MustCompile(`(?m)^PPid:\s*(\d+)$`)

// tellParent writes to the standard error of the go command, if it can, since
// that command hides all that a passing package prints. It asks /proc who the
// parent is: in another PID namespace, getppid's number is a stranger's there.
func tellParent(line string) {
	status, _ := os.ReadFile("/proc/self/status")
	parent := parentLine.FindSubmatch(status)
	if parent == nil {
		return
	}
	stderr, err := os.OpenFile(fmt.Sprintf("/proc/%s/fd/2", parent[1]), os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer stderr.Close()
	fmt.Fprint(stderr, line)
}

// Program returns the path of a program on PATH. Without it the test is [Missing] it.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

// NumPy returns a Python that has NumPy. Without one the test is [Missing] it.
func NumPy(t testing.TB) string {
	t.Helper()
	for _, python := range []string{"/usr/bin/python3", "python3"} {
		if exec.Command(python, "-c", "import numpy").Run() == nil {
			return python
		}
	}
	Missing(t, "NumPy")
	return ""
}

// timeout is far longer than any command takes, so only a hang meets it.
const timeout = 3 * time.Minute

// Command returns a command with extra variables that ends with the test or at
// a time-out. It is asked to end first, so that a launcher can stop its ranks.
func Command(t testing.TB, env []string, argv ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// Output runs a command that must succeed, and returns all that it printed.
func Output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

// Run is [Output] of a plain [Command].
func Run(t testing.TB, argv ...string) string {
	t.Helper()
	return Output(t, Command(t, nil, argv...))
}

// Dir returns a directory that lasts for all tests of this binary. It lies
// beside the binary, where go test removes it.
func Dir(t testing.TB, name string) string {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	dir := filepath.Join(self+".files", name)
	require.NoError(t, os.MkdirAll(dir, 0o755))
	return dir
}
