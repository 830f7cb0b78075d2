//go:build !linux

package mem

import (
	"errors"
	"os"
)

var errNotLinux = errors.New("processes share memory on Linux only")

// Share fails: see the Linux version.
func Share(int) (*os.File, Handle, error) { return nil, Handle{}, errNotLinux }

// Attach fails: see the Linux version.
func Attach(Handle, []Span) (Region, error) { return Region{}, errNotLinux }

func preferHugePages([]byte) {}
