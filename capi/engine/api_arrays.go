package main

// #include "engine.h"
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/layout"
)

type cArray = C.gocosma_array

// storage is how and where the arrays of a matrix hold their elements.
type storage struct{ rowMajor, onDevice bool }

func readStorage(r *request) (storage, error) {
	s := storage{rowMajor: r.order == C.GOCOSMA_ROW_MAJOR, onDevice: r.memory == C.GOCOSMA_DEVICE}
	if !s.rowMajor && r.order != C.GOCOSMA_COLUMN_MAJOR {
		return s, fmt.Errorf("the order is %d, and not GOCOSMA_ROW_MAJOR or GOCOSMA_COLUMN_MAJOR", int32(r.order))
	}
	if !s.onDevice && r.memory != C.GOCOSMA_HOST {
		return s, fmt.Errorf("the memory is %d, and not GOCOSMA_HOST or GOCOSMA_DEVICE", int32(r.memory))
	}
	return s, nil
}

// wrapArrays returns the matrix that lies in a request's arrays, once it has checked them.
func wrapArrays[T layout.Scalar](ctx *cosma.Context, l apiLayout, r *request) (*cosma.Matrix[T], error) {
	s, err := readStorage(r)
	if err != nil {
		return nil, err
	}
	sizes := l.sizes(ctx.Rank())
	if int(r.count) != len(sizes) {
		return nil, fmt.Errorf("the layout gives this rank %d arrays, but it has %d", len(sizes), r.count)
	}
	arrays, err := list[cArray]("the arrays", unsafe.Pointer(r.arrays), len(sizes))
	if err != nil {
		return nil, err
	}
	onHost := make([]layout.Array[T], len(arrays))
	for i, a := range arrays {
		span, err := checkArray[T](a, sizes[i], s)
		if err != nil {
			return nil, fmt.Errorf("array %d: %w", i, err)
		}
		if span > 0 && !s.onDevice {
			onHost[i] = layout.Array[T]{Data: unsafe.Slice((*T)(a.data), span), Stride: int(a.stride), RowMajor: s.rowMajor}
		}
	}
	if s.onDevice {
		return wrapOnDevice[T](ctx, l, arrays, s), nil
	}
	return cosma.Wrap(ctx, l.asGiven(), onHost...), nil
}

// wrapOnDevice takes row-major arrays as the column-major ones of the transposed matrix.
func wrapOnDevice[T layout.Scalar](ctx *cosma.Context, l apiLayout, arrays []cArray, s storage) *cosma.Matrix[T] {
	given := make([]cosma.DeviceArray, len(arrays))
	for i, a := range arrays {
		given[i] = cosma.DeviceArray{Ptr: a.data, Stride: int(a.stride)}
	}
	if !s.rowMajor {
		return cosma.WrapDevice[T](ctx, l.asGiven(), given...)
	}
	transposed, indices := l.transposed(ctx.Rank())
	reordered := make([]cosma.DeviceArray, len(given))
	for i, index := range indices {
		reordered[i] = given[index]
	}
	return cosma.WrapDevice[T](ctx, transposed, reordered...).T()
}

// checkArray returns the number of elements from an array's first to its last.
func checkArray[T layout.Scalar](a cArray, want size, s storage) (span int, err error) {
	got := size{rows: int(a.rows), cols: int(a.cols)}
	if want.isEmpty() && min(got.rows, got.cols) == 0 {
		return 0, nil
	}
	if got != want {
		return 0, fmt.Errorf("it is %v, but the layout makes it %v", got, want)
	}

	// A line is a row or a column, whichever is contiguous.
	lines, length := got.cols, got.rows
	if s.rowMajor {
		lines, length = got.rows, got.cols
	}
	stride := int(a.stride)
	if stride < length {
		return 0, fmt.Errorf("its stride is %d, but a %v array in this order needs at least %d", stride, got, length)
	}
	if lines-1 > mostBytes/stride {
		return 0, fmt.Errorf("no memory can hold a %v array with stride %d", got, stride)
	}
	span = (lines-1)*stride + length

	var element T
	err = checkAddress(a.data, span, unsafe.Sizeof(element), unsafe.Alignof(element))
	if err == nil && !s.onDevice { // cosma.WrapDevice asks CUDA about the others
		err = checkOnHost(a.data, span*int(unsafe.Sizeof(element)))
	}
	if err != nil {
		return 0, fmt.Errorf("data: %w", err)
	}
	return span, nil
}
