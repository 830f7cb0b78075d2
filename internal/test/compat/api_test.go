package compat

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

// The API of package comm/mpi is stored as api/comm/mpi.api. Such a file is
// written and read by apidiff alone, so a newer compiler does not outdate it.
const apiSuffix = ".api"

// apidiff returns the path of that program, at the version that .ci/tools pins.
func apidiff(t *testing.T) string {
	tools := filepath.Join(testenv.Root(t), ".ci/tools")
	return strings.TrimSpace(stdout(t, tools, nil, testenv.Program(t, "go"), "tool", "-n", "apidiff"))
}

// publicPackages returns the directories of those that users can import, relative to the root.
func publicPackages(t *testing.T) []string {
	const libraries = `{{if and .GoFiles (ne .Name "main")}}{{.Dir}}{{end}}`
	root := testenv.Root(t)
	var public []string
	for dir := range strings.Lines(stdout(t, root, nil, "go", "list", "-f", libraries, "./...")) {
		relative, err := filepath.Rel(root, strings.TrimSpace(dir))
		require.NoError(t, err)
		if !slices.Contains(strings.Split(relative, "/"), "internal") {
			public = append(public, relative)
		}
	}
	return public
}

func recordAPI(t *testing.T, r release) {
	env := []string{testenv.GoFlags(t, "-trimpath")} // the files name the sources
	for _, pkg := range publicPackages(t) {
		file := r.path("api", pkg+apiSuffix)
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
		stdout(t, testenv.Root(t), env, apidiff(t), "-w", file, "./"+pkg)
	}
}

// apiBreaks returns apidiff's complaints about the module in a directory, by package.
func apiBreaks(t *testing.T, r release, module string) map[string]string {
	program := apidiff(t)
	breaks := map[string]string{}
	err := fs.WalkDir(os.DirFS(r.path("api")), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		pkg := strings.TrimSuffix(file, apiSuffix)
		cmd := testenv.Command(t, nil, program, "-incompatible", r.path("api", file), "./"+pkg)
		cmd.Dir = module
		// A change leaves the exit status 0. A package that does not load does not.
		complaint, failure := cmd.CombinedOutput()
		if failure != nil {
			breaks[pkg] = failure.Error() + ": " + string(complaint)
		} else if len(complaint) > 0 {
			breaks[pkg] = string(complaint)
		}
		return nil
	})
	require.NoError(t, err)
	return breaks
}

func checkAPI(t *testing.T, r release) {
	assert.Empty(t, apiBreaks(t, r, testenv.Root(t)))
}

// firstRelease is the one that the tests of the guards break.
func firstRelease(t *testing.T) release {
	dir, err := filepath.Abs("testdata/cec17ad")
	require.NoError(t, err)
	return release(dir)
}

func TestABrokenAPIIsNoticed(t *testing.T) {
	if testing.Short() {
		t.Skip("builds apidiff")
	}
	module := t.TempDir()
	write(t, filepath.Join(module, "go.mod"), "module github.com/gocosma/gocosma\n")
	write(t, filepath.Join(module, "strategy/strategy.go"), `package strategy

var ErrMemory error

type Split struct {
	M, Added int
	N        int64
}
`)
	breaks := apiBreaks(t, firstRelease(t), module)
	assert.Contains(t, breaks["strategy"], "New: removed")
	assert.Contains(t, breaks["strategy"], "Split.K: removed")
	assert.Contains(t, breaks["strategy"], "Split.N: changed from int to int64")
	assert.NotRegexp(t, `ErrMemory|Split\.M|Added`, breaks["strategy"], "these are compatible")
	assert.Contains(t, breaks["comm/mpi"], "not found")
}
