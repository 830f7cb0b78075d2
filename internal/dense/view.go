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

// Gemm is the product C = Alpha·OpA(A)·OpB(B) + Beta·C. Neither op is plain
// Conj, real kinds are never conjugated, and no dimension is zero. With
// Beta = 0, C is not read.
type Gemm struct {
	Alpha, Beta complex128
	OpA, OpB    Op
	A, B, C     View
}

// Dims returns the sizes of the product: C is m×n, and k is summed over.
func (g *Gemm) Dims() (m, n, k int) {
	_, k = Orient(g.OpA, g.A.Rows, g.A.Cols)
	return g.C.Rows, g.C.Cols, k
}

// Sub returns the m×n×k part of the product that starts at (i, j, l). Only
// the part with l = 0 applies Beta; the later ones add to it.
func (g *Gemm) Sub(i, j, l, m, n, k int) Gemm {
	part := *g
	part.A = g.A.SubOp(g.OpA, i, l, m, k)
	part.B = g.B.SubOp(g.OpB, l, j, k, n)
	part.C = g.C.Sub(i, j, m, n)
	if l > 0 {
		part.Beta = 1
	}
	return part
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
		start := offset + j*v.Stride*size
		end := start + v.Rows*size
		// The last column of w that starts before this one ends.
		if last := min((end-1)/(w.Stride*size), w.Cols-1); end > 0 && (last*w.Stride+w.Rows)*size > start {
			return true
		}
	}
	return false
}
