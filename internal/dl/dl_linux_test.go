//go:build cgo

package dl_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/dl"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

func TestOnlyAGlobalLibraryJoinsTheProcessScope(t *testing.T) {
	path := filepath.Join(t.TempDir(), "libanswer.so")
	testenv.Run(t, "cc", "-shared", "-fPIC", "-o", path, "testdata/answer.c")
	assert.False(t, dl.IsLoaded(path))

	lib, err := dl.Open(path, false)
	require.NoError(t, err)
	assert.Equal(t, path, lib.Path())
	assert.True(t, dl.IsLoaded(path))
	assert.Contains(t, dl.Loaded(), path)
	assert.EqualValues(t, 42, *(*int32)(lib.Sym("answer")))
	assert.Equal(t, path, dl.PathOf(lib.Sym("answer")))
	assert.Nil(t, lib.Sym("question"))
	assert.Nil(t, dl.Process().Sym("answer"))

	_, err = dl.Open(path, true)
	require.NoError(t, err)
	assert.Equal(t, lib.Sym("answer"), dl.Process().Sym("answer"))
}

func TestExitHandlersRunOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "libexits.so")
	testenv.Run(t, "cc", "-shared", "-fPIC", "-o", path, "testdata/exits.c")
	lib, err := dl.Open(path, false)
	require.NoError(t, err)
	exits := lib.Sym("exits")
	for _, want := range []int32{0, 1, 1} {
		assert.Equal(t, want, *(*int32)(exits))
		dl.RunExitHandlers(exits)
	}
}

func TestAMissingLibraryIsNamed(t *testing.T) {
	_, err := dl.Open("libnowhere.so", false)
	assert.ErrorContains(t, err, "libnowhere.so")
	assert.Empty(t, dl.PathOf(nil))
}
