//go:build !linux

package npy

import (
	"errors"
	"os"

	"github.com/gocosma/gocosma/internal/procfd"
)

// Only Linux has files without a name.

func createUnnamed(string) (*os.File, *procfd.Ref) { return nil, nil }
func openUnnamed(*procfd.Ref) *os.File             { return nil }
func linkUnnamed(*os.File, string) error           { return errors.ErrUnsupported }
