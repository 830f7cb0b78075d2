package npy

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/gocosma/gocosma/internal/procfd"
)

// createUnnamed returns a file without a name, and the way to it for the other
// processes of its node. It returns nils if dir's file system has no such files,
// or if /proc does not show this process.
func createUnnamed(dir string) (*os.File, *procfd.Ref) {
	f, err := os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, 0o666)
	if err != nil {
		return nil, nil
	}
	ref, err := procfd.Of(f)
	if err != nil {
		_ = f.Close() // it is empty
		return nil, nil
	}
	return f, &ref
}

// openUnnamed returns nil if this process cannot reach the file.
func openUnnamed(ref *procfd.Ref) *os.File {
	f, _ := ref.Open(os.O_WRONLY)
	return f
}

// linkUnnamed gives the file a name that does not exist yet.
func linkUnnamed(f *os.File, name string) error { return procfd.Link(f, name) }
