package compat

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

var newRelease = flag.String("record", "", "store the working tree as the release of this `name`, then test it")

// A release is the absolute path of its directory under testdata.
type release string

func (r release) path(elements ...string) string {
	return filepath.Join(string(r), filepath.Join(elements...))
}

// glob returns the release's files that match a pattern. There must be some.
func (r release) glob(t *testing.T, pattern string) []string {
	paths, err := filepath.Glob(r.path(pattern))
	require.NoError(t, err)
	require.NotEmpty(t, paths, pattern)
	return paths
}

// promises are the parts of a release that later ones must keep.
var promises = []struct {
	name   string
	record func(*testing.T, release) // stores the part from the working tree
	check  func(*testing.T, release) // holds the working tree to the stored part
}{
	{name: "API", record: recordAPI, check: checkAPI},
	{name: "examples", record: recordExamples, check: checkExamples},
	{name: "C", record: recordCPrograms, check: checkCPrograms},
	{name: "bench", record: recordBenchFiles, check: checkBenchFiles},
	{name: "names", record: recordNames, check: checkNames},
}

func TestReleases(t *testing.T) {
	if testing.Short() {
		t.Skip("builds apidiff and the programs of each release")
	}
	testenv.WatchSources(t)
	testdata, err := filepath.Abs("testdata")
	require.NoError(t, err)
	if *newRelease != "" {
		record(t, release(filepath.Join(testdata, *newRelease)))
	}

	entries, err := os.ReadDir(testdata)
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		r := release(filepath.Join(testdata, entry.Name()))
		for _, promise := range promises {
			t.Run(entry.Name()+"/"+promise.name, func(t *testing.T) { promise.check(t, r) })
		}
	}
}

func record(t *testing.T, r release) {
	require.NoDirExists(t, r.path(), "a release is recorded once")
	for _, promise := range promises {
		promise.record(t, r)
	}
}

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func write(t *testing.T, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
}

// stdout runs a command that must succeed in a directory, and returns its standard output.
func stdout(t *testing.T, dir string, env []string, argv ...string) string {
	t.Helper()
	cmd := testenv.Command(t, env, argv...)
	cmd.Dir = dir
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	require.NoError(t, err, "%s", out)
	return string(out)
}

// command builds one of the module's commands, and returns its path.
func command(t *testing.T, name string) string {
	return testenv.Build(t, filepath.Join(testenv.Root(t), name))
}
