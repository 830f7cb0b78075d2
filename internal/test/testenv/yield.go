package testenv

import (
	_ "embed" // for the library that makes MPICH yield
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

//go:embed testdata/yield.c
var yieldSource string

var yieldBuild sync.Once

// preloadYield returns the LD_PRELOAD that adds testdata/yield.c to that of env.
func preloadYield(t testing.TB, env []string) string {
	t.Helper()
	library := filepath.Join(Dir(t, "yield"), "yield.so")
	cc := Program(t, "cc")
	yieldBuild.Do(func() {
		cmd := Command(t, nil, cc, "-O1", "-shared", "-fPIC", "-o", library, "-xc", "-", "-ldl")
		cmd.Stdin = strings.NewReader(yieldSource)
		Output(t, cmd)
	})
	require.FileExists(t, library)

	preload := "LD_PRELOAD=" + os.Getenv("LD_PRELOAD")
	for _, entry := range env {
		if strings.HasPrefix(entry, "LD_PRELOAD=") {
			preload = entry
		}
	}
	return preload + " " + library
}
