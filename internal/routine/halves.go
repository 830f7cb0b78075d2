package routine

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/matrix"
)

// halves cuts the indices of a triangle in two, so that in the end all its leaves
// are about as large. They are named so that the block in the tail's rows and the
// head's columns lies inside the triangle. So one recursion serves both:
//
//	Lower   head tail        Upper   tail head
//	head     ◣               tail     ◥    ■
//	tail     ■    ◣          head          ◥
func halves(all dist.Span, triangle dense.Triangle, leaf int) (head, tail dist.Span) {
	leaves := dense.Ceil(all.Len, leaf)
	first := dist.Span{Start: all.Start, Len: dist.EvenSplit(all.Len, leaves, leaves/2)}
	second := all.Skip(first.Len)
	if triangle == dense.Upper {
		return second, first
	}
	return first, second
}

func blockOf(v matrix.View, rows, cols dist.Span) matrix.View {
	return v.Sub(rows.Start, cols.Start, rows.Len, cols.Len)
}

func rowsOf(v matrix.View, rows dist.Span) matrix.View {
	_, cols := v.Operand.Dims()
	return v.Sub(rows.Start, 0, rows.Len, cols)
}

// allRows returns the indices of a view's rows.
func allRows(v matrix.View) dist.Span {
	rows, _ := v.Operand.Dims()
	return dist.Span{Len: rows}
}

// triangleAfter returns where a triangle lies once an op has been applied to its matrix.
func triangleAfter(op dense.Op, triangle dense.Triangle) dense.Triangle {
	if op.Transposes() {
		return triangle.Transposed()
	}
	return triangle
}
