package npy

import (
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
)

// A line is a row of a file in C order, or a column of one in Fortran order: what
// the file keeps together. A run is the part of a line that is moved at once. In a
// 100×50 file in C order, rows 10 to 12 of columns 20 to 24 are three runs of five
// elements, which start 50 elements apart.
const (
	longestRun = 1 << 12 // elements
	pieceSize  = 1 << 16 // elements
)

// piece is a part of a block that fits the buffers.
type piece struct {
	block  dense.View // in the caller's memory
	staged dense.View // in File.staged, with a run in each column
	op     dense.Op   // turns either view into the other
	offset int64      // of the first run in the file
}

// lineLength returns the elements of a line.
func (h Header) lineLength() int {
	if h.Fortran {
		return h.Rows
	}
	return h.Cols
}

// pieces calls do for each piece of v, the block of op(matrix) that starts at (row, col).
func (f *File) pieces(v dense.View, op dense.Op, row, col int, do func(piece) error) error {
	if f.staged == nil {
		size := min(pieceSize, f.Rows*f.Cols)
		f.raw = make([]complex128, size)
		f.staged = make([]complex128, size)
	}
	// From here on, op applies to the array whose columns are the file's lines.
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
		mostRuns := pieceSize / run
		for j := 0; j < lines; j += mostRuns {
			if err := f.cancelled(); err != nil {
				return err
			}
			runs := min(mostRuns, lines-j)
			elementsBefore := (firstLine+j)*f.lineLength() + firstElement + i
			err := do(piece{
				block:  v.SubOp(op, i, j, run, runs),
				staged: dense.View{Ptr: unsafe.Pointer(&f.staged[0]), Rows: run, Cols: runs, Stride: run, Kind: v.Kind},
				op:     op,
				offset: f.offset + int64(elementsBefore)*int64(f.Type.size),
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *File) readPiece(p piece) error {
	converts := f.Type != typeOf(p.block.Kind)
	buffer := f.staged
	if converts {
		buffer = f.raw
	}
	data, err := f.transfer(p, buffer, f.file.ReadAt)
	if err != nil {
		return err
	}
	if converts {
		if err := f.Type.decode(p.staged, data); err != nil {
			return err
		}
	}
	assign(p.block, p.op, p.staged)
	return nil
}

func (f *File) writePiece(p piece) error {
	assign(p.staged, p.op, p.block)
	_, err := f.transfer(p, f.staged, f.file.WriteAt)
	return err
}

// transfer reads or writes the runs of p, and returns the bytes of buffer that hold them.
func (f *File) transfer(p piece, buffer []complex128, readOrWrite func([]byte, int64) (int, error)) ([]byte, error) {
	data := unsafe.Slice((*byte)(unsafe.Pointer(&buffer[0])), p.staged.Span()*f.Type.size)
	runBytes := p.staged.Rows * f.Type.size
	lineBytes := f.lineLength() * f.Type.size
	if runBytes == lineBytes { // whole lines are adjacent, and so make one run
		runBytes = len(data)
	}
	for i := range len(data) / runBytes {
		run := data[i*runBytes:][:runBytes]
		if _, err := readOrWrite(run, p.offset+int64(i*lineBytes)); err != nil {
			return nil, err
		}
	}
	return data, nil
}

// assign sets dst to op(src).
func assign(dst dense.View, op dense.Op, src dense.View) {
	c := dense.Copy{
		Dst:   dst,
		Src:   src,
		Op:    op,
		Alpha: 1,
		Rows:  []dense.Run{{Len: dst.Rows}},
		Cols:  []dense.Run{{Len: dst.Cols}},
	}
	c.Part(0, 1)
}
