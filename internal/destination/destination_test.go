package destination_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/destination"
)

// enterTree makes a directory of links, and returns it as the working directory.
func enterTree(t *testing.T) string {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Chdir(root)
	require.NoError(t, os.MkdirAll("scratch/run", 0o700))
	require.NoError(t, os.WriteFile("scratch/old", nil, 0o600))
	for link, target := range map[string]string{
		"run":              "scratch/run",
		"existing":         "scratch/old",
		"dangling":         "new",
		"absolute":         root + "/scratch/new",
		"bytes":            "caf\xe9",
		"chain":            "run/next",
		"scratch/run/next": "../last",
		"scratch/last":     "new",
		"up":               "run/../new",
		"loop":             "loop",
		"lost":             "absent/new",
		"slash":            "absent/",
		"toLost":           "lost",
	} {
		require.NoError(t, os.Symlink(target, link))
	}
	return root
}

// requireAsTheKernel compares Resolve with where a plain write goes.
func requireAsTheKernel(t *testing.T, path, want string) {
	got, err := destination.Resolve(path)
	require.NoError(t, err)
	require.Equal(t, want, got)
	require.NoError(t, os.WriteFile(path, []byte("written"), 0o600))
	text, err := os.ReadFile(got)
	require.NoError(t, err)
	require.Equal(t, "written", string(text))
}

func TestLinksAreFollowed(t *testing.T) {
	for path, want := range map[string]string{
		"new":        "new",
		"existing":   "scratch/old",
		"dangling":   "new",
		"absolute":   "scratch/new",
		"bytes":      "caf\xe9",
		"chain":      "scratch/new",
		"up":         "scratch/new",
		"run/../new": "scratch/new",
	} {
		t.Run(path, func(t *testing.T) {
			requireAsTheKernel(t, path, filepath.Join(enterTree(t), want))
		})
	}
}

// A shell that changes directory through a link keeps the link in $PWD.
func TestTheParentOfALinkedWorkingDirectory(t *testing.T) {
	root := enterTree(t)
	t.Chdir(root + "/run")
	requireAsTheKernel(t, "../new", root+"/scratch/new")
	requireAsTheKernel(t, "../old", root+"/scratch/old")
}

func TestWhatCannotBeWritten(t *testing.T) {
	root := enterTree(t)
	for path, want := range map[string]string{
		"loop":          "too many levels of symbolic links",
		"lost":          "it is a link to " + root + "/absent/new, whose directory does not exist",
		"toLost":        "it is a link to " + root + "/absent/new, whose directory does not exist",
		"slash":         "no such file or directory",
		"absent/":       "no such file or directory",
		"absent/new":    "its directory does not exist",
		"absent/../new": "its directory does not exist",
		"existing/new":  "not a directory",
		"run":           destination.ErrIrregular.Error(),
	} {
		_, err := destination.Resolve(path)
		assert.EqualError(t, err, want, path)
	}
}
