package dense

import "unsafe"

// View is a column-major array: element (i, j) is the (i + j·Stride)-th from Ptr.
type View struct {
	Ptr                unsafe.Pointer
	Rows, Cols, Stride int
	Kind               Kind
	OnDevice           bool
}

// ViewOf returns a view of data, which must be long enough.
func ViewOf[T Scalar](data []T, rows, cols, stride int) View {
	return View{Ptr: unsafe.Pointer(unsafe.SliceData(data)), Rows: rows, Cols: cols, Stride: stride, Kind: KindOf[T]()}
}

// Slice returns the elements of a host view from its first to its last, with
// the gaps between columns.
func Slice[T Scalar](v View) []T { return unsafe.Slice((*T)(v.Ptr), v.Span()) }

// Empty reports whether v has no elements.
func (v View) Empty() bool { return v.Rows == 0 || v.Cols == 0 }

// Span returns the distance in elements from v's first element to past its last.
func (v View) Span() int {
	if v.Empty() {
		return 0
	}
	return (v.Cols-1)*v.Stride + v.Rows
}

// Bytes returns the size of v's elements, without the gaps.
func (v View) Bytes() int { return v.Rows * v.Cols * v.Kind.Size() }

// Sub returns the rows×cols view that starts at element (i, j).
func (v View) Sub(i, j, rows, cols int) View {
	v.Rows, v.Cols = rows, cols
	if !v.Empty() {
		v.Ptr = unsafe.Add(v.Ptr, (i+j*v.Stride)*v.Kind.Size())
	}
	return v
}

// SubOp returns the part of v that holds the rows×cols block of op(v) at (i, j).
func (v View) SubOp(op Op, i, j, rows, cols int) View {
	if op.Transposes() {
		return v.Sub(j, i, cols, rows)
	}
	return v.Sub(i, j, rows, cols)
}

// Overlaps reports whether two views of one kind have memory in common.
func (v View) Overlaps(w View) bool {
	return v.OverlapsAt(int(uintptr(v.Ptr)-uintptr(w.Ptr)), w)
}

// OverlapsAt reports whether v would overlap w if it started offset bytes after
// it. It looks at neither pointer.
func (v View) OverlapsAt(offset int, w View) bool {
	size := v.Kind.Size()
	if v.Empty() || w.Empty() || offset >= w.Span()*size || -offset >= v.Span()*size {
		return false
	}
	for j := range v.Cols {
		// Column j of v, in bytes from the start of w.
		start := offset + j*v.Stride*size
		end := start + v.Rows*size
		// The last column of w that starts before this one ends.
		last := min((end-1)/(w.Stride*size), w.Cols-1)
		endOfLast := (last*w.Stride + w.Rows) * size
		if end > 0 && endOfLast > start {
			return true
		}
	}
	return false
}

// Clear sets the elements of a host view to zero.
func (v View) Clear() {
	for j := range v.Cols {
		column := v.Sub(0, j, v.Rows, 1)
		clear(unsafe.Slice((*byte)(column.Ptr), column.Bytes()))
	}
}

// Conjugate negates the imaginary parts of a host view.
func (v View) Conjugate() {
	for j := range v.Cols {
		column := v.Sub(0, j, v.Rows, 1)
		switch v.Kind {
		case Complex64:
			conjugate(Slice[complex64](column))
		case Complex128:
			conjugate(Slice[complex128](column))
		}
	}
}
