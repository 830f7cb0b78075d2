package procfd_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gocosma/gocosma/internal/procfd"
)

// create opens a new file, and returns it with its Ref.
func create(t *testing.T) (*os.File, procfd.Ref) {
	f, err := os.Create(filepath.Join(t.TempDir(), "file"))
	require.NoError(t, err)
	t.Cleanup(func() { f.Close() })
	ref, err := procfd.Of(f)
	require.NoError(t, err)
	return f, ref
}

func TestARefOpensItsFile(t *testing.T) {
	f, ref := create(t)
	again, err := ref.Open(os.O_WRONLY)
	require.NoError(t, err)
	defer again.Close()
	_, err = again.WriteString("shared")
	require.NoError(t, err)
	text, err := os.ReadFile(f.Name())
	require.NoError(t, err)
	assert.Equal(t, "shared", string(text))
}

func TestARefOpensNoOtherFile(t *testing.T) {
	_, ref := create(t)
	other, _ := create(t)

	// To open a pipe that has no reader for writing would block.
	pipePath := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, unix.Mkfifo(pipePath, 0o600))
	pipe, err := os.OpenFile(pipePath, unix.O_PATH, 0)
	require.NoError(t, err)
	defer pipe.Close()

	for name, change := range map[string]func(*procfd.Ref){
		"another file":                     func(r *procfd.Ref) { r.FD = int(other.Fd()) },
		"a pipe":                           func(r *procfd.Ref) { r.FD = int(pipe.Fd()) },
		"the same inode of another device": func(r *procfd.Ref) { r.Identity.Device++ },
		"the same inode on another node":   func(r *procfd.Ref) { r.Identity.Boot = "another" },
	} {
		changed := ref
		change(&changed)
		_, err := changed.Open(os.O_WRONLY)
		assert.ErrorIs(t, err, procfd.ErrOtherFile, name)
	}
}
