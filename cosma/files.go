package cosma

import (
	"errors"
	"fmt"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/internal/npy"
	"github.com/gocosma/gocosma/internal/quote"
	"github.com/gocosma/gocosma/layout"
)

// FileInfo describes the matrix in a .npy file.
type FileInfo struct {
	Rows, Cols int
	IsComplex  bool
}

// Stat describes the matrix in a .npy file, which all ranks must see. It is collective.
func Stat(ctx *Context, path string) (FileInfo, error) {
	if err := ctx.enter(); err != nil {
		return FileInfo{}, err
	}
	defer ctx.leave()
	file, err := npy.OpenOnAll(ctx.conn, path)
	if err != nil {
		return FileInfo{}, err
	}
	defer file.Close()
	return FileInfo{Rows: file.Rows, Cols: file.Cols, IsComplex: file.Type.IsComplex()}, nil
}

// LoadMatrix returns the matrix in a .npy file, as [Matrix.Load] reads it. It lies on
// the host, cut into even slabs along its longer side. It is collective.
func LoadMatrix[T layout.Scalar](ctx *Context, path string) (*Matrix[T], error) {
	info, err := Stat(ctx, path)
	if err != nil {
		return nil, err
	}
	slabs := layout.EvenRowSlabs(info.Rows, info.Cols, ctx.size)
	if info.Cols > info.Rows {
		slabs = layout.EvenColSlabs(info.Rows, info.Cols, ctx.size)
	}
	m, err := NewMatrix[T](ctx, slabs)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", quote.Path(path), err)
	}
	if err := m.Load(path); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

// Load sets the view to the matrix of its size in a NumPy .npy file. Each rank reads only
// its own elements. It is collective.
//
// The file may have any of NumPy's numeric types up to complex128, in either order and
// byte order. It is an error if it is complex and T is not, which leaves the view as it
// was, or if a number is too large for T, which leaves it undefined.
func (m *Matrix[T]) Load(path string) error {
	return m.update(operation{name: "Load"}, func() error {
		file, err := npy.OpenOnAll(m.ctx.conn, path)
		if err != nil {
			return err
		}
		defer file.Close()
		rows, cols := m.Dims()
		if err := file.Fits(dense.KindOf[T](), rows, cols); err != nil {
			return err
		}
		op := m.view.AsStored().Op
		return m.view.Visit(matrix.Write, func(at matrix.Position, block dense.View) error {
			return file.Read(block, op, at.Row, at.Col)
		})
	})
}

// Save writes the view to a NumPy .npy file, in type T and C order, on a file system that
// all ranks share. Each rank writes only its own elements. It is collective.
//
// The file appears whole or not at all, and an old one stays until then. An error or a
// cancellation leaves nothing else behind. Nor does the death of a job on one node, on most
// local file systems; elsewhere it may leave a .gocosma-*.tmp beside the file. After an
// [ErrBroken] at the last moment, the new file may be in its place all the same.
func (m *Matrix[T]) Save(path string) error {
	o := operation{name: "Save", arguments: []string{"path=" + quote.Path(path)}}
	return m.inspect(o, func() error {
		rows, cols := m.Dims()
		out, err := npy.Create(m.ctx.conn, path, dense.KindOf[T](), rows, cols)
		if err != nil {
			return err
		}
		op := m.view.AsStored().Op
		failure := m.view.Visit(matrix.Read, func(at matrix.Position, block dense.View) error {
			return out.Write(block, op, at.Row, at.Col)
		})
		return out.Commit(failure)
	})
}
