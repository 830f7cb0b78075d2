//go:build !linux

package npy

import (
	"errors"
	"os"
)

// unnamed is a file without a name, which only Linux has.
type unnamed struct{}

func createUnnamed(string) (*os.File, *unnamed) { return nil, nil }
func (*unnamed) open() *os.File                 { return nil }
func (*unnamed) link(string) error              { return errors.ErrUnsupported }
