package matrix

import (
	"math"
	"math/cmplx"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
)

// Access says what a function on the host does with elements.
type Access uint8

// The accesses.
const (
	Read Access = 1 << iota
	Write
)

// copies returns those that an access needs: all are written, and one is enough to read.
func (a Access) copies() Copies {
	if a == Read {
		return FirstCopy
	}
	return AllCopies
}

// Visit calls f for each of this rank's rectangles of a view, as stored, until it fails.
// They are in host memory: a matrix on a GPU passes through it, a few MiB at a time.
func (v View) Visit(access Access, f func(Position, dense.View) error) error {
	elements := math.MaxInt
	if v.Operand.OnDevice {
		elements = 1 << 20
	}
	host := stage{registry: v.Storage.registry, access: access}
	for t := range v.tiles(access.copies(), elements) {
		err := host.with(t.array, func(onHost dense.View) error {
			t.array = onHost
			for at, rectangle := range t.rectangles() {
				if err := f(at, rectangle); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// A stage is host memory for arrays that may be on a GPU.
type stage struct {
	registry *Registry
	access   Access
	buffer   []complex128 // of that type only for its alignment
}

// with calls f with the array itself, or with its stand-in on the host.
func (s *stage) with(array dense.View, f func(dense.View) error) error {
	if !array.OnDevice {
		return f(array)
	}
	need := dense.Ceil(array.Bytes(), dense.Complex128.Size())
	if len(s.buffer) < need {
		s.buffer = make([]complex128, need)
	}
	onHost := dense.View{Ptr: unsafe.Pointer(&s.buffer[0]), Rows: array.Rows, Cols: array.Cols, Stride: array.Rows, Kind: array.Kind}
	if s.access&Read != 0 {
		if err := s.registry.backends.CopyOnGPU(onHost, array, 1); err != nil {
			return err
		}
	}
	err := f(onHost)
	if err != nil || s.access&Write == 0 {
		return err
	}
	return s.registry.backends.CopyOnGPU(array, onHost, 1)
}

// Apply sets each of this rank's elements x of a view, at (i, j), to f(i, j, x). Without
// the access to read, x is undefined.
func Apply[T dense.Scalar](v View, access Access, f func(i, j int, x T) T) error {
	op := v.AsStored().Op
	return v.Visit(access, func(at Position, rectangle dense.View) error {
		for col := range rectangle.Cols {
			column := dense.Slice[T](rectangle.Sub(0, col, rectangle.Rows, 1))
			for row, x := range column {
				i, j := dense.Orient(op, at.Row+row, at.Col+col)
				column[row] = conjugateBy(op, f(i, j, conjugateBy(op, x)))
			}
		}
		return nil
	})
}

// conjugateBy turns an element of a view into what is stored, or back.
func conjugateBy[T dense.Scalar](op dense.Op, x T) T {
	if op.Conjugates() {
		return conjugate(x)
	}
	return x
}

func conjugate[T dense.Scalar](x T) T { return dense.Narrow[T](cmplx.Conj(dense.Widen(x))) }
