package testenv

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Root returns the directory of our module, which holds that of the test.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	require.NoError(t, err)
	for {
		_, err = os.Stat(filepath.Join(dir, "go.mod"))
		if err == nil {
			return dir
		}
		require.NotEqual(t, dir, filepath.Dir(dir), "the test runs outside the module")
		dir = filepath.Dir(dir)
	}
}

// WatchSources makes go test repeat the test when any source changes. Its cache
// knows the directories that a test reads, but not those that a child builds.
func WatchSources(t testing.TB) {
	t.Helper()
	root := Root(t)
	ignored := map[string]bool{filepath.Join(root, ".git"): true, filepath.Join(root, "build"): true}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && ignored[path] {
			return fs.SkipDir
		}
		return err
	})
	require.NoError(t, err)
}

// GoFlags returns the variable that adds some flags to those that the go command
// has already. Builds share compiled packages only if they keep those.
func GoFlags(t testing.TB, flags ...string) string {
	t.Helper()
	inherited := strings.TrimSpace(Run(t, Program(t, "go"), "env", "GOFLAGS"))
	return "GOFLAGS=" + inherited + " " + strings.Join(flags, " ")
}

var (
	building sync.Mutex
	built    = map[string]string{}
)

// Build compiles a command, once per test binary, and returns its path. The
// package is an import path, or a directory that is absolute or relative to the test's.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	building.Lock()
	defer building.Unlock()
	if built[pkg] == "" {
		WatchSources(t)
		abs, err := filepath.Abs(pkg)
		require.NoError(t, err)
		binary := filepath.Join(Dir(t, strconv.Itoa(len(built))), path.Base(abs))
		Run(t, Program(t, "go"), "build", "-o", binary, pkg)
		built[pkg] = binary
	}
	return built[pkg]
}

var installation sync.Once

// Install runs "make install", once per test binary, and returns its prefix.
func Install(t testing.TB) string {
	t.Helper()
	prefix := Dir(t, "prefix")
	makeProgram := Program(t, "make")
	Program(t, "cc")
	installation.Do(func() {
		WatchSources(t)
		Run(t, makeProgram, "-C", Root(t), "install", "PREFIX="+prefix, "BUILD="+Dir(t, "build"))
	})
	require.FileExists(t, filepath.Join(prefix, "lib/pkgconfig/cosma_pxgemm.pc"), "make install has failed")
	return prefix
}

// PkgConfig returns the compiler's and linker's flags for a library of [Install].
func PkgConfig(t testing.TB, name string) []string {
	t.Helper()
	env := []string{"PKG_CONFIG_PATH=" + filepath.Join(Install(t), "lib/pkgconfig")}
	return strings.Fields(Output(t, Command(t, env, Program(t, "pkg-config"), "--cflags", "--libs", name)))
}
