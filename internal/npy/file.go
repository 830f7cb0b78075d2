package npy

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/destination"
	"github.com/gocosma/gocosma/internal/quote"
	"github.com/gocosma/gocosma/internal/wire"
)

// File is an open .npy file with a matrix. One goroutine at a time uses it.
type File struct {
	Header
	Path string

	file      *os.File
	cancelled func() error // ends reading and writing, once it gives an error

	// The buffers for a piece. They are complex128 only for its size and alignment.
	raw    []complex128 // in the file's type, if that needs converting
	staged []complex128 // in the caller's type
}

// Open reads a file's header, and checks that the file holds what it claims.
func Open(path string) (*File, error) {
	f := &File{Path: path, cancelled: func() error { return nil }}
	if err := f.open(); err != nil {
		return nil, f.fail("read", err)
	}
	return f, nil
}

// OpenOnAll is [Open] on all ranks, which must find the same matrix. It is collective.
func OpenOnAll(conn *wire.Conn, path string) (*File, error) {
	var facts []string
	f, failure := Open(path)
	if failure == nil {
		f.cancelled = conn.Cancelled
		facts = append(facts, f.Fact())
	}
	err := conn.AgreeOn("opening a file", failure, facts...)
	if err == nil {
		return f, nil
	}
	if failure == nil {
		_ = f.Close() // it was only read
	}
	return nil, err
}

// Fact says, as name=value, what ranks that read different copies of a file might differ in.
func (f *File) Fact() string { return fmt.Sprintf("%s=%d×%d of %v", f.Name(), f.Rows, f.Cols, f.Type) }

// Fits returns an error unless the file can be read into a matrix of a kind and size.
func (f *File) Fits(kind dense.Kind, rows, cols int) error {
	switch {
	case f.Rows != rows || f.Cols != cols:
		return fmt.Errorf("sizes do not match: %s is %d×%d, but the matrix is %d×%d", f.Name(), f.Rows, f.Cols, rows, cols)
	case f.Type.IsComplex() && !kind.IsComplex():
		return fmt.Errorf("%s holds %v, whose imaginary parts a real matrix would drop", f.Name(), f.Type)
	}
	return nil
}

func (f *File) open() error {
	info, err := os.Stat(f.Path) // before opening, which blocks on a pipe
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return destination.ErrIrregular
	}
	f.file, err = os.Open(f.Path)
	if err != nil {
		return err
	}
	start, err := io.ReadAll(io.LimitReader(f.file, min(maxHeader, info.Size())))
	if err == nil {
		f.Header, err = parseHeader(start, info.Size())
	}
	if err != nil {
		_ = f.Close() // it was only read
	}
	return err
}

// Name returns the path as a message shows it.
func (f *File) Name() string { return quote.Path(f.Path) }

// fail returns an error that names the file as the user did. It drops the paths
// that package os has put in err, which may be those of a draft.
func (f *File) fail(verb string, err error) error {
	var onePath *fs.PathError
	var twoPaths *os.LinkError
	switch {
	case errors.As(err, &onePath):
		err = onePath.Err
	case errors.As(err, &twoPaths):
		err = twoPaths.Err
	}
	return fmt.Errorf("cannot %s %s: %w", verb, f.Name(), err)
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

// Read sets v to the block of op(matrix) that starts at (row, col), converting
// to v's kind.
func (f *File) Read(v dense.View, op dense.Op, row, col int) error {
	err := f.pieces(v, op, row, col, f.readPiece)
	if errors.Is(err, io.EOF) {
		err = errors.New("it was truncated while it was being read")
	}
	if err != nil {
		return f.fail("read", err)
	}
	return nil
}
