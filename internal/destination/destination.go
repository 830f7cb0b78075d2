// Package destination finds the file that a program should replace when it is
// told to write to a path. To rename a finished file onto the path itself would
// replace a symbolic link, where the user meant the file behind it.
package destination

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/gocosma/gocosma/internal/quote"
)

// ErrIrregular means that a path names something other than a regular file.
var ErrIrregular = errors.New("it is a directory, pipe or device, not a regular file")

// Resolve returns the file that open(2) would write or create for a path, as an
// absolute path with no links. If the file exists, it must be a regular one that
// the user may write. The errors leave it to the caller to name the path.
func Resolve(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return toBeCreated(path)
	case err != nil:
		return "", errors.Unwrap(err)
	case !info.Mode().IsRegular():
		return "", ErrIrregular
	}
	err = unix.Access(path, unix.W_OK)
	if err != nil {
		return "", err
	}
	return physical(path)
}

// maxLinks is the longest chain of links that Linux follows.
const maxLinks = 40

// toBeCreated follows a path through any dangling links to the name at their end.
func toBeCreated(path string) (string, error) {
	for followed := range maxLinks + 1 {
		dir, name := filepath.Split(path)
		if name == "" {
			return "", unix.ENOENT
		}
		dir, err := physical(dir + ".")
		if err != nil && followed > 0 {
			return "", fmt.Errorf("it is a link to %s, whose directory does not exist", quote.Path(path))
		}
		if err != nil {
			return "", errors.New("its directory does not exist")
		}
		path = filepath.Join(dir, name)
		target, err := os.Readlink(path)
		if errors.Is(err, fs.ErrNotExist) {
			return path, nil
		}
		if err != nil {
			return "", errors.Unwrap(err)
		}
		path = from(dir, target)
	}
	return "", unix.ELOOP
}

// physical returns the absolute path, with no links, of something that exists.
func physical(path string) (string, error) {
	if filepath.IsAbs(path) {
		return filepath.EvalSymlinks(path)
	}
	here, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(from(here, path))
}

// from returns what a path means in a directory. Unlike filepath.Join and
// filepath.Abs it keeps "..", since link/.. is not the directory of the link.
func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}
