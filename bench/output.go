package main

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/gocosma/gocosma/internal/destination"
	"github.com/gocosma/gocosma/internal/quote"
)

// output is a file that a flag asks for. The zero output asks for none.
type output struct {
	path   string // as it was given
	target string // the file to replace, at the end of any links
}

// prepareAll prepares some outputs, no two of which may replace one file.
func prepareAll(outputs ...*output) error {
	taken := map[string]bool{}
	for _, f := range outputs {
		if f.path == "" {
			continue
		}
		err := f.prepare()
		if err != nil {
			return err
		}
		file, err := filepath.Abs(f.target)
		if err != nil {
			return f.fail(err)
		}
		if taken[file] {
			return f.fail(errors.New("another flag names the same file"))
		}
		taken[file] = true
	}
	return nil
}

// prepare finds the target, and tries to make a file beside it. So a path that
// cannot be written is refused before the sweep, and not after it.
func (f *output) prepare() (err error) {
	if strings.HasPrefix(f.path, "--") {
		return f.fail(errors.New("it looks like a flag: give the name of a file, or start it with ./"))
	}
	f.target, err = destination.Resolve(f.path)
	if err != nil {
		return f.fail(err)
	}
	probe, err := renameio.NewPendingFile(f.target, f.besideTarget())
	if err != nil {
		return f.fail(err)
	}
	return probe.Cleanup()
}

// save replaces the file whole or not at all.
func (f *output) save(encode func() ([]byte, error)) error {
	if f.path == "" {
		return nil
	}
	data, err := encode()
	if err != nil {
		return f.fail(err)
	}
	err = renameio.WriteFile(f.target, data, 0o666, f.besideTarget())
	if err != nil {
		return f.fail(err)
	}
	return nil
}

func (f *output) besideTarget() renameio.Option {
	return renameio.WithTempDir(filepath.Dir(f.target))
}

// fail names the file as the user did, and not by its temporary name.
func (f *output) fail(err error) error {
	var inner *fs.PathError
	if errors.As(err, &inner) {
		err = inner.Err
	}
	return fmt.Errorf("cannot write %s: %w", quote.Path(f.path), err)
}
