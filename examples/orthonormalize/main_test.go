package main

import (
	"testing"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

// withNumPy returns the script that checks a command, which is appended to it.
func withNumPy(t *testing.T) []string {
	return []string{testenv.NumPy(t), "testdata/with_numpy.py", t.TempDir()}
}

func TestWithoutALauncher(t *testing.T) {
	argv := append(withNumPy(t), testenv.Build(t, "."))
	testenv.Output(t, testenv.Command(t, testenv.LocalMPI(), argv...))
}

func TestOnMPI(t *testing.T) {
	launched := testenv.MPICH(t).Command(t, 3, nil, testenv.Build(t, "."))
	script := testenv.Command(t, nil, append(withNumPy(t), launched.Args...)...)
	script.Env = launched.Env
	testenv.Output(t, script)
}
