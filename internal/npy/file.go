package npy

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/destination"
	"github.com/gocosma/gocosma/internal/quote"
)

// File is an open .npy file with a matrix. One goroutine at a time uses it.
type File struct {
	Header

	path        string
	file        *os.File
	raw, staged []complex128 // buffers, typed for their alignment
}

// Open reads a file's header, and checks that the file holds what it claims.
func Open(path string) (*File, error) {
	f := &File{path: path}
	if err := f.open(); err != nil {
		return nil, f.fail("read", err)
	}
	return f, nil
}

func (f *File) open() error {
	info, err := os.Stat(f.path) // before opening, which blocks on a pipe
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return destination.ErrIrregular
	}
	if f.file, err = os.Open(f.path); err != nil {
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
func (f *File) Name() string { return quote.Path(f.path) }

// fail names the file as the user did, and once.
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

// piece is a part of a block that fits the buffers. Its staged form has the
// file's orientation: each column is a run of adjacent bytes in the file.
type piece struct {
	block, staged dense.View
	op            dense.Op // turns either view into the other
	offset        int64    // of the first run
}

const (
	longestRun = 1 << 12
	pieceSize  = 1 << 16
)

// lineLength returns the elements of a row or column, whichever is contiguous.
func (h Header) lineLength() int {
	if h.Fortran {
		return h.Rows
	}
	return h.Cols
}

func (f *File) pieces(v dense.View, op dense.Op, row, col int, do func(piece) error) error {
	if f.staged == nil {
		size := min(pieceSize, f.Rows*f.Cols)
		f.raw, f.staged = make([]complex128, size), make([]complex128, size)
	}
	if !f.Fortran {
		op ^= dense.Trans
	}
	if !v.Kind.IsComplex() {
		op &^= dense.Conj
	}
	firstElement, firstLine := dense.Orient(op, row, col)
	length, lines := dense.Orient(op, v.Rows, v.Cols)
	for i := 0; i < length; i += longestRun {
		run := min(longestRun, length-i)
		for j := 0; j < lines; j += pieceSize / run {
			runs := min(pieceSize/run, lines-j)
			err := do(piece{
				block:  v.SubOp(op, i, j, run, runs),
				staged: dense.View{Ptr: unsafe.Pointer(&f.staged[0]), Rows: run, Cols: runs, Stride: run, Kind: v.Kind},
				op:     op,
				offset: f.offset + int64((firstLine+j)*f.lineLength()+firstElement+i)*int64(f.Type.size),
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *File) readPiece(p piece) error {
	buffer, converts := f.staged, f.Type != typeOf(p.block.Kind)
	if converts {
		buffer = f.raw
	}
	data, err := f.transfer(p, buffer, f.file.ReadAt)
	if err == nil && converts {
		err = f.Type.decode(p.staged, data)
	}
	if err != nil {
		return err
	}
	assign(p.block, p.op, p.staged)
	return nil
}

func (f *File) writePiece(p piece) error {
	assign(p.staged, p.op, p.block)
	_, err := f.transfer(p, f.staged, f.file.WriteAt)
	return err
}

// transfer reads or writes the runs of p, at once if they are whole lines, and
// returns the bytes of buffer that hold them.
func (f *File) transfer(p piece, buffer []complex128, at func([]byte, int64) (int, error)) ([]byte, error) {
	data := unsafe.Slice((*byte)(unsafe.Pointer(&buffer[0])), p.staged.Span()*f.Type.size)
	run, line := p.staged.Rows*f.Type.size, f.lineLength()*f.Type.size
	if run == line {
		run = len(data)
	}
	for i := range len(data) / run {
		if _, err := at(data[i*run:][:run], p.offset+int64(i*line)); err != nil {
			return nil, err
		}
	}
	return data, nil
}

// assign sets dst to op(src).
func assign(dst dense.View, op dense.Op, src dense.View) {
	c := dense.Copy{Dst: dst, Src: src, Op: op, Alpha: 1, Rows: []dense.Run{{Len: dst.Rows}}, Cols: []dense.Run{{Len: dst.Cols}}}
	c.Part(0, 1)
}
